// Ops that make tensors, measure them, and rearrange them.

#include <algorithm>
#include <array>
#include <cmath>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

/// A `Constant` whose value is not a `TensorProto`.
Function listed_constant(const Node& n) {
  Tensor value = zeros({});
  if (n.has("value_float")) value = tensor(static_cast<float>(n.real("value_float", 0)));
  if (n.has("value_floats")) value = tensor(n.reals("value_floats"));
  if (n.has("value_int")) value = tensor(n.integer("value_int"));
  if (n.has("value_ints")) value = tensor(n.integers("value_ints"));
  if (n.attributes.size() != 1) reject("it has ", n.attributes.size(), " values; expected one");
  return [value](Call& /*call*/) { return Values{value}; };
}

Function constant_of_shape(const Node& n) {
  if (!n.has("value")) return [](Call& c) { return Values{broadcast_to(zeros({}), c.integers(0))}; };
  return [position = n.constant("value")](Call& c) {
    const Constant& fill = c.run.constants[position];
    return Values{{broadcast_to(reshape(fill.value, {}), c.integers(0)), fill.type}};
  };
}

Values range(Call& c) {
  const TensorOptions options{c[0].dtype()};
  const bool real = dtypes::floats.contains(c[0].dtype());
  return {{real ? arange(c.number(0), c.number(1), c.number(2), options)
                : arange(c.integer(0), c.integer(1), c.integer(2), options),
           c.type(0)}};
}

Function eye_like(const Node& n) {
  return [type = n.type("dtype", Type::undefined), k = n.small("k", 0)](Call& c) {
    const Shape shape = c.inputs[0].shape();
    if (shape.size() != 2) reject("the input has shape ", shape, "; expected a matrix");
    return Values{{equal(count_along(shape[1], 1, 2) - count_along(shape[0], 0, 2), k),
                   type != Type::undefined ? type : c.type(0)}};
  };
}

Function random_function(const Node& n) {
  n.ignore({"seed"});
  const bool normal = n.op.starts_with("RandomNormal");
  const bool like = n.op.ends_with("Like");
  return [normal, like, a = n.real(normal ? "mean" : "low", 0), b = n.real(normal ? "scale" : "high", 1),
          shape = like ? Shape() : Shape(n.integers("shape")),
          type = n.type("dtype", Type::undefined)](Call& c) {
    const Shape size = like ? c.inputs[0].shape() : shape;
    return Values{{normal ? random_normal(size, a, b) : random_uniform(size, a, b),
                   type == Type::undefined && like ? c.type(0) : type}};
  };
}

Function bernoulli(const Node& n) {
  n.ignore({"seed"});
  return [type = n.type("dtype", Type::undefined)](Call& c) {
    return Values{{random_uniform(c[0].shape()) < c[0], type != Type::undefined ? type : c.type(0)}};
  };
}

Function draw_classes(const Node& n) {
  n.ignore({"seed"});
  return [type = n.type("dtype", Type::int32), samples = n.small("sample_size", 1)](Call& c) {
    return Values{{multinomial(c[0], samples), type}};
  };
}

Function shape_function(const Node& n) {
  return [range = Range{n.integer("start", 0), n.integer("end", max_rank)}](Call& c) {
    const Shape shape = c.inputs[0].shape();
    return Values{index(tensor(std::span(shape)), {range})};
  };
}

Function reshape_function(const Node& n) {
  return [copies = !n.flag("allowzero")](Call& c) {
    Value x = std::move(c.inputs[0]);
    const Shape from = x.shape();
    Shape shape = c.integers(1);
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (copies && shape[axis] == 0) shape[axis] = from[resolve_axis(axis, from, "the shape")];
    }
    if (x.channels_last && x.tensor.rank() > 2 && x.tensor.size() > 0) {
      Value image = x;
      image.groups = 0;
      if (shape == image.shape()) return Values{image};
      const bool into_groups =
          shape.size() == 3 && shape[0] == from[0] && shape[1] > 0 && x.tensor.shape(-1) % shape[1] == 0;
      if (into_groups && (shape[2] == -1 || shape[2] == from.product() / from[0] / shape[1])) {
        image.groups = shape[1];
        return Values{image};
      }
    }
    x.make_channels_first();
    return Values{reshape(x.tensor, shape)};
  };
}

Tensor as_matrix(const Tensor& x, int axis) {
  const int at = axis == x.rank() ? axis : resolve_axis(axis, x.shape(), "axis");
  return reshape(x, {x.shape().slice(0, at).product(), x.shape().slice(at, x.rank()).product()});
}

Tensor unsqueezed(Tensor x, const Dims& axes) {
  Dims places = Axes(axes).resolve(x.shape().concat(Dims::filled(axes.size(), 1)), "axes");
  std::ranges::sort(places);
  for (const std::int64_t axis : places) x = expand_dims(x, static_cast<int>(axis));
  return x;
}

Function concat_function(const Node& n) {
  return [axis = n.small("axis")](Call& c) {
    std::vector<Tensor> parts;
    for (const Value& input : c.inputs) parts.push_back(input.tensor);
    return Values{concat(parts, c.axis(axis))};
  };
}

Function split_function(const Node& n) {
  const auto count = static_cast<std::int64_t>(n.outputs.size());
  if (n.integer("num_outputs", count) != count) reject("num_outputs is not the number of its outputs");
  return [axis = n.small("axis", 0), list = n.list("split", 1), count](Call& c) {
    Integers sizes = list(c);
    if (sizes.empty()) {
      std::int64_t left = c[0].shape(c.axis(axis));
      for (const std::int64_t each = detail::ceil_div(left, count); std::ssize(sizes) < count;
           left -= sizes.back())
        sizes.push_back(std::min(each, left));
    }
    const std::vector<Tensor> parts = split(c[0], sizes, c.axis(axis));
    return Values(parts.begin(), parts.end());
  };
}

Function slice_function(const Node& n) {
  return [starts = n.list("starts", 1), ends = n.list("ends", 2), axes = n.list("axes", 3),
          steps = IntegerList{{}, 4}](Call& c) {
    const Integers first = starts(c);
    const Integers last = ends(c);
    const Integers along = axes(c);
    const Integers step = steps(c);
    if (last.size() != first.size() || (!along.empty() && along.size() != first.size()) ||
        (!step.empty() && step.size() != first.size()))
      reject("its starts, ends, axes and steps differ in number");
    std::vector<Subscript> subscripts(static_cast<std::size_t>(c[0].rank()), Range{});
    for (std::size_t i = 0; i < first.size(); ++i) {
      const int axis = c.axis(along.empty() ? static_cast<std::int64_t>(i) : along[i]);
      // Going backward, NumPy gives nothing from a start before the first element, where ONNX starts at that.
      subscripts[axis] = Range{std::max(first[i], -c[0].shape(axis)), last[i], step.empty() ? 1 : step[i]};
    }
    return Values{index(c[0], subscripts)};
  };
}

/// A negative margin takes elements away.
Tensor pad_or_crop(const Tensor& x, std::vector<Margin> margins, const PadOptions& options) {
  Dims begin;
  Shape size;
  for (Margin& margin : margins) {
    const std::int64_t length = x.shape(begin.size());
    const Margin cut{std::clamp<std::int64_t>(margin.before, -length - 1, 0),
                     std::clamp<std::int64_t>(margin.after, -length - 1, 0)};
    if (length + cut.before + cut.after < 0)
      reject("it takes more than there is from an axis of size ", length);
    begin.push_back(-cut.before);
    size.push_back(length + cut.before + cut.after);
    margin = {margin.before - cut.before, margin.after - cut.after};
  }
  return pad(size == x.shape() ? x : slice(x, begin, size), margins, options);
}

Function pad_function(const Node& n) {
  const auto mode = n.choice<PadMode>("mode", {{"constant", PadMode::constant},
                                               {"reflect", PadMode::reflect},
                                               {"edge", PadMode::edge},
                                               {"wrap", PadMode::wrap}});
  return [mode, list = n.list("pads", 1), value = n.real("value", 0)](Call& c) {
    const Integers pads = list(c);
    const Integers axes =
        c.has(3) ? c.integers(3) : arange(c[0].rank(), {.device = cpu()}).to_vector<std::int64_t>();
    if (pads.size() != 2 * axes.size()) reject("it has ", pads.size(), " pads for ", axes.size(), " axes");
    std::vector<Margin> margins(static_cast<std::size_t>(c[0].rank()));
    for (std::size_t i = 0; i < axes.size(); ++i) margins[c.axis(axes[i])] = {pads[i], pads[i + axes.size()]};
    return Values{pad_or_crop(c[0], margins, {mode, c.has(2) && c[2].size() > 0 ? c.number(2) : value})};
  };
}

Function center_crop_pad(const Node& n) {
  return [axes = n.has("axes") ? Axes(n.integers("axes")) : Axes::all()](Call& c) {
    const Dims along = axes.resolve(c[0].shape(), "axes");
    const Shape size = c.integers(1);
    if (size.size() != along.size() || std::ranges::any_of(size, [](std::int64_t s) { return s < 0; }))
      reject("the shape ", size, " does not suit the axes ", along);
    std::vector<Margin> margins(static_cast<std::size_t>(c[0].rank()));
    for (int i = 0; i < along.size(); ++i) {
      const std::int64_t more = size[i] - c[0].shape(static_cast<int>(along[i]));
      margins[along[i]] = {more / 2, more - more / 2};
    }
    return Values{pad_or_crop(c[0], margins, {})};
  };
}

Function pixel_shuffle(const Node& n) {
  return [block = n.small("blocksize"),
          column_major = n.choice<bool>("mode", {{"DCR", false}, {"CRD", true}})](Call& c) {
    if (!column_major || c[0].rank() != 4 || block < 1) return Values{depth_to_space(c[0], block)};
    const std::int64_t area = std::int64_t{block} * block;
    const Tensor by_channel = reshape(c[0], c[0].shape().slice(0, 3).concat({c[0].shape(3) / area, area}));
    return Values{depth_to_space(flatten(swapaxes(by_channel, 3, 4), 3), block)};
  };
}

constexpr auto array_table = std::to_array<Op>({
    {"Constant", "", moves, listed_constant},
    {"ConstantOfShape", "h", moves, constant_of_shape},
    {"EyeLike", "m", plain, eye_like},
    {"Range", "hhh", plain, [](const Node&) -> Function { return range; }},

    {"Bernoulli", "x", random, bernoulli},
    {"Multinomial", "x", random, draw_classes},
    {"RandomNormal", "", random, random_function},
    {"RandomNormalLike", "m", random, random_function},
    {"RandomUniform", "", random, random_function},
    {"RandomUniformLike", "m", random, random_function},

    {"Shape", "m", plain, shape_function},
    {"Size", "m", plain, REEL_ONNX(tensor(c[0].size()))},

    {"CenterCropPad", "xh", moves, center_crop_pad},
    {"Concat", "v*", any_layout | moves, concat_function},
    {"DepthToSpace", "x", image | moves, pixel_shuffle},
    {"Expand", "xh", moves, REEL_ONNX(broadcast_to(c[0], broadcast_shapes(c[0].shape(), c.integers(1))))},
    {"Flatten", "x", moves, REEL_ONNX_WITH((axis = n.small("axis", 1)), as_matrix(c[0], axis))},
    {"Identity", "q", moves, REEL_ONNX(std::move(c.inputs[0]))},
    {"Pad", "x?hhh", any_layout | moves, pad_function},
    {"Reshape", "xh", moves | as_it_is, reshape_function},
    {"Slice", "x?hhhh", any_layout | moves, slice_function},
    {"SpaceToDepth", "x", image | moves,
     REEL_ONNX_WITH((block = n.small("blocksize")), space_to_depth(c[0], block))},
    {"Split", "x?h", any_layout | moves, split_function},
    {"Squeeze", "x?h", moves,
     REEL_ONNX_WITH((axes = n.list("axes", 1)),
                    c.has(1) || !axes.attribute.empty() ? squeeze(c[0], axes(c)) : squeeze(c[0]))},
    {"Tile", "xh", moves, REEL_ONNX(tile(c[0], c.integers(1)))},
    {"Transpose", "x", moves | reads_halves,
     REEL_ONNX_WITH((order = Dims(n.integers("perm"))),
                    order.empty() ? transpose(c[0]) : transpose(c[0], order))},
    {"Trilu", "x?h", plain,
     REEL_ONNX_WITH((op = n.flag("upper", true) ? triu : tril), op(c[0], c.has(1) ? c.integer(1) : 0))},
    {"Unsqueeze", "x?h", moves, REEL_ONNX_WITH((axes = n.list("axes", 1)), unsqueezed(c[0], axes(c)))},
});

}  // namespace

std::span<const Op> array_ops() { return array_table; }

}  // namespace reel::io::onnx
