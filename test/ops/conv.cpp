#include <reel/ops.hpp>

#include "support/record.hpp"
#include "support/sweep.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Convolution");

using ConvOp = Tensor (*)(const Tensor&, const Tensor&, const ConvOptions&);

constexpr DataFormat nchw = DataFormat::channels_first;

void check_conv(Record& record, ConvOp op, const Convolution& conv, int orders = 3) {
  record.check(
      {real(conv.x), real(conv.filter)}, [=](Tensors x) { return op(x[0], x[1], conv.options); },
      [=](Arrays x) { return conv.forward(x[0], x[1]); }, {.orders = orders});
}

void check_biased(Record& record, ConvOp op, const Convolution& conv, const Shape& bias) {
  record.check(
      {real(conv.x), real(conv.filter), real(bias)},
      [=](Tensors x) {
        ConvOptions options = conv.options;
        options.bias = x[2];
        return op(x[0], x[1], options);
      },
      [=](Arrays x) { return conv.add_bias(conv.forward(x[0], x[1]), x[2]); });
}

void check_random(Record& record, ConvOp op, int rank, int count) {
  for (int i = 0; i < count; ++i) {
    const Dims channels = record.pick_shape(3, 1, 3);
    const Convolution conv = random_convolution(record, rank, channels[0], channels[1], channels[2]);
    i % 2 == 0 ? check_conv(record, op, conv) : check_biased(record, op, conv, {conv.filter.back()});
  }
}

REEL_RECORD(conv1d, .tfjs = "conv1d", .torch = "F.conv1d") {
  check_conv(record, conv1d, {{2, 7, 3}, {3, 3, 4}});
  check_random(record, conv1d, 1, 12);
  for (const Rounding rounding : {Rounding::floor, Rounding::ceil, Rounding::nearest}) {
    for (const int length : {8, 9})
      check_conv(record, conv1d, {{length, 2}, {3, 2, 2}, {.strides = 4, .rounding = rounding}});
  }
  // Some windows see only padding; one is longer than the input; strides and dilations share a factor.
  check_biased(record, conv1d, {{1, 3, 2}, {2, 2, 3}, {.padding = 4}}, {3});
  check_conv(record, conv1d, {{1, 2, 2}, {7, 2, 3}, {.padding = Padding::same()}});
  check_conv(record, conv1d, {{1, 29, 2}, {4, 2, 3}, {.strides = 6, .padding = 5, .dilations = 4}});
  check_conv(record, conv1d, {{1, 3000, 6}, {3, 1, 6}, {.padding = 1, .groups = 6}}, 1);

  record.refuses("conv1d: a window that spans 5 does not fit spatial axis 0 of the input, which has size 4",
                 [] { return conv1d(ones({1, 4, 1}), ones({3, 1, 1}), {.dilations = 2}); });
  record.refuses("expected [batch, length, channels]", [] { return conv1d(ones({4}), ones({3, 1, 1})); });
}

REEL_RECORD(conv2d, .tfjs = "conv2d", .torch = "F.conv2d") {
  check_conv(record, conv2d, {{2, 5, 6, 3}, {3, 2, 3, 4}});
  check_random(record, conv2d, 2, 16);
  check_conv(record, conv2d,
             {{1, 6, 5, 2}, {3, 3, 2, 2}, {.strides = 2, .padding = Padding::symmetric({2, 1})}});
  check_conv(record, conv2d, {{2, 4, 5, 20}, {1, 1, 20, 33}});
  check_conv(record, conv2d, {{2, 13, 11, 17}, {3, 3, 17, 36}, {.padding = 1}}, 1);
  check_conv(record, conv2d, {{3, 20, 21, 8}, {3, 3, 4, 16}, {.strides = 2, .padding = 1, .groups = 2}}, 1);
  check_conv(record, conv2d, {{6, 28, 28, 1}, {3, 3, 1, 8}, {.padding = Padding::same()}}, 1);
  // Few output channels, whose patches are read in runs.
  check_conv(record, conv2d, {{2, 7, 9, 19}, {3, 3, 19, 3}, {.padding = 1}}, 1);
  // Depthwise, plain and with a multiplier.
  check_biased(record, conv2d, {{2, 5, 19, 21}, {3, 3, 1, 21}, {.padding = 1, .groups = 21}}, {21});
  check_biased(record, conv2d, {{2, 6, 7, 3}, {2, 3, 1, 6}, {.strides = 2, .padding = 1, .groups = 3}}, {6});
  check_conv(record, conv2d, {{3, 30, 27, 20}, {3, 3, 1, 20}, {.padding = 1, .groups = 20}}, 1);
  for (const Shape& bias : {Shape{}, Shape{1}, Shape{3}, Shape{2, 1}, Shape{3, 1, 1}, Shape{2, 3, 2, 3}}) {
    check_biased(record, conv2d, {{2, 4, 3, 2}, {2, 2, 2, 3}}, bias);
    check_biased(record, conv2d, {{2, 2, 3, 4}, {2, 2, 2, 3}, {.format = nchw}}, bias);
  }
  // No images, no rows, no input channels, no output channels.
  check_biased(record, conv2d, {{0, 4, 4, 2}, {2, 2, 2, 3}}, {3});
  check_conv(record, conv2d, {{0, 4, 4, 2}, {2, 2, 1, 2}, {.groups = 2}});
  check_conv(record, conv2d, {{1, 0, 4, 2}, {2, 2, 2, 3}, {.padding = Padding::same()}});
  check_biased(record, conv2d, {{1, 4, 4, 0}, {2, 2, 0, 3}}, {3});
  check_conv(record, conv2d, {{1, 4, 4, 2}, {2, 2, 2, 0}});
  check_conv(record, conv2d, {{1, 4, 4, 2}, {2, 2, 1, 0}, {.groups = 2}});

  const auto with = [](const ConvOptions& options) {
    return conv2d(ones({1, 4, 4, 2}), ones({2, 2, 2, 3}), options);
  };
  record.refuses("conv2d: the input has 2 channels, but a filter of shape [2, 2, 3, 1] takes 3",
                 [] { return conv2d(ones({1, 4, 4, 2}), ones({2, 2, 3, 1})); });
  record.refuses("the filter has shape [2, 2, 2]",
                 [] { return conv2d(ones({1, 4, 4, 2}), ones({2, 2, 2})); });
  record.refuses("groups is 2; expected a divisor", [=] { return with({.groups = 2}); });
  record.refuses("strides [0] must be from 1", [=] { return with({.strides = 0}); });
  record.refuses("dilations [1, 1, 1] must be one number", [=] { return with({.dilations = {1, 1, 1}}); });
  record.refuses("padding [-1] must be from 0", [=] { return with({.padding = -1}); });
  record.refuses("is too large", [=] { return with({.padding = 2'000'000'000}); });
  record.refuses("a bias of shape [2] does not broadcast", [=] { return with({.bias = ones({2})}); });
}

REEL_RECORD(conv3d, .tfjs = "conv3d", .torch = "F.conv3d") {
  check_conv(record, conv3d, {{1, 3, 4, 5, 2}, {2, 2, 3, 2, 3}});
  check_random(record, conv3d, 3, 10);
  check_conv(record, conv3d, {{2, 6, 7, 8, 5}, {3, 3, 3, 5, 9}, {.padding = Padding::same()}}, 1);
  record.refuses("expected [batch, channels, depth, height, width]",
                 [] { return conv3d(ones({4, 4, 2}), ones({1, 1, 1, 2, 2}), {.format = nchw}); });
}

}  // namespace
}  // namespace reel::test
