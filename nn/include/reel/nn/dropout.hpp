#pragma once

#include <reel/nn/stateless.hpp>

namespace reel::nn {

/// What a `Dropout` drops.
struct DropoutOptions {
  /// Whether a channel of a sample `[batch, spatial..., channels]` is kept or dropped at all positions
  /// together, as by PyTorch's `Dropout2d`.
  bool whole_channels = false;
};

/// In training, sets a share of the elements to 0 and scales up the others. It draws from the default
/// generator of the calling thread.
class REEL_API Dropout : public StatelessModule<Dropout> {
 public:
  /// `rate` is that share, from 0 to 1.
  explicit Dropout(double rate = 0.5, const DropoutOptions& options = {});

  /// `x` itself in inference.
  Tensor forward(const Tensor& x, Mode mode) const;
  /// The share that it drops.
  double rate() const noexcept { return rate_; }
  /// How it was made.
  const DropoutOptions& options() const noexcept { return options_; }

 private:
  double rate_;
  DropoutOptions options_;
};

}  // namespace reel::nn
