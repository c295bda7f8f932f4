#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include <reel/detail/sizes.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>
#include <reel/storage.hpp>

#include "handles.hpp"

namespace reel::capi {
namespace {

/// In the order of their codes, which start at 1.
constexpr std::array coded_dtypes{DType::boolean,   DType::uint8,     DType::int32,   DType::int64,
                                  DType::float16,   DType::bfloat16,  DType::float32, DType::float64,
                                  DType::complex64, DType::complex128};

detail::Node* node_of(const reel_tensor* handle) {
  return reinterpret_cast<detail::Node*>(const_cast<reel_tensor*>(handle));
}

/// Refuses a buffer that does not have the size of a tensor's elements, and gives their number.
std::size_t check_buffer(const Call& call, const TensorSpec& spec, const void* data, std::size_t bytes) {
  const std::int64_t count = detail::check_size(call.name(), spec.shape);
  const std::int64_t needed = count * static_cast<std::int64_t>(size_of(spec.dtype));
  if (std::cmp_not_equal(bytes, needed))
    call.fail(spec.dtype, " ", spec.shape, " takes ", needed, " bytes, not ", bytes);
  call.bytes(data, bytes, "data");
  return static_cast<std::size_t>(count);
}

/// Makes a tensor from the caller's elements, once they are checked.
template <class Make>
reel_status from_buffer(std::string_view name, reel_dtype dtype, const std::int64_t* shape, std::size_t rank,
                        const void* data, std::size_t bytes, reel_tensor** result, const Make& make) {
  return guarded(name, [&](const Call& call) {
    reel_tensor*& place = call.required(result, "tensor");
    const TensorSpec spec{dims_of(call, shape, rank, "shape"), dtype_named(call, dtype)};
    place = handle_of(make(call, spec, check_buffer(call, spec, data, bytes)));
  });
}

/// Makes a tensor from another.
template <class Op>
reel_status derive(std::string_view name, const reel_tensor* tensor, reel_tensor** result, const Op& op) {
  return guarded(name, [&](const Call& call) {
    reel_tensor*& place = call.required(result, "result");
    place = handle_of(op(call, tensor_of(call, tensor)));
  });
}

}  // namespace

Tensor tensor_of(const Call& call, const reel_tensor* handle, std::string_view what) {
  detail::Node& node = call.required(node_of(handle), what);
  node.references.fetch_add(1, std::memory_order_relaxed);
  return detail::TensorAccess::adopt(&node);
}

reel_tensor* handle_of(Tensor tensor) noexcept {
  return reinterpret_cast<reel_tensor*>(detail::TensorAccess::release(std::move(tensor)));
}

DType dtype_named(const Call& call, reel_dtype code) {
  if (code < 1 || code > std::ssize(coded_dtypes)) call.fail(code, " is no reel_dtype");
  return coded_dtypes.at(static_cast<std::size_t>(code - 1));
}

reel_dtype code_of(DType dtype) noexcept {
  return static_cast<reel_dtype>(std::ranges::find(coded_dtypes, dtype) - coded_dtypes.begin() + 1);
}

Dims dims_of(const Call& call, const std::int64_t* values, std::size_t count, std::string_view what) {
  if (count > max_rank) call.fail("the rank is ", count, "; expected at most ", max_rank);
  return call.array(values, count, what);
}

void check_aligned(const Call& call, const void* data, DType dtype) {
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(detail::part_dtype(dtype)) != 0)
    call.fail("the data is not aligned for ", dtype);
}

}  // namespace reel::capi

using namespace reel::capi;

reel_status reel_tensor_create(const reel_device* device, reel_dtype dtype, const int64_t* shape, size_t rank,
                               const void* data, size_t bytes, reel_tensor** tensor) {
  const auto copy = [&](const Call& /*call*/, const reel::TensorSpec& spec, std::size_t count) {
    // Other languages have other values for true.
    const reel::DType given = dtype == REEL_BOOL ? reel::DType::uint8 : spec.dtype;
    return reel::detail::from_host(data, count, given, spec.shape, {spec.dtype, device_of(device)});
  };
  return from_buffer(__func__, dtype, shape, rank, data, bytes, tensor, copy);
}

reel_status reel_tensor_borrow(const reel_device* device, reel_dtype dtype, const int64_t* shape, size_t rank,
                               const void* data, size_t bytes, reel_tensor** tensor) {
  const auto borrow = [&](const Call& call, const reel::TensorSpec& spec, std::size_t count) {
    check_aligned(call, data, spec.dtype);
    return reel::detail::borrow(data, count, spec.dtype, spec.shape, device_of(device), {});
  };
  return from_buffer(__func__, dtype, shape, rank, data, bytes, tensor, borrow);
}

void reel_tensor_release(reel_tensor* tensor) { reel::detail::TensorAccess::adopt(node_of(tensor)); }

reel_status reel_tensor_dtype(const reel_tensor* tensor, reel_dtype* dtype) {
  return guarded(__func__, [&](const Call& call) {
    call.required(dtype, "dtype") = code_of(tensor_of(call, tensor).dtype());
  });
}

reel_status reel_tensor_shape(const reel_tensor* tensor, const int64_t** shape, size_t* rank) {
  return guarded(__func__, [&](const Call& call) {
    const reel::Shape& sizes = call.required(node_of(tensor), "tensor").layout.shape;
    const int64_t*& first = call.required(shape, "shape");
    call.required(rank, "rank") = static_cast<std::size_t>(sizes.size());
    first = sizes.begin();
  });
}

reel_status reel_tensor_size(const reel_tensor* tensor, int64_t* size) {
  return guarded(__func__,
                 [&](const Call& call) { call.required(size, "size") = tensor_of(call, tensor).size(); });
}

reel_status reel_tensor_read(const reel_tensor* tensor, reel_dtype dtype, void* data, size_t bytes) {
  return guarded(__func__, [&](const Call& call) {
    const reel::Tensor x = tensor_of(call, tensor);
    const reel::DType type = dtype_named(call, dtype);
    const std::size_t count = check_buffer(call, {x.shape(), type}, data, bytes);
    check_aligned(call, data, type);
    reel::visit_any(type,
                    [&]<class T>(T /*element*/) { x.copy_to(std::span(static_cast<T*>(data), count)); });
  });
}

reel_status reel_tensor_to(const reel_tensor* tensor, const reel_device* device, reel_tensor** result) {
  return derive(__func__, tensor, result,
                [&](const Call& /*call*/, const reel::Tensor& x) { return x.to(device_of(device)); });
}

reel_status reel_tensor_cast(const reel_tensor* tensor, reel_dtype dtype, reel_tensor** result) {
  return derive(__func__, tensor, result,
                [&](const Call& call, const reel::Tensor& x) { return cast(x, dtype_named(call, dtype)); });
}

reel_status reel_tensor_reshape(const reel_tensor* tensor, const int64_t* shape, size_t rank,
                                reel_tensor** result) {
  return derive(__func__, tensor, result, [&](const Call& call, const reel::Tensor& x) {
    return reshape(x, dims_of(call, shape, rank, "shape"));
  });
}

reel_status reel_tensor_transpose(const reel_tensor* tensor, const int64_t* order, size_t rank,
                                  reel_tensor** result) {
  return derive(__func__, tensor, result, [&](const Call& call, const reel::Tensor& x) {
    return transpose(x, dims_of(call, order, rank, "order"));
  });
}
