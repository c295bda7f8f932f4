// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <numbers>

#include "areas.hpp"

namespace compat {
namespace {

using reel::DataFormat;
using reel::Interpolation;
using reel::ones;
using reel::Padding;
using reel::Rounding;

void convolutions() {
  EXPECT(Padding::same().is_same() && Padding(1).before() == Shape{1} &&
         Padding::symmetric({1, 2}).after() == Shape{1, 2});
  const Tensor line = counting({1, 3, 1});
  const Tensor image = counting({1, 2, 2, 1});
  const Tensor volume = counting({1, 2, 2, 2, 1});
  const Tensor taps1 = ones({2, 1, 1});
  const Tensor taps2 = ones({2, 2, 1, 1});
  const Tensor taps3 = ones({2, 2, 2, 1, 1});
  EXPECT(has(conv1d(line, taps1,
                    {.strides = 1,
                     .padding = Padding::asymmetric(0, 1),
                     .dilations = 2,
                     .groups = 1,
                     .bias = tensor({-1.5F}),
                     .rounding = Rounding::floor,
                     .format = DataFormat::channels_last,
                     .activation = reel::Activation::relu()}),
             {0.5, 0}));
  EXPECT(has(conv2d(image, taps2), {6}) && has(conv3d(volume, taps3), {28}));
  EXPECT(has(depthwise_conv1d(line, taps1), {1, 3}) && has(depthwise_conv2d(image, taps2), {6}));
  EXPECT(has(depthwise_conv3d(volume, taps3), {28}) &&
         has(separable_conv1d(line, taps1, ones({1, 1, 1})), {1, 3}));
  EXPECT(has(separable_conv2d(image, taps2, ones({1, 1, 1, 1})), {6}));
  EXPECT(has(separable_conv3d(volume, taps3, ones({1, 1, 1, 1, 1})), {28}));
  EXPECT(has(conv1d_transpose(line, taps1,
                              {.strides = 2,
                               .padding = Padding::valid(),
                               .dilations = 1,
                               .groups = 1,
                               .bias = tensor({1.F}),
                               .rounding = Rounding::floor,
                               .format = DataFormat::channels_last,
                               .activation = {},
                               .output_size = 7}),
             {1, 1, 2, 2, 3, 3, 1}));
  EXPECT(shaped(conv2d_transpose(image, taps2), {1, 3, 3, 1}) &&
         shaped(conv3d_transpose(volume, taps3), {1, 3, 3, 3, 1}));
  EXPECT(has(conv_grad_input(ones({1, 2, 1}), taps1, line.shape()), {1, 2, 1}));
  EXPECT(has(conv_grad_filter(line, ones({1, 2, 1}), taps1.shape()), {1, 3}));
  EXPECT(has(dilation2d(image, ones({2, 2, 1}),
                        {.strides = 1,
                         .padding = 0,
                         .dilations = 1,
                         .rounding = Rounding::nearest,
                         .format = DataFormat::channels_last}),
             {4}));
}

void pools() {
  using reel::ArgmaxScope;
  const Tensor image = counting({1, 2, 2, 1});
  const Tensor volume = counting({1, 2, 2, 2, 1});
  const reel::PoolOptions options{.strides = 2,
                                  .padding = Padding::valid(),
                                  .dilations = 1,
                                  .rounding = Rounding::ceil,
                                  .format = DataFormat::channels_first};
  EXPECT(has(max_pool1d(counting({1, 1, 3}), 2, options), {1, 2}) &&
         has(avg_pool1d(counting({1, 1, 3}), 2, options), {0.5, 2}));
  EXPECT(has(max_pool2d(image, 2), {3}) && has(avg_pool2d(image, {2, 2}), {1.5}));
  EXPECT(has(max_pool3d(volume, 2), {7}) && has(avg_pool3d(volume, 2), {3.5}));
  const auto [values, indices] = max_pool1d_with_argmax(counting({2, 2, 1}), 2, {}, ArgmaxScope::batch);
  EXPECT(has(values, {1, 3}) && has(indices, {1, 3}));
  EXPECT(has(max_pool2d_with_argmax(image, 2, {}, ArgmaxScope::channel).indices, {3}));
  EXPECT(has(max_pool3d_with_argmax(volume, 2, {}, ArgmaxScope::image).values, {7}));

  EXPECT(
      same(batch_to_space(space_to_batch(image, {2, 2}, {{1, 1}, {0, 0}}), {2, 2}, {{1, 1}, {0, 0}}), image));
  EXPECT(same(depth_to_space(space_to_depth(image, 2), 2, {.format = DataFormat::channels_last}), image));
}

void norms() {
  const Tensor x = tensor({{1.F}, {3.F}});
  const Tensor one = ones({1});
  EXPECT(has(batch_norm(x, one, 4 * one, {.scale = 2 * one, .offset = one, .epsilon = 0}), {1, 3}));
  const reel::BatchNormResult result = batch_norm_training(x, {.epsilon = 0});
  const auto& [y, centre, spread] = result;
  EXPECT(has(y, {-1, 1}) && has(centre, {2}) && has(spread, {1}));
  EXPECT(same(result.y, (x - result.mean) / sqrt(result.variance)));
  EXPECT(has(layer_norm(x, {.scale = x, .offset = x, .epsilon = 0, .axis = 0}), {0, 6}) &&
         has(rms_norm(x), {1, 1}));
  EXPECT(has(local_response_normalization(x, {.depth_radius = 1, .bias = 1, .alpha = 1, .beta = 1}),
             {0.5, 0.3}));
}

void images() {
  const Tensor row = counting({1, 1, 2, 1});
  const Tensor image = counting({1, 2, 2, 1});
  EXPECT(has(resize_nearest(row, {1, 4}), {0, 0, 1, 1}) && has(resize_nearest_grad(row, {1, 1}), {1}));
  EXPECT(
      has(resize_bilinear(row, {1, 3}, {.align_corners = true, .half_pixel_centers = false}), {0, 0.5, 1}));
  EXPECT(has(resize_bilinear_grad(row, {1, 1}), {1}) && has(flip_left_right(row), {1, 0}));
  EXPECT(has(crop_and_resize(image, tensor({{0.F, 0.F, 1.F, 1.F}}), tensor({0}), {1, 1},
                             {.interpolation = Interpolation::linear, .fill = 0}),
             {1.5}));
  EXPECT(has(rotate_with_offset(
                 image, std::numbers::pi,
                 {.center_x = 0.25, .center_y = 0.25, .fill = 9, .interpolation = Interpolation::nearest}),
             {3, 2, 1, 0}));
  const auto shifted = [&](reel::FillMode mode) {
    return projective_transform(
        counting({1, 1, 4, 1}), tensor({{1.F, 0.F, -2.F, 0.F, 1.F, 0.F, 0.F, 0.F}}),
        {.interpolation = Interpolation::nearest, .fill_mode = mode, .fill = 9, .size = {1, 1}});
  };
  EXPECT(has(shifted(reel::FillMode::constant), {9}) && has(shifted(reel::FillMode::nearest), {0}));
  EXPECT(has(shifted(reel::FillMode::reflect), {1}) && has(shifted(reel::FillMode::wrap), {2}));
  EXPECT(has(rgb_to_grayscale(grayscale_to_rgb(row)), {0, 0.9999}));
  EXPECT(has(threshold(200 * row, {.method = reel::ThresholdMethod::binary, .level = 0.5, .inverted = true}),
             {255, 0}));
  EXPECT(has(threshold(50 * row, {.method = reel::ThresholdMethod::otsu}), {0, 255}));
}

void boxes() {
  const Tensor corners = tensor({{0.F, 0.F, 1.F, 1.F}, {0.F, 0.F, 1.F, 0.9F}});
  const Tensor scores = tensor({0.5F, 0.75F});
  EXPECT(has(
      non_max_suppression(corners, scores, 2, {.iou_threshold = 0.95, .score_threshold = 0, .soft_sigma = 0}),
      {1, 0}));
  const reel::PaddedBoxes padded = non_max_suppression_padded(corners, scores, 2);
  EXPECT(has(padded.indices, {1, 0}) && has(padded.count, {1}));
  const reel::ScoredBoxes scored = non_max_suppression_with_score(corners, scores, 2);
  EXPECT(has(scored.indices, {1}) && has(scored.scores, {0.75}));
}

}  // namespace

void use_spatial_ops() {
  convolutions();
  pools();
  norms();
  images();
  boxes();
}

}  // namespace compat
