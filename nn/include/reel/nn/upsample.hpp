#pragma once

#include <reel/nn/stateless.hpp>
#include <reel/ops/image.hpp>

namespace reel::nn {

/// How an `Upsample` is made.
struct UpsampleOptions {
  /// `linear` is bilinear over two axes, and trilinear over three.
  Interpolation interpolation = Interpolation::nearest;
  /// For `linear`: whether the centres of the outermost elements coincide, rather than their outer edges.
  bool align_corners = false;
};

/// Enlarges the spatial axes by whole factors. For any other size, call `resize_nearest` or
/// `resize_bilinear`.
class REEL_API Upsample : public StatelessModule<Upsample> {
 public:
  /// `factors` is one number, or one for each spatial axis.
  explicit Upsample(const Dims& factors, const UpsampleOptions& options = {});

  /// From `[batch, spatial..., channels]` to the same, with larger spatial sizes.
  Tensor forward(Tensor x) const;
  /// The factors, as they were given.
  const Dims& factors() const noexcept { return factors_; }
  /// How it was made.
  const UpsampleOptions& options() const noexcept { return options_; }

 private:
  Dims factors_;
  UpsampleOptions options_;
};

}  // namespace reel::nn
