#include "pieces.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "launch.hpp"

namespace reel::vk {
namespace {

void split(Inputs tensors, const std::function<void(Inputs)>& f) {
  bool all_fit = true;
  for (int i = 0; i < tensors.size(); ++i) all_fit = all_fit && fits(tensors[i]);
  const Shape& shape = tensors[0].shape();
  const auto* outermost = std::ranges::find_if(shape, [](std::int64_t size) { return size > 1; });
  if (all_fit || outermost == shape.end()) return f(tensors);
  for (const int which : {0, 1}) {
    std::vector<Tensor> halves;
    halves.reserve(static_cast<std::size_t>(tensors.size()));
    for (int i = 0; i < tensors.size(); ++i) {
      Tensor& piece = halves.emplace_back(half(tensors[i], static_cast<int>(outermost - shape.end()), which));
      // Each row of a transposed tensor spans all of it, so halving would end in a dispatch for each.
      if (fits(halves[0]) && !fits(piece)) piece = storage::dense(piece);
    }
    split(Inputs(halves), f);
  }
}

}  // namespace

Tensor half(const Tensor& tensor, int axis, int which) {
  if (!tensor.defined() || tensor.rank() + axis < 0 || tensor.shape(axis) == 1) return tensor;
  Layout layout = tensor.layout();
  std::int64_t& size = layout.shape[tensor.rank() + axis];
  const std::int64_t middle = size >= 8 ? size / 8 * 4 : size / 2;  // A multiple of four keeps both packed.
  size = which == 0 ? middle : size - middle;
  layout.offset += which * middle * layout.strides[tensor.rank() + axis];
  return storage::view(tensor, layout);
}

int widest_axis(const Tensor& tensor) {
  const auto span = [&](int axis) { return (tensor.shape()[axis] - 1) * std::abs(tensor.strides()[axis]); };
  int widest = 0;
  for (int axis = 1; axis < tensor.rank(); ++axis) widest = span(axis) > span(widest) ? axis : widest;
  return widest - tensor.rank();
}

void in_pieces(Tensors tensors, const std::function<void(Inputs)>& f) {
  split(Inputs(std::span(tensors.begin(), tensors.size())), f);
}

}  // namespace reel::vk
