#include <reel/ops/resample.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <reel/backend.hpp>
#include <reel/kernels/resample.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "dims.hpp"
#include "pixels.hpp"
#include "window.hpp"

namespace reel {
namespace {

using kernels::Resample;

constexpr std::int64_t most_matrix_entries = std::numeric_limits<std::int32_t>::max();

/// The elements from `first` up to `end`.
struct PoolWindow {
  std::int64_t first;
  std::int64_t end;
};

PoolWindow adaptive_window(std::int64_t i, std::int64_t windows, std::int64_t length) {
  return {i * length / windows, detail::ceil_div((i + 1) * length, windows)};
}

/// How far from a sample its filter reaches.
double filter_radius(const Resample& kernel) {
  return kernel.width * (kernel.filter == Resample::Filter::cubic ? 2 : 1);
}

double filter_weight(const Resample& kernel, double distance) {
  const double d = std::abs(distance) / kernel.width;
  if (kernel.filter == Resample::Filter::linear) return std::max(1 - d, 0.0);
  const double a = kernel.cubic_slope;
  return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

/// Calls `f(element, weight)` for the taps of sample `i`. An end's element may come several times.
template <class F>
void for_each_tap(const Resample& kernel, std::int64_t i, const F& f) {
  if (kernel.filter == Resample::Filter::box) {
    const auto [first, end] = adaptive_window(i, kernel.samples, kernel.length);
    for (std::int64_t j = first; j < end; ++j) f(j, 1 / static_cast<double>(end - first));
    return;
  }
  const double radius = filter_radius(kernel);
  const auto last = static_cast<double>(kernel.length - 1);
  const double position =
      std::clamp(kernel.start + static_cast<double>(i) * kernel.step, -radius, last + radius);
  const auto element = [&](double place) { return static_cast<std::int64_t>(std::clamp(place, 0.0, last)); };
  // The nudge decides a tie as exact arithmetic would.
  if (kernel.filter == Resample::Filter::nearest) return f(element(position + 0.5 + 1e-9), 1.0);

  const auto for_each_weight = [&](const auto& use) {
    for (auto j = std::llround(std::ceil(position - radius)); static_cast<double>(j) < position + radius;
         ++j) {
      const auto place = static_cast<double>(j);
      const double weight = filter_weight(kernel, place - position);
      if (weight != 0 && !(kernel.exclude_outside && (place < 0 || place > last)))
        use(element(place), weight);
    }
  };
  double total = 0;
  for_each_weight([&](std::int64_t, double weight) { total += weight; });
  if (total == 0) return f(element(position), 1.0);
  for_each_weight([&](std::int64_t j, double weight) { f(j, weight / total); });
}

/// Calls `f(row, column, weight)` for the entries of the matrix, in order within each row.
template <class F>
void for_each_entry(const Resample& kernel, const F& f) {
  for (std::int64_t i = 0; i < kernel.samples; ++i)
    for_each_tap(kernel, i,
                 [&](std::int64_t j, double weight) { kernel.adjoint ? f(j, i, weight) : f(i, j, weight); });
}

std::int64_t count_entries(const Resample& kernel) {
  std::int64_t count = 0;
  for_each_entry(kernel, [&](auto...) { ++count; });
  return count;
}

void check_lengths(std::string_view op, std::int64_t from, std::int64_t to) {
  if (from < 1 || to < 1 || from + std::min(to, most_matrix_entries) > most_matrix_entries)
    detail::fail(op, "cannot take ", to, " samples from an axis of size ", from);
}

Resample plan_resample(std::string_view op, const Tensor& x, int axis, std::int64_t length,
                       const ResampleOptions& options) {
  using Filter = Resample::Filter;
  Resample kernel{resolve_axis(axis, x.shape(), op), x.shape(axis), length};
  check_lengths(op, kernel.length, length);
  kernel.filter = options.interpolation == Interpolation::nearest  ? Filter::nearest
                  : options.interpolation == Interpolation::linear ? Filter::linear
                                                                   : Filter::cubic;
  kernel.step = options.step.value_or(static_cast<double>(kernel.length) / static_cast<double>(length));
  kernel.start = options.start.value_or((kernel.step - 1) / 2);
  if (options.antialias)
    kernel.width = std::max(options.antialias_scale.value_or(std::abs(kernel.step)), 1.0);
  kernel.cubic_slope = options.cubic_slope;
  kernel.exclude_outside = options.exclude_outside;
  if (!std::isfinite(kernel.start + kernel.step + kernel.cubic_slope))
    detail::fail(op, "start, step and cubic_slope must be finite");
  if (!((2 * filter_radius(kernel) + 1) * static_cast<double>(length) < most_matrix_entries))
    detail::fail(op, "a filter of width ", kernel.width, " is too wide for ", length, " samples");
  return kernel;
}

/// The first of the spatial axes that `size` is for.
int first_pooled_axis(std::string_view op, const Tensor& x, const Dims& size) {
  const int first = x.rank() - 1 - size.size();
  if (first < 0)
    detail::fail(op, "x has shape ", x.shape(), "; expected ", size.size(), " spatial axes and the channels");
  for (int i = 0; i < size.size(); ++i) check_lengths(op, x.shape(first + i), size[i]);
  return first;
}

Tensor greatest_of_windows(const Tensor& x, int axis, std::int64_t windows) {
  const std::int64_t length = x.shape(axis);
  const std::int64_t widest = std::min(detail::ceil_div(length, windows) + 1, length);
  // A narrower window repeats its last element.
  const detail::Scratch<std::int32_t> members(storage::backend(x).pool(), windows * widest);
  for (std::int64_t i = 0; i < windows; ++i) {
    const auto [first, end] = adaptive_window(i, windows, length);
    for (std::int64_t k = 0; k < widest; ++k)
      members[i * widest + k] = static_cast<std::int32_t>(std::min(first + k, end - 1));
  }
  const std::span all(members.data(), static_cast<std::size_t>(windows * widest));
  const Tensor cut = gather(x, from_values(all, {windows, widest}, {.device = x.device()}), {.axis = axis});
  return squeeze(take_along_axis(cut, argmax(cut, axis + 1, {true}), axis + 1), axis + 1);
}

}  // namespace

TensorSpec Resample::infer(Inputs inputs) const {
  const Shape& shape = inputs[0].shape();
  detail::check_shape(name, "x", inputs[0], detail::replaced(shape, axis, adjoint ? samples : length));
  return {detail::replaced(shape, axis, adjoint ? length : samples),
          detail::common_dtype(name, inputs, dtypes::floats)};
}

kernels::ResampleMatrix::ResampleMatrix(const Resample& kernel, detail::Pool& pool)
    : rows(kernel.adjoint ? kernel.length : kernel.samples),
      entries(count_entries(kernel)),
      starts(pool, rows + 2),
      columns(pool, entries),
      weights(pool, entries) {
  // A counting sort, in which `starts[row + 1]` moves from the start of a row to its end.
  std::fill_n(starts.data(), rows + 2, 0);
  for_each_entry(kernel, [&](std::int64_t row, auto...) {
    longest_row = std::max<std::int64_t>(longest_row, ++starts[row + 2]);
  });
  std::partial_sum(starts.data(), starts.data() + rows + 2, starts.data());
  for_each_entry(kernel, [&](std::int64_t row, std::int64_t column, double weight) {
    const std::int32_t entry = starts[row + 1]++;
    columns[entry] = static_cast<std::int32_t>(column);
    weights[entry] = weight;
  });
}

Tensor resample(const Tensor& x, std::int64_t length, int axis, const ResampleOptions& options) {
  return run(plan_resample(Resample::name, x, axis, length, options), detail::real_pixels(Resample::name, x));
}

Tensor resize(const Tensor& images, const Dims& size, const ImageResizeOptions& options) {
  constexpr std::string_view op = "resize";
  if (size.size() != 2) detail::fail(op, "the size is ", size, "; expected a height and a width");
  const detail::ImageLayout layout(op, images.shape(), 2);
  // With antialiasing torchvision follows Pillow, and without it OpenCV.
  const ResampleOptions filter{.interpolation = options.interpolation,
                               .antialias = options.antialias,
                               .cubic_slope = options.antialias ? -0.5 : -0.75,
                               .exclude_outside = options.antialias};
  Tensor y = layout.to_kernel(detail::real_pixels(op, images));
  for (const int axis : {1, 2}) {
    const Resample kernel = plan_resample(op, y, axis, size[axis - 1], filter);
    if (kernel.samples != kernel.length) y = run(kernel, y);
  }
  return layout.to_caller(y);
}

Tensor adaptive_avg_pool(const Tensor& x, const Dims& size) {
  constexpr std::string_view op = "adaptive_avg_pool";
  int axis = first_pooled_axis(op, x, size);
  Tensor y = detail::real_pixels(op, x);
  for (const std::int64_t windows : size) {
    y = run(Resample{axis, y.shape(axis), windows}, y);
    ++axis;
  }
  return y;
}

Tensor adaptive_max_pool(const Tensor& x, const Dims& size) {
  constexpr std::string_view op = "adaptive_max_pool";
  const int first = first_pooled_axis(op, x, size);
  Tensor y = detail::real_pixels(op, x);
  // From the last axis, so that the winner of a tie is the first in row-major order.
  for (int i = size.size() - 1; i >= 0; --i) y = greatest_of_windows(y, first + i, size[i]);
  return y;
}

}  // namespace reel
