#include <algorithm>
#include <cmath>
#include <numbers>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Images");

using std::int64_t;

/// Positions are rounded to float32 before pixels are blended at them.
constexpr CaseOptions sampled{.tolerance = {1e-5, 1e-5}, .dtype = DType::float32};

/// Channel `c` of image `n` at (y, x), with `fill` around it.
double sample(const Array& images, int64_t n, double y, double x, int64_t c, Interpolation how, double fill) {
  const auto pixel = [&](double row, double column) {
    const Index i{n, static_cast<int64_t>(row), static_cast<int64_t>(column), c};
    return i[1] >= 0 && i[1] < images.shape(1) && i[2] >= 0 && i[2] < images.shape(2) ? images[i] : fill;
  };
  if (how == Interpolation::nearest) return pixel(std::round(y), std::round(x));
  return sum_over({2, 2}, [&](const Index& i) {
    const double row = std::floor(y) + static_cast<double>(i[0]);
    const double column = std::floor(x) + static_cast<double>(i[1]);
    return (1 - std::abs(y - row)) * (1 - std::abs(x - column)) * pixel(row, column);
  });
}

REEL_RECORD(crop_and_resize, .tfjs = "image.cropAndResize", .torch = "-") {
  const auto check = [&](const Input& images, const Input& boxes, const Dims& size, Interpolation how) {
    const int64_t count = boxes.shape[0];
    record.check(
        {images, boxes, integers({count}, 0, static_cast<double>(images.shape[0] - 1))},
        [=](Tensors x) { return crop_and_resize(x[0], x[1], x[2], size, {how, -3}); },
        [=](Arrays x) {
          return tabulate({count, size[0], size[1], images.shape[3]}, [&](const Index& i) {
            std::array<double, 2> at{};
            for (int axis = 0; axis < 2; ++axis) {
              const double t = size[axis] == 1
                                   ? 0.5
                                   : static_cast<double>(i[axis + 1]) / static_cast<double>(size[axis] - 1);
              const double place = std::lerp(x[1][{i[0], axis}], x[1][{i[0], axis + 2}], t);
              if (place < 0 || place > 1) return -3.0;
              at.at(axis) = place * static_cast<double>(images.shape[axis + 1] - 1);
            }
            return sample(x[0], x[2].integer({i[0]}), at[0], at[1], i[3], how, 0);
          });
        },
        sampled);
  };
  for (const Interpolation how : {Interpolation::linear, Interpolation::nearest}) {
    check(real({2, 4, 5, 2}), real({3, 4}, 0, 1), {2, 3}, how);
    check(real({3, 6, 3, 1}), real({5, 4}, -0.3, 1.3), {4, 1}, how);
    check(real({1, 4, 8, 3}), given({2, 4}, {0, 0, 1, 1, 1, 1, 0, 0}), {8, 4}, how);
    check(real({1, 2, 2, 1}), real({0, 4}), {3, 3}, how);
    check(integers({1, 3, 3, 1}, 0, 255, DType::uint8), real({1, 4}, 0, 1), {2, 2}, how);
  }
  check(real({2, 9, 9, 16}), constant({6, 4}, 0, 1), {20, 20}, Interpolation::linear);
  const auto crop = [](const Shape& boxes, int index, const Dims& size) {
    return crop_and_resize(zeros({2, 3, 3, 1}), zeros(boxes), tensor({index}), size);
  };
  record.refuses("is out of range", [=] { return crop({1, 4}, 2, {2, 2}); });
  record.refuses("crop_and_resize: boxes has shape [1, 3]", [=] { return crop({1, 3}, 0, {2, 2}); });
  record.refuses("image_indices has shape [1]", [=] { return crop({2, 4}, 0, {2, 2}); });
  record.refuses("the size is [0, 2]", [=] { return crop({1, 4}, 0, {0, 2}); });
}

REEL_RECORD(rotate_with_offset, .tfjs = "image.rotateWithOffset", .torch = "-") {
  for (const Interpolation how : {Interpolation::nearest, Interpolation::linear}) {
    record.check(
        {real({2, 5, 6, 3}), real({3})},
        [=](Tensors x) { return rotate_with_offset(x[0], 0.7, {0.5, 0.25, x[1], how}); },
        [=](Arrays x) {
          return tabulate(x[0].shape(), [&](const Index& i) {
            const std::complex<double> center(3, 1.25);
            const std::complex<double> own(static_cast<double>(i[2]), static_cast<double>(i[1]));
            const std::complex<double> at = center + (own - center) * std::polar(1.0, 0.7);
            return sample(x[0], i[0], at.imag(), at.real(), i[3], how, x[1][{i[3]}]);
          });
        },
        sampled);
  }
  record.check(
      {given({2, 2, 1}, {1, 2, 3, 4})},
      [](Tensors x) { return rotate_with_offset(x[0], std::numbers::pi / 2, {0.25, 0.25}); },
      [](Arrays) { return Array({2, 2, 1}, {2, 4, 1, 3}); });
  record.refuses("expected finite numbers", [] { return rotate_with_offset(zeros({2, 2, 1}), NAN); });
  record.refuses("the fill has shape [3]",
                 [] { return rotate_with_offset(zeros({2, 2, 1}), 1, {.fill = ones({3})}); });
}

/// Brings a position that is less than `size - 1` beyond an edge inside.
double fold_inside(double position, double size, FillMode mode) {
  if (mode == FillMode::constant) return position;
  if (mode == FillMode::reflect)
    position = position < 0 ? -1 - position : std::min(position, 2 * size - 1 - position);
  if (mode == FillMode::wrap) position += position < 0 ? size : position > size - 1 ? -size : 0;
  return std::clamp(position, 0.0, size - 1);
}

REEL_RECORD(projective_transform, .tfjs = "image.transform", .torch = "-") {
  static const std::vector<double> rough{1.4, 0.3, -2.5, -0.3, 1.5, -1.2, 0.02, 0.03};
  const auto check = [&](int64_t rows, Interpolation how, FillMode mode) {
    record.check(
        {real({2, 6, 7, 2}), real({rows, 8}, -1, 1)},
        [=](Tensors x) {
          const Tensor transforms = x[1] * 0.01 + tensor(rough, {x[1].dtype(), x[1].device()});
          return projective_transform(x[0], transforms, {how, mode, 1.5, {7, 8}});
        },
        [=](Arrays x) {
          return tabulate({2, 7, 8, 2}, [&](const Index& i) {
            const auto t = [&](int k) { return k < 8 ? x[1][{i[0], k}] * 0.01 + rough[k] : 1; };
            const auto row = [&](int k) {
              return t(k) * static_cast<double>(i[2]) + t(k + 1) * static_cast<double>(i[1]) + t(k + 2);
            };
            return sample(x[0], i[0], fold_inside(row(3) / row(6), 6, mode),
                          fold_inside(row(0) / row(6), 7, mode), i[3], how, 1.5);
          });
        },
        sampled);
  };
  for (const FillMode mode : {FillMode::constant, FillMode::nearest, FillMode::reflect, FillMode::wrap}) {
    check(2, Interpolation::linear, mode);
    check(1, Interpolation::nearest, mode);
  }
  const auto known = [&](const std::vector<double>& transform, FillMode mode,
                         const std::vector<double>& values) {
    record.check(
        {given({1, 3, 1}, {1, 2, 3}), given({1, 8}, transform)},
        [=](Tensors x) { return projective_transform(x[0], x[1], {.fill_mode = mode, .fill = 9}); },
        [=](Arrays) { return Array({1, 3, 1}, values); });
  };
  known({1, 0, 0, 0, 1, 0, -1, 0}, FillMode::nearest, {1, 9, 1});
  known({1, 0, -0.5, 0, 1, 0, 0, 0}, FillMode::constant, {9, 2, 3});
  known({1, 0, 14, 0, 1, 0, 0, 0}, FillMode::reflect, {3, 3, 2});
  known({1e30, 0, 0, 0, 1, 0, 0, 0}, FillMode::constant, {1, 9, 9});
  known({NAN, 0, 0, 0, 1, 0, 0, 0}, FillMode::constant, {9, 9, 9});
  record.refuses("transforms has shape [3, 8]",
                 [] { return projective_transform(zeros({2, 2, 2, 1}), zeros({3, 8})); });
}

REEL_RECORD(flip_left_right, .tfjs = "image.flipLeftRight", .torch = "flip") {
  for (const Shape& shape : {Shape{2, 3, 4, 2}, Shape{3, 5, 1}, Shape{2, 0, 3}}) {
    record.check(
        {real(shape)}, [](Tensors x) { return flip_left_right(x[0]); },
        [=](Arrays x) {
          const int axis = shape.size() - 2;
          return tabulate(shape, [&](Index i) {
            i[axis] = shape[axis] - 1 - i[axis];
            return x[0][i];
          });
        });
  }
  record.refuses("flip_left_right: the input has shape [2, 2]",
                 [] { return flip_left_right(zeros({2, 2})); });
}

REEL_RECORD(grayscale_to_rgb, .tfjs = "image.grayscaleToRGB", .torch = "-") {
  record.check(
      {real({2, 4, 1})}, [](Tensors x) { return grayscale_to_rgb(x[0]); },
      [](Arrays x) { return tabulate({2, 4, 3}, [&](const Index& i) { return x[0][i]; }); });
  record.refuses("expected [..., 1]", [] { return grayscale_to_rgb(zeros({2, 2})); });
}

REEL_RECORD(rgb_to_grayscale, .tfjs = "image.rgbToGrayscale", .torch = "-") {
  for (const Input& input : {real({2, 4, 3}), integers({2, 4, 3}, 0, 255, DType::uint8)}) {
    record.check(
        {input}, [](Tensors x) { return rgb_to_grayscale(x[0]); },
        [](Arrays x) {
          return tabulate({2, 4, 1}, [&](const Index& i) {
            return 0.2989 * x[0][{i[0], i[1], 0}] + 0.587 * x[0][{i[0], i[1], 1}] +
                   0.114 * x[0][{i[0], i[1], 2}];
          });
        },
        {.dtype = DType::float32});
  }
  record.refuses("expected [..., 3]", [] { return rgb_to_grayscale(zeros({2, 2})); });
}

/// The level that leaves the least variance within the two classes of row `n`, which is Otsu's.
double tightest_level(const Array& images, int64_t n) {
  const auto spread = [&](double level) {
    return sum_over({2}, [&](const Index& bright) {
      const auto moment = [&](int power) {
        return sum_over({images.shape(2)}, [&](const Index& i) {
          const double value = images[{n, 0, i[0], 0}];
          return (value > level) == (bright[0] == 1) ? std::pow(value, power) : 0;
        });
      };
      return moment(0) == 0 ? 0 : moment(2) - moment(1) * moment(1) / moment(0);
    });
  };
  int best = 0;
  for (int level = 1; level < 255; ++level) best = spread(level) < spread(best) ? level : best;
  return best;
}

REEL_RECORD(threshold, .tfjs = "image.threshold", .torch = "-") {
  const CaseOptions whole{.dtype = DType::int32};
  record.check(
      {given({1, 3, 1}, {127, 128, 3})}, [](Tensors x) { return threshold(x[0]); },
      [](Arrays) { return Array({1, 3, 1}, {0, 255, 0}); }, whole);
  record.check(
      {given({1, 2, 3}, {255, 0, 0, 0, 0, 255})},
      [](Tensors x) { return threshold(x[0], {.level = 0.2, .inverted = true}); },
      [](Arrays) { return Array({1, 2, 1}, {0, 255}); }, whole);
  for (const Input& input : {integers({3, 1, 25, 1}, 0, 255, DType::uint8), integers({2, 1, 9, 1}, 10, 60)}) {
    record.check(
        {input}, [](Tensors x) { return threshold(x[0], {ThresholdMethod::otsu}); },
        [=](Arrays x) {
          const Array levels =
              tabulate({input.shape[0], 1, 1, 1}, [&](const Index& i) { return tightest_level(x[0], i[0]); });
          return tabulate(input.shape, [&](const Index& i) { return x[0][i] > levels[i] ? 255 : 0; });
        },
        whole);
  }
  record.refuses("expected 1 or 3 channels", [] { return threshold(zeros({2, 2, 2})); });
  record.refuses("the level is 128", [] { return threshold(zeros({2, 2, 1}), {.level = 128}); });
}

double overlap(const Array& boxes, int64_t a, int64_t b) {
  const auto common = [&](int64_t p, int64_t q) {
    double area = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const auto low = [&](int64_t box) { return std::min(boxes[{box, axis}], boxes[{box, axis + 2}]); };
      const auto high = [&](int64_t box) { return std::max(boxes[{box, axis}], boxes[{box, axis + 2}]); };
      area *= std::max(0.0, std::min(high(p), high(q)) - std::max(low(p), low(q)));
    }
    return area;
  };
  return common(a, b) / (common(a, a) + common(b, b) - common(a, b));
}

/// The indices or the scores that come of picking the best box and rescoring all others, over and over.
std::vector<double> suppress(Arrays x, std::size_t limit, const SuppressionOptions& options, bool indices) {
  std::vector<double> scores = x[1].values();
  std::vector<double> picked;
  while (picked.size() < std::min(limit, scores.size())) {
    const int64_t best = std::ranges::max_element(scores) - scores.begin();
    if (scores[best] <= options.score_threshold) break;
    picked.push_back(indices ? static_cast<double>(best) : scores[best]);
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      const double iou = overlap(x[0], best, i);
      if (options.soft_sigma > 0) scores[i] *= std::exp(-iou * iou / (2 * options.soft_sigma));
      if (i == best || iou > options.iou_threshold) scores[i] = -std::numeric_limits<double>::infinity();
    }
  }
  return picked;
}

Array vector_of(const std::vector<double>& values) { return {{values.size()}, values}; }

/// Calls `f(inputs, limit, options)` for hard and soft suppression, ties, and nothing to pick.
void for_each_suppression(
    const std::function<void(const std::vector<Input>&, int, const SuppressionOptions&)>& f) {
  f({real({6, 4}), real({6})}, 3, {});
  f({real({40, 4}), real({40})}, 50, {.iou_threshold = 0.2, .score_threshold = -1});
  f({real({20, 4}), real({20}, 0, 1)}, 12, {.iou_threshold = 0.6, .score_threshold = 0.1, .soft_sigma = 0.1});
  f({real({9, 4}), given({9}, std::vector(9, 0.5))}, 9, {.iou_threshold = 0.1});
  f({real({3, 4}), real({3})}, 0, {});
  f({real({0, 4}), real({0})}, 2, {});
}

constexpr CaseOptions picked_on_cpu{.dtype = DType::int32, .may_fall_back = true};

REEL_RECORD(non_max_suppression, .tfjs = "image.nonMaxSuppression", .torch = "-") {
  for_each_suppression([&](const std::vector<Input>& inputs, int limit, const SuppressionOptions& options) {
    record.check(
        inputs, [=](Tensors x) { return non_max_suppression(x[0], x[1], limit, options); },
        [=](Arrays x) { return vector_of(suppress(x, limit, options, true)); }, picked_on_cpu);
  });
  record.refuses("boxes has shape [4]", [] { return non_max_suppression(zeros({4}), zeros({1}), 1); });
  record.refuses("scores has shape [1]", [] { return non_max_suppression(zeros({2, 4}), zeros({1}), 1); });
  record.refuses("the limit is -1", [] { return non_max_suppression(zeros({1, 4}), zeros({1}), -1); });
  record.refuses("iou_threshold is 2", [] { return non_max_suppression(zeros({1, 4}), zeros({1}), 1, {2}); });
}

REEL_RECORD(non_max_suppression_padded, .tfjs = "image.nonMaxSuppressionPadded", .torch = "-") {
  for_each_suppression([&](const std::vector<Input>& inputs, int limit, const SuppressionOptions& options) {
    record.check(
        inputs,
        [=](Tensors x) {
          const auto [indices, count] = non_max_suppression_padded(x[0], x[1], limit, options);
          return concat({indices, flatten(count)});
        },
        [=](Arrays x) {
          std::vector<double> values = suppress(x, limit, options, true);
          const auto count = static_cast<double>(values.size());
          values.resize(limit);
          values.push_back(count);
          return vector_of(values);
        },
        picked_on_cpu);
  });
}

REEL_RECORD(non_max_suppression_with_score, .tfjs = "image.nonMaxSuppressionWithScore", .torch = "-") {
  for_each_suppression([&](const std::vector<Input>& inputs, int limit, const SuppressionOptions& options) {
    record.check(
        inputs, [=](Tensors x) { return non_max_suppression_with_score(x[0], x[1], limit, options).scores; },
        [=](Arrays x) { return vector_of(suppress(x, limit, options, false)); }, {.may_fall_back = true});
  });
}

}  // namespace
}  // namespace reel::test
