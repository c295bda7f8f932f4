#include <reel/ops/create.hpp>

#include <utility>

#include <reel/backend.hpp>
#include <reel/default_float.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/kernels/create.hpp>

#include "check.hpp"

namespace reel {
namespace detail {
namespace {

void check_count(std::string_view op, std::size_t count, const Shape& shape) {
  if (std::cmp_not_equal(count, shape.product())) fail(op, count, " values do not fill shape ", shape);
}

}  // namespace

Tensor from_host(const void* data, std::size_t count, DType dtype, const Shape& shape,
                 const TensorOptions& options) {
  constexpr std::string_view op = "tensor";
  check_count(op, count, shape);
  const Device device = device_or_default(options.device);
  Backend& backend = device.backend();
  Tensor result = storage::allocate(backend, {shape, options.dtype.value_or(dtype)}, op);
  if (result.size() == 0) return result;
  if (result.dtype() == dtype) {
    backend.upload(data, result);
  } else {
    const Scratch<std::byte> converted(backend.pool(), byte_size(result));
    convert(dtype, data, result.dtype(), converted.data(), result.size());
    backend.upload(converted.data(), result);
  }
  return result;
}

Tensor borrow(const void* data, std::size_t count, DType dtype, const Shape& shape, const Device& device,
              std::shared_ptr<const void> keep_alive) {
  check_count("borrow", count, shape);
  return storage::wrap(host_device(device).backend(), data, {shape, dtype}, dense_strides(shape),
                       std::move(keep_alive));
}

void Literal::check_length(int axis, std::size_t length) {
  if (axis == shape_.size()) shape_.push_back(static_cast<std::int64_t>(length));
  if (std::cmp_not_equal(length, shape_[axis])) {
    fail("tensor", "the rows along axis ", axis, " have different lengths, ", shape_[axis], " and ", length);
  }
}

void Literal::append(const void* data, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes_.insert(bytes_.end(), first, first + bytes);
}

Tensor Literal::finish(DType dtype, const TensorOptions& options) const {
  return from_host(bytes_.data(), bytes_.size() / size_of(dtype), dtype, shape_, options);
}

}  // namespace detail

Tensor full(const Shape& shape, double value, const TensorOptions& options) {
  return run_on(detail::device_or_default(options.device),
                kernels::Fill{{shape, options.dtype.value_or(default_float())}, value});
}

Tensor zeros(const Shape& shape, const TensorOptions& options) { return full(shape, 0, options); }

Tensor ones(const Shape& shape, const TensorOptions& options) { return full(shape, 1, options); }

Tensor full_like(const Tensor& x, double value, const TensorOptions& options) {
  return full(x.shape(), value,
              {options.dtype.value_or(x.dtype()), options.device.defined() ? options.device : x.device()});
}

Tensor zeros_like(const Tensor& x, const TensorOptions& options) { return full_like(x, 0, options); }

Tensor ones_like(const Tensor& x, const TensorOptions& options) { return full_like(x, 1, options); }

}  // namespace reel
