#include <reel/ops/scan.hpp>

#include <reel/kernels/scan.hpp>

#include "check.hpp"
#include "to_number.hpp"

namespace reel {
namespace {

kernels::Scan scan_of(std::string_view op, const Tensor& x, int axis, const ScanOptions& options) {
  return {resolve_axis(axis, x.shape(), op), options.exclusive, options.reverse};
}

}  // namespace

TensorSpec kernels::Scan::infer(Inputs inputs) const {
  const Tensor& x = inputs[inputs.has(0) ? 0 : 1];
  if (axis != resolve_axis(axis, x.shape(), name)) detail::fail(name, "axis ", axis, " is negative");
  detail::check_dtype(name, "the input", x, dtypes::wide_numbers);
  if (inputs.has(1)) {
    detail::check_dtype(name, "b", inputs[1], {x.dtype()});
    detail::check_shape(name, "b", inputs[1], x.shape());
  }
  return {x.shape(), x.dtype()};
}

Tensor cumsum(const Tensor& x, int axis, const ScanOptions& options) {
  return run(scan_of("cumsum", x, axis, options), Tensor(), detail::to_number("cumsum", x));
}

Tensor cumprod(const Tensor& x, int axis, const ScanOptions& options) {
  return run(scan_of("cumprod", x, axis, options), detail::to_number("cumprod", x), Tensor());
}

}  // namespace reel
