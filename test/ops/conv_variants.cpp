// Depthwise, separable and transposed convolutions, the gradients as ops, and fused activations.

#include <algorithm>
#include <cmath>
#include <vector>

#include <reel/ops.hpp>

#include "support/record.hpp"
#include "support/sweep.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Convolution");

using ConvOp = Tensor (*)(const Tensor&, const Tensor&, const ConvOptions&);
using SeparableOp = Tensor (*)(const Tensor&, const Tensor&, const Tensor&, const ConvOptions&);
using TransposeOp = Tensor (*)(const Tensor&, const Tensor&, const ConvTransposeOptions&);

Array map_values(const Array& x, double (*f)(double)) {
  return tabulate(x.shape(), [&](const Index& i) { return f(x[i]); });
}

double squash(double x) { return std::tanh(x); }

/// Images with every side `side`.
Shape cubes(int batch, int rank, int side, int channels) {
  return Dims(batch).concat(Dims::filled(rank, side)).concat(channels);
}
Shape filter_of(int rank, int side, std::int64_t in, std::int64_t out) {
  return Dims::filled(rank, side).concat({in, out});
}

/// The `[size..., in, multiplier]` form of the filter of a convolution with a group for each channel.
Shape depthwise_filter(const Convolution& conv) {
  return conv.filter.slice(0, conv.filter.size() - 2)
      .concat({conv.options.groups, conv.filter.back() / conv.options.groups});
}

ConvOptions ungrouped(ConvOptions options, const Tensor& bias, const Activation& activation = {}) {
  options.groups = 1;
  options.bias = bias;
  options.activation = activation;
  return options;
}

void check_depthwise(Record& record, ConvOp op, const Convolution& conv, int orders = 3) {
  record.check(
      {real(conv.x), real(depthwise_filter(conv)), real({conv.filter.back()})},
      [=](Tensors x) { return op(x[0], x[1], ungrouped(conv.options, x[2])); },
      [=](Arrays x) { return conv.add_bias(conv.forward(x[0], Array(conv.filter, x[1].values())), x[2]); },
      {.orders = orders});
}

void check_depthwise(Record& record, ConvOp op, int rank) {
  check_depthwise(record, op, {cubes(2, rank, 4, 3), filter_of(rank, 2, 1, 6), {.groups = 3}});
  for (int i = 0; i < 10; ++i) {
    const std::int64_t channels = record.pick(2, rank == 3 ? 5 : 20);
    check_depthwise(record, op, random_convolution(record, rank, channels, 1, i % 3 == 0 ? 3 : 1));
  }
  check_depthwise(record, op, {cubes(1, rank, 3, 1), filter_of(rank, 2, 1, 2)});
  check_depthwise(record, op, {cubes(1, rank, 3, 2), filter_of(rank, 2, 1, 34), {.groups = 2}});
  check_depthwise(record, op, {cubes(1, rank, 2, 2), filter_of(rank, 2, 1, 2), {.padding = 3, .groups = 2}});
  check_depthwise(
      record, op,
      {cubes(1, rank, 0, 2), filter_of(rank, 2, 1, 2), {.padding = Padding::same(), .groups = 2}});
  const Shape images = cubes(1, rank, 4, 2);
  record.refuses(record.name + ": the input has 2 channels, but a filter",
                 [=] { return op(ones(images), ones(filter_of(rank, 2, 1, 2)), {}); });
  record.refuses("leave it at 1",
                 [=] { return op(ones(images), ones(filter_of(rank, 2, 2, 1)), {.groups = 2}); });
  record.refuses("the filter has shape [2]", [=] { return op(ones(images), ones({2}), {}); });
}

REEL_RECORD(depthwise_conv1d, .torch = "F.conv1d") {
  check_depthwise(record, depthwise_conv1d, 1);
  check_depthwise(record, depthwise_conv1d,
                  {{1, 90, 4}, {4, 1, 4}, {.strides = 6, .padding = 5, .dilations = 4, .groups = 4}});
}

REEL_RECORD(depthwise_conv2d, .tfjs = "depthwiseConv2d", .torch = "F.conv2d") {
  check_depthwise(record, depthwise_conv2d, 2);
  check_depthwise(record, depthwise_conv2d,
                  {{2, 47, 53, 12}, {3, 5, 1, 12}, {.strides = 2, .padding = Padding::same(), .groups = 12}},
                  1);
}

REEL_RECORD(depthwise_conv3d, .torch = "F.conv3d") { check_depthwise(record, depthwise_conv3d, 3); }

void check_separable(Record& record, SeparableOp op, int rank) {
  for (int i = 0; i < 4; ++i) {
    const Convolution first = i == 0
                                  ? Convolution{cubes(2, rank, 3, 2), filter_of(rank, 2, 1, 4), {.groups = 2}}
                                  : random_convolution(record, rank, 3, 1, i);
    const Convolution second{
        first.y(), filter_of(rank, 1, first.filter.back(), 3), {.format = first.options.format}};
    record.check(
        {real(first.x, -1, 1), real(depthwise_filter(first), -0.5, 0.5), real(second.filter, -0.5, 0.5),
         real({3})},
        [=](Tensors x) { return op(x[0], x[1], x[2], ungrouped(first.options, x[3], Activation::tanh())); },
        [=](Arrays x) {
          const Array mixed = second.forward(first.forward(x[0], Array(first.filter, x[1].values())), x[2]);
          return map_values(second.add_bias(mixed, x[3]), squash);
        });
  }
  record.refuses(record.name + ": the pointwise filter has shape", [=] {
    return op(ones(cubes(1, rank, 4, 2)), ones(filter_of(rank, 2, 2, 2)), ones(filter_of(rank, 2, 4, 3)), {});
  });
}

REEL_RECORD(separable_conv1d, .torch = "-") { check_separable(record, separable_conv1d, 1); }

REEL_RECORD(separable_conv2d, .tfjs = "separableConv2d", .torch = "-") {
  check_separable(record, separable_conv2d, 2);
}

REEL_RECORD(separable_conv3d, .torch = "-") { check_separable(record, separable_conv3d, 3); }

/// The transpose of `conv`, which is told the size of its result only if `sized`.
void check_transpose(Record& record, TransposeOp op, const Convolution& conv, bool sized) {
  const ConvOptions& o = conv.options;
  const int end = conv.x.size() - (o.format == DataFormat::channels_last ? 1 : 0);
  const Dims size = sized ? conv.x.slice(end - conv.filter.size() + 2, end) : Dims{};
  record.check(
      {real(conv.y()), real(conv.filter), real({conv.x[conv.sweep().channel_axis()]})},
      [=](Tensors x) {
        return op(x[0], x[1],
                  {o.strides, o.padding, o.dilations, o.groups, x[2], o.rounding, o.format, {}, size});
      },
      [=](Arrays x) { return conv.add_bias(conv.input_gradient(x[0], x[1]), x[2]); });
}

void check_transpose(Record& record, TransposeOp op, int rank) {
  const Shape filter = filter_of(rank, 3, 2, 3);
  check_transpose(record, op, {cubes(2, rank, 5, 2), filter, {.strides = 2}}, false);
  check_transpose(record, op, {cubes(1, rank, 4, 2), filter, {.strides = 2, .padding = Padding::same()}},
                  false);
  check_transpose(
      record, op,
      {cubes(1, rank, 5, 2), filter, {.strides = 3, .padding = Padding::asymmetric(1, 2), .dilations = 2}},
      false);
  check_transpose(record, op, {cubes(0, rank, 5, 2), filter}, false);
  for (int i = 0; i < 5; ++i) {
    const Dims channels = record.pick_shape(3, 1, 3);
    check_transpose(record, op, random_convolution(record, rank, channels[0], channels[1], channels[2]),
                    true);
  }
  const auto with = [=](const ConvTransposeOptions& options) {
    return op(ones(cubes(1, rank, 2, 3)), ones(filter), options);
  };
  record.refuses("belongs to an input of size [3", [=] { return with({.strides = 2, .output_size = 7}); });
  record.refuses("a padding of 4 leaves nothing of the 4 elements", [=] { return with({.padding = 2}); });
  record.refuses("groups is 2; expected a divisor of the 3", [=] { return with({.groups = 2}); });
  record.refuses("the result's size",
                 [=] { return with({.strides = 2'000'000'000, .dilations = 2'000'000'000}); });
  record.refuses(record.name + ": the input has 2 channels",
                 [=] { return op(ones(cubes(1, rank, 2, 2)), ones(filter), {}); });
}

REEL_RECORD(conv1d_transpose, .torch = "F.conv_transpose1d") { check_transpose(record, conv1d_transpose, 1); }

REEL_RECORD(conv2d_transpose, .tfjs = "conv2dTranspose", .torch = "F.conv_transpose2d") {
  check_transpose(record, conv2d_transpose, 2);
}

REEL_RECORD(conv3d_transpose, .tfjs = "conv3dTranspose", .torch = "F.conv_transpose3d") {
  check_transpose(record, conv3d_transpose, 3);
}

/// A plain convolution, and then dense and depthwise ones of each rank.
std::vector<Convolution> some_convolutions(Record& record) {
  std::vector<Convolution> all{{{2, 4, 5, 2}, {2, 3, 2, 3}}};
  for (int i = 0; i < 9; ++i)
    all.push_back(random_convolution(record, i % 3 + 1, i / 3 + 1, 3 - i / 3, record.pick(1, 2)));
  return all;
}

REEL_RECORD(conv_grad_input, .torch = "nn.grad.conv2d_input") {
  for (const Convolution& conv : some_convolutions(record)) {
    record.check(
        {real(conv.y()), real(conv.filter)},
        [=](Tensors x) { return conv_grad_input(x[0], x[1], conv.x, conv.options); },
        [=](Arrays x) { return conv.input_gradient(x[0], x[1]); });
  }
  const auto with = [](const Shape& input, const ConvOptions& options) {
    return conv_grad_input(ones({3, 1}), ones({2, 1, 1}), input, options);
  };
  record.refuses("conv_grad_input: dy has shape [3, 1]; expected [4, 1]", [=] { return with({5, 1}, {}); });
  record.refuses("negative or too large", [=] { return with({-4, 1}, {}); });
  record.refuses("have an activation", [=] { return with({4, 1}, {.activation = Activation::relu()}); });
}

REEL_RECORD(conv_grad_filter, .torch = "nn.grad.conv2d_weight") {
  for (const Convolution& conv : some_convolutions(record)) {
    record.check(
        {real(conv.x), real(conv.y())},
        [=](Tensors x) { return conv_grad_filter(x[0], x[1], conv.filter, conv.options); },
        [=](Arrays x) { return conv.filter_gradient(x[0], x[1]); });
  }
  record.refuses("conv_grad_filter: the filter has shape [1, 1]",
                 [] { return conv_grad_filter(ones({4, 1}), ones({4, 1}), {1, 1}); });
}

REEL_RECORD(activate, .torch = "-") {
  const auto check = [&](const Activation& activation, double (*f)(double)) {
    record.check(
        {real({3, 9}, -8, 8)}, [=](Tensors x) { return activate(x[0], activation); },
        [=](Arrays x) { return map_values(x[0], f); });
  };
  check(Activation::relu(), [](double x) { return std::max(x, 0.0); });
  check({}, [](double x) { return x; });
  check(Activation::relu6(), [](double x) { return std::clamp(x, 0.0, 6.0); });
  check(Activation::leaky_relu(0.25), [](double x) { return x > 0 ? x : x / 4; });
  check(Activation::elu(), [](double x) { return x > 0 ? x : std::expm1(x); });
  check(Activation::selu(),
        [](double x) { return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x)); });
  check(Activation::sigmoid(), [](double x) { return 1 / (1 + std::exp(-x)); });
  check(Activation::tanh(), squash);
  check(Activation::silu(), [](double x) { return x / (1 + std::exp(-x)); });
  check(Activation::gelu(), [](double x) { return x / 2 * std::erfc(-x / std::sqrt(2.0)); });

  // As the end of a product. A vector of slopes runs along the channels in either format.
  for (const Shape& slopes : {Shape{3}, Shape{2, 1}}) {
    const Convolution conv{{2, 2, 3, 4}, {2, 2, 2, 3}, {.format = DataFormat::channels_first}};
    record.check(
        {real(conv.x), real(conv.filter), real({3}), real(slopes)},
        [=](Tensors x) { return conv2d(x[0], x[1], ungrouped(conv.options, x[2], Activation::prelu(x[3]))); },
        [=](Arrays x) {
          const Array y = conv.add_bias(conv.forward(x[0], x[1]), x[2]);
          const Array slope = conv.add_bias(Array(y.shape(), 0), x[3]);
          return tabulate(y.shape(), [&](const Index& i) { return y[i] > 0 ? y[i] : y[i] * slope[i]; });
        });
  }
  for (const Shape& bias : {Shape{5}, Shape{3, 1}}) {
    record.check(
        {real({3, 4}), real({4, 5}), real(bias)},
        [](Tensors x) { return matmul(x[0], x[1], {.bias = x[2], .activation = Activation::tanh()}); },
        [](Arrays x) {
          return tabulate({3, 5}, [&](const Index& i) {
            return squash(x[2][i] + sum_over({4}, [&](const Index& k) {
                            return x[0][{i[0], k[0]}] * x[1][{k[0], i[1]}];
                          }));
          });
        });
  }
  record.refuses("activate: a prelu weight of shape [2, 3] does not broadcast",
                 [] { return activate(ones({3}), Activation::prelu(ones({2, 3}))); });
  record.refuses("the prelu weights are undefined",
                 [] { return activate(ones({3}), Activation::prelu({})); });
}

}  // namespace
}  // namespace reel::test
