#include <reel/nn/embedding.hpp>

#include <reel/ops/gather.hpp>

#include "layer_support.hpp"

namespace reel::nn {

Embedding::Embedding(std::int64_t count, std::int64_t width)
    : weight({positive("Embedding", "count", count), positive("Embedding", "width", width)},
             init::normal(1)) {}

Tensor Embedding::forward(const Tensor& indices) const { return gather(weight, indices); }

void Embedding::members(Visitor& visit) { visit("weight", weight); }

}  // namespace reel::nn
