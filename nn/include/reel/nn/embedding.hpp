#pragma once

#include <cstdint>
#include <optional>

#include <reel/nn/module.hpp>

namespace reel::nn {

/// How an `Embedding` is made.
struct EmbeddingOptions {
  /// An integer whose vector starts as zeros and gets no gradient.
  std::optional<std::int32_t> padding_index{};
};

/// A table with a learnt vector for each of `count` integers.
class REEL_API Embedding : public Module<Embedding> {
 public:
  /// The vectors are drawn from the standard normal distribution.
  Embedding(std::int64_t count, std::int64_t width, const EmbeddingOptions& options = {});

  /// From int32 or int64 `[...]` to `[..., width]`.
  Tensor forward(const Tensor& indices) const;
  void members(Visitor& visit) override;

  /// `[count, width]`.
  Parameter weight;

 private:
  std::optional<std::int32_t> padding_index_;
};

}  // namespace reel::nn
