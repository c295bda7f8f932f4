#include <reel/ops/grid.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <reel/backend.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::Number;
using std::int64_t;

/// The vector of `element(i)`. It is computed on the host, so that every device gets the same bits.
template <class F>
Tensor tabulate(std::string_view op, int64_t count, DType dtype, const Device& device, const F& element) {
  using T = decltype(element(0));
  detail::check_size(op, {count});
  const Device target = detail::device_or_default(device);
  const detail::Scratch<T> values(target.backend().pool(), count);
  for (int64_t i = 0; i < count; ++i) values[i] = element(i);
  return detail::from_host(values.data(), static_cast<std::size_t>(count), dtype_of<T>, {count},
                           {dtype, target});
}

void check_fits(double value, DType dtype) {
  if ((dtype == DType::int32 && (value < INT32_MIN || value > INT32_MAX)) ||
      (dtype == DType::uint8 && (value < 0 || value > UINT8_MAX))) {
    fail("arange", "the element ", value, " does not fit ", dtype);
  }
}

Tensor integer_range(int64_t start, int64_t stop, int64_t step, DType dtype, const Device& device) {
  // The distance between two int64 needs all 64 bits of an unsigned number.
  const auto bits = [](int64_t value) { return static_cast<std::uint64_t>(value); };
  std::uint64_t count = 0;
  if (step > 0 && start < stop) count = (bits(stop) - bits(start) - 1) / bits(step) + 1;
  if (step < 0 && start > stop) count = (bits(start) - bits(stop) - 1) / (0 - bits(step)) + 1;
  const auto length = static_cast<int64_t>(std::min(count, bits(INT64_MAX)));
  const auto element = [&](int64_t i) { return static_cast<int64_t>(bits(start) + bits(i) * bits(step)); };
  if (length > 0) {
    for (const int64_t end : {start, element(length - 1)}) check_fits(static_cast<double>(end), dtype);
  }
  return tabulate("arange", length, dtype, device, element);
}

Tensor real_range(double start, double stop, double step, DType dtype, const Device& device) {
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step))
    fail("arange", "start ", start, ", stop ", stop, " and step ", step, " must be finite");
  const auto length = static_cast<int64_t>(std::clamp(std::ceil((stop - start) / step), 0.0, 0x1p62));
  const auto element = [&](int64_t i) { return start + static_cast<double>(i) * step; };
  if (length > 0) {
    for (const double end : {start, element(length - 1)}) check_fits(std::trunc(end), dtype);
  }
  return tabulate("arange", length, dtype, device, element);
}

}  // namespace

Tensor arange(Number start, Number stop, Number step, const TensorOptions& options) {
  if (step.real == 0) fail("arange", "the step must not be 0");
  if (start.is_integer && stop.is_integer && step.is_integer) {
    return integer_range(start.integer, stop.integer, step.integer, options.dtype.value_or(DType::int32),
                         options.device);
  }
  return real_range(start.real, stop.real, step.real, options.dtype.value_or(DType::float32), options.device);
}

Tensor arange(Number start, Number stop, const TensorOptions& options) {
  return arange(start, stop, 1, options);
}

Tensor arange(Number stop, const TensorOptions& options) { return arange(0, stop, 1, options); }

}  // namespace reel
