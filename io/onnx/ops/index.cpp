// Ops that read or write at indices.

#include <array>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

Function gather_elements(const Node& n) {
  return [axis = n.small("axis", 0)](Call& c) {
    // Along the other axes the indices may cover less than there is.
    Shape covered = c[1].shape();
    if (covered.size() != c[0].rank())
      reject("the indices have shape ", covered, "; expected the rank of ", c[0].shape());
    covered[c.axis(axis)] = c[0].shape(axis);
    return Values{take_along_axis(slice(c[0], Dims::filled(covered.size(), 0), covered),
                                  c.indices(1, c[0].shape(axis)), axis)};
  };
}

/// Input 1 as coordinates along the axes of input 0 from `first` on.
Tensor coordinates_from(const Call& c, int first) {
  const std::int64_t depth = c[1].shape(-1);
  if (first < 0 || first >= c[1].rank() || first + depth > c[0].rank())
    reject("indices of shape ", c[1].shape(), " are not coordinates in shape ", c[0].shape());
  return c.indices(1, c[0].shape().slice(first, first + static_cast<int>(depth)));
}

Function gather_coordinates(const Node& n) {
  return [batch_axes = n.small("batch_dims", 0)](Call& c) {
    std::vector<Tensor> parts{coordinates_from(c, batch_axes)};
    Shape column = c[1].shape();
    column.back() = 1;
    for (int axis = 0; axis < batch_axes; ++axis)
      parts.insert(parts.end() - 1, broadcast_to(count_along(column[axis], axis, column.size()), column));
    return Values{gather_nd(c[0], concat(parts, -1))};
  };
}

ScatterReduction scatter_reduction(const Node& n) {
  using enum ScatterReduction;
  const auto reduction = n.choice<ScatterReduction>(
      "reduction", {{"none", replace}, {"add", add}, {"mul", multiply}, {"max", maximum}, {"min", minimum}});
  if (reduction == replace) n.traits = moves;
  return reduction;
}

Function scatter_elements(const Node& n) {
  return [axis = n.small("axis", 0), reduction = scatter_reduction(n)](Call& c) {
    const Shape& shape = c[1].shape();
    if (shape.size() != c[0].rank())
      reject("the indices have shape ", shape, "; expected the rank of ", c[0].shape());
    std::vector<Tensor> coordinates;
    coordinates.reserve(static_cast<std::size_t>(shape.size()));
    for (int a = 0; a < shape.size(); ++a)
      coordinates.push_back(a == c.axis(axis) ? c.indices(1, c[0].shape(a))
                                              : broadcast_to(count_along(shape[a], a, shape.size()), shape));
    return Values{tensor_scatter_reduce(c.take(0), stack(coordinates, -1), c[2], reduction)};
  };
}

Function scatter_coordinates(const Node& n) {
  return [reduction = scatter_reduction(n)](Call& c) {
    const Tensor coordinates = coordinates_from(c, 0);
    return Values{tensor_scatter_reduce(c.take(0), coordinates, c[2], reduction)};
  };
}

Function update_cache(const Node& n) {
  return [axis = n.small("axis", -2),
          wraps = n.choice<bool>("mode", {{"linear", false}, {"circular", true}})](Call& c) {
    const int rank = c[0].rank();
    Tensor places = count_along(c[1].shape(axis), axis, rank);
    if (c.has(2)) places += laid_along(c.indices(2, 0), 0, rank);
    return Values{put_along_axis(c[0], wraps ? places % c[0].shape(axis) : places, c[1], axis)};
  };
}

Function compress(const Node& n) {
  return [along = n.has("axis"), axis = n.small("axis", 0)](Call& c) {
    return Values{gather(along ? c[0] : flatten(c[0]), flatten(argwhere(c[1])), {axis})};
  };
}

Function one_hot_function(const Node& n) {
  return [axis = n.small("axis", -1)](Call& c) {
    const std::vector<Tensor> values = unstack(ensure_shape(c[2], {2}));
    const std::int64_t depth = c.integer(1);
    return Values{where(one_hot(c.indices(0, depth), depth, {.dtype = DType::boolean, .axis = axis}),
                        values[1], values[0])};
  };
}

Function reverse_sequence(const Node& n) {
  return [batch = n.small("batch_axis", 1), time = n.small("time_axis", 0)](Call& c) {
    const Tensor steps = count_along(c[0].shape(time), time, c[0].rank());
    const Tensor lengths = laid_along(c.indices(1, 0), batch, c[0].rank());
    return Values{take_along_axis(c[0], where(steps < lengths, lengths - 1 - steps, steps), time)};
  };
}

constexpr auto index_table = std::to_array<Op>({
    {"Compress", "xx", moves, compress},
    {"Gather", "wi", moves | reads_halves,
     REEL_ONNX_WITH((axis = n.small("axis", 0)), gather(c[0], c.indices(1, c[0].shape(axis)), {axis}))},
    {"GatherElements", "xi", moves, gather_elements},
    {"GatherND", "xi", moves, gather_coordinates},
    {"NonZero", "x", plain, REEL_ONNX({transpose(argwhere(c[0])), Type::int64})},
    {"OneHot", "ihx", plain, one_hot_function},
    {"ReverseSequence", "xi", moves, reverse_sequence},
    {"Scatter", "xix", plain, scatter_elements},
    {"ScatterElements", "xix", plain, scatter_elements},
    {"ScatterND", "xix", plain, scatter_coordinates},
    {"TensorScatter", "xx?i", moves, update_cache},
});

}  // namespace

std::span<const Op> index_ops() { return index_table; }

}  // namespace reel::io::onnx
