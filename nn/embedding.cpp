#include <reel/nn/embedding.hpp>

#include <utility>

#include <reel/detail/widened.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

Initializer normal_but_for_row(std::int32_t row) {
  return [row](const Shape& shape, const RandomOptions& options) {
    Tensor values = random_normal(shape, 0, 1, options);
    const Tensor rows = expand_dims(arange(shape[0], {.device = options.device}), 1);
    return where(equal(rows, row), 0, std::move(values));
  };
}

}  // namespace

Embedding::Embedding(std::int64_t count, std::int64_t width, const EmbeddingOptions& options)
    : weight({positive("Embedding", "count", count), positive("Embedding", "width", width)},
             options.padding_index ? normal_but_for_row(*options.padding_index) : init::normal(1)),
      padding_index_(options.padding_index) {
  if (padding_index_ && (*padding_index_ < 0 || *padding_index_ >= count))
    detail::fail("Embedding", "padding_index is ", *padding_index_, "; expected 0 to ", count - 1);
}

Tensor Embedding::forward(const Tensor& indices) const {
  Tensor vectors = detail::widened(gather(weight, indices));
  if (!padding_index_) return vectors;
  const Tensor is_padding = equal(cast(indices, DType::int32), *padding_index_);
  return where(expand_dims(is_padding, -1), stop_gradient(vectors), vectors);
}

void Embedding::members(Visitor& visit) { visit("weight", weight); }

}  // namespace reel::nn
