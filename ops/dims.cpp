#include "dims.hpp"

#include <reel/detail/message.hpp>

namespace reel::detail {

int resolve_new_axis(int axis, const Shape& shape, std::string_view op) {
  const int rank = shape.size();
  if (rank == max_rank) fail(op, "shape ", shape, " has the most axes that a tensor can have");
  if (axis < -rank - 1 || axis > rank)
    fail(op, "axis ", axis, " is out of range for shape ", shape, "; expected ", -rank - 1, " to ", rank);
  return axis < 0 ? axis + rank + 1 : axis;
}

Shape complete_shape(std::string_view op, const Shape& from, const Shape& shape) {
  const std::int64_t size = from.product();
  Shape result = shape;
  std::int64_t known = 1;
  int open = -1;
  bool overflow = false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == -1 && open < 0) {
      open = axis;
    } else if (shape[axis] < 0) {
      fail(op, "shape ", shape, " is not valid: only one size may be -1, and none less");
    } else {
      overflow |= __builtin_mul_overflow(known, shape[axis], &known);
    }
  }
  if (overflow || (open < 0 ? known != size : known == 0 || size % known != 0)) {
    fail(op, "the ", size, " elements of shape ", from, " do not make shape ", shape);
  }
  if (open >= 0) result[open] = size / known;
  return result;
}

}  // namespace reel::detail
