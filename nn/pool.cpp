#include <reel/nn/pool.hpp>

#include <array>
#include <utility>

#include <reel/kernels/view.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

Axes spatial_axes(std::string_view layer, const Tensor& x) {
  Dims axes;
  for (int axis = 1; axis <= spatial_rank(layer, x); ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace

template <int Rank>
Tensor MaxPool<Rank>::forward(const Tensor& x) const {
  return std::array{max_pool1d, max_pool2d, max_pool3d}[Rank - 1](x, size_, options_);
}

template <int Rank>
Tensor AvgPool<Rank>::forward(const Tensor& x) const {
  constexpr auto pool = std::array{avg_pool1d, avg_pool2d, avg_pool3d}[Rank - 1];
  const Padding& padding = options_.padding;
  Tensor y = pool(x, size_, {.strides = options_.strides, .padding = padding, .rounding = options_.rounding});
  const Dims before = per_axis("AvgPool", "the padding", padding.before(), Rank);
  const Dims after = per_axis("AvgPool", "the padding", padding.after(), Rank);
  if (!options_.count_padding || (before == Dims::filled(Rank, 0) && after == before)) return y;

  // The op averages the real elements. Pooling padded ones gives their share of each window.
  const Shape plane = x.shape().slice(x.rank() - Rank - 1, x.rank() - 1).concat(1);
  Shape padded = plane;
  for (int i = 0; i < Rank; ++i) padded[i] += before[i] + after[i];
  const kernels::Slice inside{before.concat(0), plane, Dims::filled(Rank + 1, 1)};
  const Tensor real = run(kernels::Embed{padded, inside, 0}, ones(plane, {y.dtype(), y.device()}));
  const Tensor shares = pool(real, size_, {.strides = options_.strides, .rounding = options_.rounding});
  // Those may have a last window that starts in the padding, which `y` lacks.
  const Shape windows = y.shape().slice(y.rank() - Rank - 1, y.rank() - 1).concat(1);
  return std::move(y) * slice(shares, Dims::filled(Rank + 1, 0), windows);
}

Tensor GlobalMaxPool::forward(const Tensor& x) { return max(x, spatial_axes("GlobalMaxPool", x)); }

Tensor GlobalAvgPool::forward(const Tensor& x) { return mean(x, spatial_axes("GlobalAvgPool", x)); }

template class MaxPool<1>;
template class MaxPool<2>;
template class MaxPool<3>;
template class AvgPool<1>;
template class AvgPool<2>;
template class AvgPool<3>;

}  // namespace reel::nn
