// Ops that make tensors, measure them, or only rearrange their elements.

#include <array>

#include <reel/ops/blocks.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/linalg.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/tile.hpp>
#include <reel/ops/view.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

Tensors unchanged(Call& c) { return std::move(c.inputs); }

Tensors shapes(Call& c) {
  Tensors all;
  for (const Tensor& x : c.inputs) all.push_back(tensor_of(x.shape()));
  return all;
}

Function fill(const Node& n) {
  return [dtype = n.dtype("T")](Call& c) { return Tensors{broadcast_to(cast(c[1], dtype), dims_in(c[0]))}; };
}

template <int value>
Function constant(const Node& n) {
  return [dtype = n.dtype("T")](Call& c) { return Tensors{full(dims_in(c[0]), value, {dtype})}; };
}

Function range(const Node& n) {
  return [typed = n["Tidx"].present(), dtype = n.dtype("Tidx")](Call& c) {
    return Tensors{arange(number_in(c[0]), number_in(c[1]), number_in(c[2]), {typed ? dtype : c[0].dtype()})};
  };
}

Function hot(const Node& n) {
  return [dtype = n.dtype("T"), axis = n["axis"].integer(-1)](Call& c) {
    return Tensors{one_hot(c[0], integer_in(c[1]), {number_in(c[2]), number_in(c[3]), dtype, axis})};
  };
}

/// TensorFlow has the bounds as inputs, and TensorFlow.js as attributes.
Function uniform_int(const Node& n) {
  return [low = n["minval"].integer(0), high = n["maxval"].integer(0)](Call& c) {
    const bool given = c.inputs.size() > 1;
    return Tensors{
        random_uniform_int(dims_in(c[0]), given ? integer_in(c[1]) : low, given ? integer_in(c[2]) : high)};
  };
}

Function drop_axes(const Node& n) {
  return [axes = n["squeeze_dims"].otherwise(n["axis"]).dims({})](Call& c) {
    return Tensors{axes.empty() ? squeeze(c[0]) : squeeze(c[0], axes)};
  };
}

/// TensorFlow has the shape as an attribute.
Function check_shape(const Node& n) {
  return [shape = n.shape("shape")](Call& c) { return Tensors{shape ? ensure_shape(c[0], *shape) : c[0]}; };
}

Tensors reverse_flagged(Call& c) {
  const Dims flags = dims_in(c[1]);
  Dims axes;
  for (int axis = 0; axis < flags.size(); ++axis) {
    if (flags[axis] != 0) axes.push_back(axis);
  }
  return {flip(c[0], axes)};
}

Function strided_slice(const Node& n) {
  struct Masks {
    int begin, end, ellipsis, new_axis, shrink;
  };
  const Masks masks{n["begin_mask"].integer(0), n["end_mask"].integer(0), n["ellipsis_mask"].integer(0),
                    n["new_axis_mask"].integer(0), n["shrink_axis_mask"].integer(0)};
  return [masks](Call& c) {
    const Shape entries = ensure_shape(c[1], {-1}).shape();
    const auto read = [&](std::size_t i) { return ensure_shape(c[i], entries).to_vector<std::int32_t>(); };
    const std::vector<std::int32_t> begin = read(1);
    const std::vector<std::int32_t> end = read(2);
    const std::vector<std::int32_t> strides = read(3);
    std::vector<Subscript> subscripts;
    for (std::size_t i = 0; i < begin.size(); ++i) {
      const auto has = [i](int mask) { return i < 31 && ((mask >> i) & 1) != 0; };
      Range range{begin[i], end[i], strides[i]};
      if (has(masks.begin)) range.start.reset();
      if (has(masks.end)) range.stop.reset();
      subscripts.push_back(has(masks.ellipsis)   ? ellipsis
                           : has(masks.new_axis) ? new_axis
                           : has(masks.shrink)   ? Subscript(begin[i])
                                                 : range);
    }
    return Tensors{index(c[0], subscripts)};
  };
}

Function pack(const Node& n) {
  return [axis = n["axis"].integer(0)](Call& c) { return Tensors{stack(c.inputs, axis)}; };
}

Function unpack(const Node& n) {
  return [axis = n["axis"].integer(0)](Call& c) { return unstack(c[0], axis); };
}

Function split_evenly(const Node& n) {
  return [count = n["num_split"].integer(1)](Call& c) { return split(c[1], count, integer_in(c[0])); };
}

Function pad_constant(const Node& n) {
  return [value = n["constant_value"].number(0)](Call& c) {
    return Tensors{pad(c[0], margins_in(c[1]), {.value = c.inputs.size() > 2 ? number_in(c[2]) : value})};
  };
}

Function mirror_pad(const Node& n) {
  const auto mode = choose<PadMode>("mode", n.text("mode", ""),
                                    {{"reflect", PadMode::reflect}, {"symmetric", PadMode::symmetric}});
  return [mode](Call& c) { return Tensors{pad(c[0], margins_in(c[1]), {mode})}; };
}

template <Tensor (*op)(const Tensor&, std::int64_t, const DepthOptions&)>
Function blocks(const Node& n) {
  const DepthOptions options{n.channels_first() ? DataFormat::channels_first : DataFormat::channels_last};
  return [options, size = n["block_size"].integer()](Call& c) { return Tensors{op(c[0], size, options)}; };
}

constexpr auto array_op_table = std::to_array<Op>({
    {"CheckNumerics", "x", unchanged},
    // TensorFlow.js passes over these, and published models are used that way.
    {"FakeQuantWithMinMaxArgs", "x", unchanged},
    {"FakeQuantWithMinMaxVars", "xh*", REEL_RUN(c.take(0))},
    {"Identity", "x", unchanged},
    {"IdentityN", "x*", unchanged},
    {"PlaceholderWithDefault", "x", unchanged},
    {"Print", "xm*", REEL_RUN(c.take(0))},
    {"Snapshot", "x", unchanged},
    {"PreventGradient", "x", REEL_RUN(stop_gradient(c[0]))},
    {"StopGradient", "x", REEL_RUN(stop_gradient(c[0]))},

    {"BroadcastArgs", "hh", REEL_RUN(tensor_of(broadcast_shapes(dims_in(c[0]), dims_in(c[1]))))},
    {"EnsureShape", "xh*", check_shape},
    {"Rank", "m", REEL_RUN(tensor(c[0].rank()))},
    {"Shape", "m", shapes},
    {"ShapeN", "m*", shapes},
    {"Size", "m", REEL_RUN(tensor(c[0].size(), {DType::int32}))},

    {"Diag", "x", REEL_RUN(tensor_diag(c[0]))},
    {"Fill", "hx", fill},
    {"LinSpace", "hhh", REEL_RUN(linspace(number_in(c[0]), number_in(c[1]), integer_in(c[2])))},
    {"OneHot", "xhhh", hot},
    {"Ones", "h", constant<1>},
    {"OnesLike", "x", REEL_RUN(ones_like(c[0]))},
    {"Range", "hhh", range},
    {"Zeros", "h", constant<0>},
    {"ZerosLike", "x", REEL_RUN(zeros_like(c[0]))},
    {"Multinomial", "!xh", REEL_RUN(multinomial(c[0], integer_in(c[1])))},
    {"RandomStandardNormal", "!h", REEL_RUN(random_normal(dims_in(c[0])))},
    {"RandomUniform", "!h", REEL_RUN(random_uniform(dims_in(c[0])))},
    {"RandomUniformInt", "!hh*", uniform_int},
    {"TruncatedNormal", "!h", REEL_RUN(truncated_normal(dims_in(c[0])))},

    {"BroadcastTo", "xh", REEL_RUN(broadcast_to(c[0], dims_in(c[1])))},
    {"ExpandDims", "xh", REEL_RUN(expand_dims(c[0], integer_in(c[1])))},
    {"Reshape", "xh", REEL_RUN(reshape(c[0], dims_in(c[1])))},
    {"Reverse", "xh", reverse_flagged},
    {"ReverseV2", "xh", REEL_RUN(flip(c[0], dims_in(c[1])))},
    {"Slice", "xhh", REEL_RUN(slice(c[0], dims_in(c[1]), dims_in(c[2])))},
    {"Squeeze", "x", drop_axes},
    {"StridedSlice", "xhhh", strided_slice},
    {"Transpose", "xh", REEL_RUN(transpose(c[0], dims_in(c[1])))},

    {"Concat", "hxx*", REEL_RUN(concat(c.rest(1), integer_in(c[0])))},
    {"ConcatV2", "xx*h", REEL_RUN(concat(c.rest(0, 1), integer_in(c.inputs.back())))},
    {"Pack", "xx*", pack},
    {"Split", "hx", split_evenly},
    {"SplitV", "xhh", REEL_RUN(split(c[0], c[1].to_vector<std::int64_t>(), integer_in(c[2])))},
    {"Tile", "xh", REEL_RUN(tile(c[0], dims_in(c[1])))},
    {"Unpack", "x", unpack},

    {"BatchToSpaceND", "xhh", REEL_RUN(batch_to_space(c[0], dims_in(c[1]), margins_in(c[2])))},
    {"DepthToSpace", "x", blocks<depth_to_space>},
    {"MatrixBandPart", "xhh", REEL_RUN(band_part(c[0], integer_in(c[1]), integer_in(c[2])))},
    {"MirrorPad", "xh", mirror_pad},
    {"Pad", "xh", pad_constant},
    {"PadV2", "xhh", pad_constant},
    {"SpaceToBatchND", "xhh", REEL_RUN(space_to_batch(c[0], dims_in(c[1]), margins_in(c[2])))},
    {"SpaceToDepth", "x", blocks<space_to_depth>},
});

}  // namespace

std::span<const Op> array_ops() { return array_op_table; }

}  // namespace reel::io::tfjs
