#pragma once

#include <cstdint>

#include <reel/nn/module.hpp>

namespace reel::nn {

/// A table with a learnt vector for each of `count` integers.
class Embedding : public Module<Embedding> {
 public:
  /// The vectors are drawn from the standard normal distribution.
  Embedding(std::int64_t count, std::int64_t width);

  /// From int32 or int64 `[...]` to `[..., width]`.
  Tensor forward(const Tensor& indices) const;
  void members(Visitor& visit) override;

  /// `[count, width]`.
  Parameter weight;
};

}  // namespace reel::nn
