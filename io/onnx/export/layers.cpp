// The kernels of neural networks, as ONNX nodes.

#include <algorithm>
#include <array>
#include <limits>

#include <reel/backend.hpp>
#include <reel/kernels/attention.hpp>
#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/layer_norm.hpp>
#include <reel/kernels/norm.hpp>
#include <reel/kernels/pool.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/kernels/resample.hpp>
#include <reel/kernels/resize.hpp>
#include <reel/kernels/softmax.hpp>

#include "site.hpp"

namespace reel::io::onnx {
namespace {

using kernels::WindowAxis;

/// The transposition that brings the last axis to position 1.
Dims channels_first_order(int rank) {
  return Dims(0, rank - 1).concat(Site::in_order(rank - 1).slice(1, rank - 1));
}

/// The one that exchanges the last two axes, if `wanted`.
Dims matrix_order(int rank, bool wanted) {
  Dims order = Site::in_order(rank);
  if (wanted) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

Name activated(const Site& s, const Name& x, const kernels::Epilogue& epilogue) {
  if (!epilogue.active()) return x;
  if (epilogue.kind == Activation::Kind::leaky_relu)
    return s.draft.add("LeakyRelu", {x}, {{"alpha", static_cast<float>(epilogue.alpha)}});
  return add_formula(s.draft, epilogue.formula(), s.dtype(), {x});
}

Name product_of(const Site& s, const kernels::MatMul& kernel) {
  const int left = s.shape(0).size();
  const int right = s.shape(1).size();
  // With Gemm, a layer's weight stays as it is.
  if (left == 2 && right == 2 && dtypes::floats.contains(s.dtype()))
    return s.draft.add("Gemm", {s[0], s[1], s[2]},
                       {{"transA", kernel.transpose_a}, {"transB", kernel.transpose_b}});
  const Name y = s.draft.add("MatMul", {s.transposed(0, matrix_order(left, kernel.transpose_a)),
                                        s.transposed(1, matrix_order(right, kernel.transpose_b))});
  return s.has(2) ? s.draft.add("Add", {y, s[2]}) : y;
}

/// How far the last window reaches beyond the input; negative if it stops short.
std::int64_t overhang(const WindowAxis& axis) {
  return axis.source(axis.output - 1, axis.size - 1) + 1 - axis.input;
}

std::vector<DraftAttribute> window_attributes(const kernels::Window& window, bool with_dilations = true) {
  Integers pads = integers_of(window.dims(&WindowAxis::before));
  for (const WindowAxis& axis : std::span(window.axes).last(static_cast<std::size_t>(window.rank)))
    pads.push_back(std::max<std::int64_t>(overhang(axis), 0));
  std::vector<DraftAttribute> attributes{{"kernel_shape", integers_of(window.dims(&WindowAxis::size))},
                                         {"strides", integers_of(window.dims(&WindowAxis::stride))},
                                         {"pads", pads}};
  if (with_dilations) attributes.push_back({"dilations", integers_of(window.dims(&WindowAxis::dilation))});
  return attributes;
}

/// From HWIO to OIHW.
Name filter_of(const Site& s, int rank) {
  return s.transposed(1, Dims(rank + 1, rank).concat(Site::in_order(rank)));
}

void export_conv(const Site& s, const kernels::ConvGeometry& g, const kernels::Epilogue& epilogue) {
  std::vector<DraftAttribute> attributes = window_attributes(g.window);
  attributes.push_back({"group", g.groups});
  const Dims order = channels_first_order(g.window.rank + 2);
  s.give(activated(
             s, s.draft.add("Conv", {s.transposed(0, order), filter_of(s, g.window.rank), s[2]}, attributes),
             epilogue),
         order);
}

void export_transposed_conv(const Site& s) {
  const kernels::ConvGeometry& g = s.kernel<kernels::ConvGradInput>().geometry;
  std::vector<DraftAttribute> attributes = window_attributes(g.window);
  Integers uncovered;
  for (const WindowAxis& axis : std::span(g.window.axes).last(static_cast<std::size_t>(g.window.rank)))
    uncovered.push_back(std::max<std::int64_t>(-overhang(axis), 0));
  attributes.insert(attributes.end(), {{"group", g.groups}, {"output_padding", uncovered}});
  const Dims order = channels_first_order(g.window.rank + 2);
  s.give(s.draft.add("ConvTranspose", {s.transposed(0, order), filter_of(s, g.window.rank)}, attributes),
         order);
}

template <class K>
void export_pool(const Site& s) {
  constexpr bool greatest = std::is_same_v<K, kernels::MaxPool>;
  const kernels::Window& window = s.kernel<K>().window;
  if (!greatest && window.dims(&WindowAxis::dilation).product() > 1) s.unsupported("with dilations");
  const Dims order = channels_first_order(window.rank + 2);
  Name x = s.transposed(0, order);
  std::vector<DraftAttribute> attributes = window_attributes(window, greatest);
  if (window.dims(&WindowAxis::dilation).product() > 1) {
    // Runtimes take no padding that is as wide as the window's taps are many.
    auto& pads = std::get<Integers>(std::ranges::find(attributes, "pads", &DraftAttribute::name)->value);
    Integers all = pads;
    for (const int at : {window.rank, 0}) all.insert(all.begin() + at, 2, 0);
    const Name lowest = s.draft.number(-std::numeric_limits<double>::infinity(), s.dtype());
    x = s.draft.add("Pad", {x, s.draft.constant(tensor(all)), lowest});
    std::ranges::fill(pads, 0);
  }
  s.give(s.draft.add(greatest ? "MaxPool" : "AveragePool", {x}, attributes), order);
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, of which the last two may be empty.
Name normalized(const Site& s, const Name& centred, const Name& variance, double epsilon, const Name& scale,
                const Name& offset) {
  const Name spread =
      s.draft.add("Sqrt", {s.draft.add("Add", {variance, s.draft.number(epsilon, s.dtype())})});
  Name y = s.draft.add("Div", {centred, spread});
  if (!scale.empty()) y = s.draft.add("Mul", {y, scale});
  return offset.empty() ? y : s.draft.add("Add", {y, offset});
}

Name mean_over(const Site& s, const Name& x, const Dims& axes, bool keep = true) {
  return s.draft.add("ReduceMean", {x, s.draft.integers(axes)}, {{"keepdims", keep}});
}

void export_batch_norm(const Site& s) {
  const double epsilon = s.kernel<kernels::BatchNorm>().epsilon;
  const auto per_channel = [&](std::size_t i) {
    return s.has(i) && s.shape().size() >= 2 && s.shape(i) == Shape{s.shape().back()};
  };
  if (per_channel(1) && per_channel(2) && per_channel(3) && per_channel(4)) {
    const Dims order = channels_first_order(s.shape().size());
    return s.give(s.draft.add("BatchNormalization", {s.transposed(0, order), s[3], s[4], s[1], s[2]},
                              {{"epsilon", static_cast<float>(epsilon)}}),
                  order);
  }
  const Dims order = s.stored_order();
  std::array<Name, 5> x;
  for (std::size_t i = 0; i < x.size(); ++i) x.at(i) = s.has(i) ? s.transposed(i, order) : "";
  s.give(normalized(s, s.draft.add("Sub", {x[0], x[1]}), x[2], epsilon, x[3], x[4]), order);
}

void export_batch_statistics(const Site& s) {
  const Dims axes = Site::in_order(s.shape().size() - 1);
  const Name mean = mean_over(s, s[0], axes, false);
  const Name centred = s.draft.add("Sub", {s[0], mean});
  const Name variance = mean_over(s, s.draft.add("Mul", {centred, centred}), axes, false);
  const Name scale = s[1];
  s.give(normalized(s, centred, variance, s.kernel<kernels::BatchNormTraining>().epsilon, scale, s[2]));
  s.give(mean, {}, 1);
  s.give(variance, {}, 2);
}

void export_layer_norm(const Site& s) {
  const auto& kernel = s.kernel<kernels::LayerNorm>();
  const Name scale = s.has(1) ? s[1] : s.draft.constant(ones({s.shape().back()}, {s.dtype()}));
  if (kernel.center)
    return s.give(s.draft.add("LayerNormalization", {s[0], scale, s[2]},
                              {{"epsilon", static_cast<float>(kernel.epsilon)}}));
  const Name mean_square = mean_over(s, s.draft.add("Mul", {s[0], s[0]}), -1);
  const Name x = s[0];
  s.give(normalized(s, x, mean_square, kernel.epsilon, scale, s[2]));
}

void export_cross_entropy(const Site& s) {
  const Name labels = s.draft.reshape(s[1], s.shape(1).concat(1));
  const Name picked =
      s.draft.add("GatherElements", {s.draft.add("LogSoftmax", {s[0]}), labels}, {{"axis", -1}});
  s.give(s.draft.reshape(s.draft.add("Neg", {picked}), s.shape(1)));
}

void export_attention(const Site& s) {
  const auto& kernel = s.kernel<kernels::Attention>();
  const int rank = s.shape().size();
  Name scores = s.draft.add("MatMul", {s[0], s.transposed(1, matrix_order(rank, true))});
  scores = s.draft.add("Mul", {scores, s.draft.number(kernel.scale, s.dtype())});
  if (kernel.rate > 0) s.unsupported("with dropout");
  const Name hidden = s.draft.number(-std::numeric_limits<double>::infinity(), s.dtype());
  if (s.has(3)) scores = s.draft.add("Add", {scores, s[3]});
  if (kernel.causal) {
    const Name all =
        s.draft.add("Expand", {hidden, s.draft.integers({s.shape(0)[rank - 2], s.shape(1)[rank - 2]})});
    const Name diagonal = s.draft.number(static_cast<double>(kernel.causal_offset + 1), DType::int64);
    scores = s.draft.add("Add", {scores, s.draft.add("Trilu", {all, diagonal})});
  }
  Name weights = s.draft.add("Softmax", {scores});
  if (s.has(3)) {
    const Name blind =
        s.draft.add("Equal", {s.draft.add("ReduceMax", {scores, s.draft.integers({-1})}), hidden});
    weights = s.draft.add("Where", {blind, s.draft.number(0, s.dtype()), weights});
  }
  s.give(s.draft.add("MatMul", {weights, s[2]}));
}

/// The kernel's input has been through its weights already, so those of the node only put the gates in its
/// order.
void export_recurrence(const Site& s) {
  const auto& kernel = s.kernel<kernels::Recurrence>();
  const bool lstm = kernel.cell == kernels::Recurrence::Cell::lstm;
  const Shape& state = s.shape(3);
  const std::int64_t rows = s.shape(1)[0];
  const Tensor order = flatten(gather(reshape(arange(rows), {kernel.gates(), state[1]}),
                                      lstm ? tensor({0, 3, 1, 2}) : tensor({1, 0, 2})));
  const auto reordered = [&](std::size_t i) {
    return s.draft.reshape(s.draft.add("Gather", {s[i], s.draft.constant(order)}),
                           Dims(1).concat(s.shape(i)));
  };
  const Name bias = s.has(2) ? s.draft.add("Pad", {reordered(2), s.draft.integers({0, rows, 0, 0})}) : "";
  std::vector<DraftAttribute> attributes{{"hidden_size", state[1]},
                                         {"direction", kernel.reverse ? "reverse" : "forward"}};
  if (!lstm) attributes.push_back({"linear_before_reset", 1});
  const Name y = s.draft.add(lstm ? "LSTM" : "GRU",
                             {s[0], s.draft.constant(expand_dims(one_hot(order, rows, {.dtype = s.dtype()}))),
                              reordered(1), bias, "", s.draft.reshape(s[3], Dims(1).concat(state)),
                              lstm ? s.draft.reshape(s[4], Dims(1).concat(state)) : ""},
                             attributes, lstm ? 3 : 2);
  s.give(s.draft.reshape(y, s.result().shape));
  s.give(s.draft.reshape(y + ":1", state), {}, 1);
  s.give(s.draft.reshape(y + (lstm ? ":2" : ":1"), state), {}, 2);
}

void export_resize_nearest(const Site& s) {
  const auto& kernel = s.kernel<kernels::ResizeNearest>();
  const Dims order = channels_first_order(4);
  Name y = s.transposed(0, order);
  for (const auto& [axis, along] : {std::pair{2, kernel.height}, {3, kernel.width}}) {
    Integers sources;
    while (std::ssize(sources) < along.output) sources.push_back(along.source(std::ssize(sources)));
    y = s.draft.add("Gather", {y, s.draft.constant(tensor(sources))}, {{"axis", axis}});
  }
  s.give(y, order);
}

void export_resize_bilinear(const Site& s) {
  const auto& kernel = s.kernel<kernels::ResizeBilinear>();
  const auto mapping = [](const kernels::LinearAxis& axis) -> std::string_view {
    return axis.shift != 0                                         ? "half_pixel"
           : axis.scale * axis.output == axis.divisor * axis.input ? "asymmetric"
                                                                   : "align_corners";
  };
  const Dims order = channels_first_order(4);
  Name y = s.transposed(0, order);
  Shape shape{s.shape()[0], s.shape()[3], kernel.height.input, kernel.width.input};
  for (const auto& [axis, along] : {std::pair{2, kernel.height}, {3, kernel.width}}) {
    shape[axis] = along.output;
    if (axis == 2 && mapping(kernel.height) == mapping(kernel.width)) continue;
    y = s.draft.add("Resize", {y, "", "", s.draft.integers(shape)},
                    {{"mode", "linear"}, {"coordinate_transformation_mode", mapping(along)}});
  }
  s.give(y, order);
}

/// Gathers the taps of each sample, with weights of 0 where it has fewer than another.
void export_resample(const Site& s) {
  const auto& kernel = s.kernel<kernels::Resample>();
  const kernels::ResampleMatrix matrix(kernel, cpu().backend().pool());
  const Shape table{matrix.rows, matrix.longest_row};
  Integers columns(static_cast<std::size_t>(table.product()));
  std::vector<double> weights(columns.size());
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    const std::int64_t first = matrix.starts[row];
    const std::int64_t count = matrix.starts[row + 1] - first;
    std::fill_n(columns.begin() + row * table[1], table[1], count > 0 ? matrix.columns[first] : 0);
    std::copy_n(&matrix.columns[first], count, columns.begin() + row * table[1]);
    std::copy_n(&matrix.weights[first], count, weights.begin() + row * table[1]);
  }
  const Name taps =
      s.draft.add("Gather", {s[0], s.draft.constant(from_values(columns, table))}, {{"axis", kernel.axis}});
  const Name factors = s.draft.constant(
      from_values(weights, table.concat(Dims::filled(s.shape().size() - 1 - kernel.axis, 1)), {s.dtype()}));
  s.give(s.draft.add("ReduceSum", {s.draft.add("Mul", {taps, factors}), s.draft.integers(kernel.axis + 1)},
                     {{"keepdims", 0}}));
}

constexpr auto layer_kernels = std::to_array<KernelExport>({
    {kernels::MatMul::name, [](const Site& s) { s.give(product_of(s, s.kernel<kernels::MatMul>())); }},
    {kernels::ActivatedMatMul::name,
     [](const Site& s) {
       s.give(activated(s, product_of(s, s.kernel<kernels::ActivatedMatMul>().product),
                        s.kernel<kernels::ActivatedMatMul>().epilogue));
     }},
    {kernels::Conv::name, [](const Site& s) { export_conv(s, s.kernel<kernels::Conv>().geometry, {}); }},
    {kernels::ActivatedConv::name,
     [](const Site& s) {
       export_conv(s, s.kernel<kernels::ActivatedConv>().product.geometry,
                   s.kernel<kernels::ActivatedConv>().epilogue);
     }},
    {kernels::ConvGradInput::name, export_transposed_conv},
    {kernels::AvgPool::name, export_pool<kernels::AvgPool>},
    {kernels::MaxPool::name, export_pool<kernels::MaxPool>},

    {kernels::BatchNorm::name, export_batch_norm},
    {kernels::BatchNormTraining::name, export_batch_statistics},
    {kernels::LayerNorm::name, export_layer_norm},
    {kernels::Softmax::name,
     [](const Site& s) {
       s.give(s.draft.add(s.kernel<kernels::Softmax>().log ? "LogSoftmax" : "Softmax", {s[0]}));
     }},
    {kernels::CrossEntropy::name, export_cross_entropy},
    {kernels::Attention::name, export_attention},
    {kernels::Recurrence::name, export_recurrence},

    {kernels::Resample::name, export_resample},
    {kernels::ResizeBilinear::name, export_resize_bilinear},
    {kernels::ResizeNearest::name, export_resize_nearest},
});

}  // namespace

std::span<const KernelExport> layer_exports() { return layer_kernels; }

}  // namespace reel::io::onnx
