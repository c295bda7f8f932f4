#include <algorithm>
#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Images");

/// The weight of the element at a distance `d`, with the cubic as Keys wrote it.
double filter_at(double d, const ResampleOptions& options) {
  if (options.interpolation == Interpolation::nearest) return d > -0.5 && d <= 0.5 ? 1 : 0;
  d = std::abs(d);
  if (options.interpolation == Interpolation::linear) return std::max(1 - d, 0.0);
  const double a = options.cubic_slope;
  if (d >= 2) return 0;
  return d <= 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1
                : a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a;
}

Array resampled(const Array& x, int axis, std::int64_t length, const ResampleOptions& options) {
  const std::int64_t size = x.shape(axis);
  const double step = options.step.value_or(static_cast<double>(size) / static_cast<double>(length));
  const double width = options.antialias ? std::max(step, 1.0) : 1;
  const std::int64_t margin = options.exclude_outside ? 0 : 2 * size + 8;
  Shape shape = x.shape();
  shape[axis] = length;
  return tabulate(shape, [&](Index index) {
    const double position = options.start.value_or(step / 2 - 0.5) + step * static_cast<double>(index[axis]);
    double total = 0;
    double weights = 0;
    for (std::int64_t j = -margin; j < size + margin; ++j) {
      const double weight = filter_at((static_cast<double>(j) - position) / width, options);
      index[axis] = std::clamp<std::int64_t>(j, 0, size - 1);
      total += weight != 0 ? weight * x[index] : 0;
      weights += weight;
    }
    return total / weights;
  });
}

REEL_RECORD(resample, .torch = "F.interpolate") {
  const auto check = [&](const Input& input, int axis, std::int64_t length, const ResampleOptions& options) {
    record.check(
        {input}, [=](Tensors x) { return resample(x[0], length, axis, options); },
        [=](Arrays x) { return resampled(x[0], axis, length, options); }, {.dtype = DType::float32});
  };
  for (const Interpolation filter : {Interpolation::linear, Interpolation::cubic}) {
    check(real({2, 5, 6}), 1, 13, {filter});
    check(real({3, 17}), 1, 4, {filter, true});
    check(real({17, 3}), 0, 5,
          {.interpolation = filter, .antialias = true, .cubic_slope = -0.5, .exclude_outside = true});
    check(real({9}), 0, 7, {.interpolation = filter, .step = -1.75, .start = 9.5});
  }
  check(real({4, 2}), 0, 16, {Interpolation::nearest});
  check(real({1}), 0, 3, {});
  check(real({0, 4}), 1, 3, {});
  check(integers({5}, 0, 255, DType::uint8), 0, 3, {});
  check(constant({3000, 2}, 1, 2), 0, 2, {.antialias = true});
  check(given({3}, {1, inf, 2}), 0, 3, {Interpolation::cubic});
  record.refuses("resample: cannot take 0 samples from an axis of size 3",
                 [] { return resample(ones({3}), 0, 0); });
  record.refuses("must be finite", [] { return resample(ones({3}), 2, 0, {.start = inf}); });
  record.refuses("too wide", [] { return resample(ones({3}), 2, 0, {.antialias = true, .step = 1e12}); });
}

REEL_RECORD(resize, .torch = "torchvision.transforms.functional.resize") {
  record.check(
      {real({2, 9, 4, 3})}, [](Tensors x) { return resize(x[0], {4, 7}); },
      [](Arrays x) {
        const ResampleOptions options{.antialias = true, .exclude_outside = true};
        return resampled(resampled(x[0], 1, 4, options), 2, 7, options);
      });
  // What PyTorch gives.
  const auto check = [&](const ImageResizeOptions& options, const std::vector<double>& expected) {
    record.check(
        {given({1, 7, 1}, {0, 40, 255, 10, 90, 200, 30}, DType::uint8)},
        [=](Tensors x) { return resize(x[0], {1, expected.size()}, options); },
        [=](Arrays) { return Array({1, expected.size(), 1}, expected); }, {.dtype = DType::float32});
  };
  check({}, {71.7857, 99.4118, 115.7143});
  check({.antialias = false}, {26.6667, 10, 143.3334});
  check({Interpolation::cubic}, {68.3669, 109.3162, 110.242});
  check({Interpolation::cubic},
        {-1.8935, 11.7857, 148.7929, 225.2332, 10, 63.9643, 168.6694, 153.2142, 21.9527});
  check({Interpolation::cubic, false}, {3.5185, 10, 158.7038});
  check({Interpolation::nearest}, {40, 10, 200});
  record.refuses("resize: the size is [3]", [] { return resize(ones({2, 2, 1}), 3); });
}

/// Folds each adaptive window of `x [batch, height, width, channels]` with `f(total, element, area)`.
void check_adaptive(Record& record, Tensor (*op)(const Tensor&, const Dims&), double initial,
                    double (*f)(double, double, double)) {
  for (const Dims& size : {Dims{3, 2}, Dims{1, 1}, Dims{7, 9}}) {
    record.check(
        {real({2, 7, 5, 3})}, [=](Tensors x) { return op(x[0], size); },
        [=](Arrays x) {
          return tabulate({2, size[0], size[1], 3}, [&](const Index& i) {
            const Dims first{i[1] * 7 / size[0], i[2] * 5 / size[1]};
            const Shape window{((i[1] + 1) * 7 + size[0] - 1) / size[0] - first[0],
                               ((i[2] + 1) * 5 + size[1] - 1) / size[1] - first[1]};
            double total = initial;
            for_each_index(window, [&](const Index& k) {
              total = f(total, x[0][{i[0], first[0] + k[0], first[1] + k[1], i[3]}],
                        static_cast<double>(window.product()));
            });
            return total;
          });
        });
  }
  record.refuses("expected 2 spatial axes and the channels", [=] { return op(ones({3, 3}), {1, 1}); });
  record.refuses("cannot take 0 samples", [=] { return op(ones({3, 3}), 0); });
}

REEL_RECORD(adaptive_avg_pool, .torch = "F.adaptive_avg_pool2d") {
  check_adaptive(record, adaptive_avg_pool, 0,
                 [](double total, double x, double area) { return total + x / area; });
}

REEL_RECORD(adaptive_max_pool, .torch = "F.adaptive_max_pool2d") {
  check_adaptive(record, adaptive_max_pool, -inf,
                 [](double total, double x, double) { return std::max(total, x); });
}

}  // namespace
}  // namespace reel::test
