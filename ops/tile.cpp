#include <reel/ops/tile.hpp>

#include <reel/kernels/tile.hpp>

#include "check.hpp"

namespace reel {
namespace {

Shape tiled_shape(std::string_view op, const Shape& shape, const Dims& repeats) {
  if (repeats.size() != shape.size()) {
    detail::fail(op, "repeats ", repeats, " must have one entry for each axis of shape ", shape);
  }
  Shape result = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (repeats[axis] < 0) detail::fail(op, "repeats ", repeats, " must not be negative");
    if (__builtin_mul_overflow(shape[axis], repeats[axis], &result[axis])) {
      detail::fail(op, "shape ", shape, " repeated ", repeats, " times has too many elements");
    }
  }
  return result;
}

}  // namespace

TensorSpec kernels::Tile::infer(Inputs inputs) const {
  return {tiled_shape(name, inputs[0].shape(), repeats), inputs[0].dtype()};
}

TensorSpec kernels::TileGrad::infer(Inputs inputs) const {
  detail::check_shape(name, "dy", inputs[0], tiled_shape(name, shape, repeats));
  return {shape, detail::common_dtype(name, inputs, dtypes::floats)};
}

Tensor tile(const Tensor& x, const Dims& repeats) { return run(kernels::Tile{repeats}, x); }

}  // namespace reel
