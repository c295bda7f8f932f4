#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#endif

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

/// Passes tensors to and from xtensor. Only this header needs it.
namespace reel {

/// A read-only xtensor expression over the elements of `x`, which it keeps alive. `T` must match the dtype. A
/// dense tensor in host memory is not copied.
template <Element T>
auto to_xtensor(const Tensor& x) {
  const Tensor constant = stop_gradient(x);
  auto held = std::make_shared<const Tensor>(
      contiguous(storage::backend(x).info().host_memory ? constant : constant.to(cpu())));
  const T* first = held->data<T>();
  return xt::adapt_smart_ptr(std::move(first), std::vector<std::size_t>(x.shape().begin(), x.shape().end()),
                             std::move(held));
}

/// The values of any xtensor expression, as a tensor. An `xt::xarray` that is moved in gives up its memory,
/// and is not copied unless `options` asks for another dtype or for a device without host memory.
template <class E>
  requires xt::is_xexpression<std::remove_cvref_t<E>>::value
Tensor from_xtensor(E&& expression, const TensorOptions& options = {}) {
  using T = typename std::remove_cvref_t<E>::value_type;
  auto array = std::make_shared<const xt::xarray<T, xt::layout_type::row_major>>(std::forward<E>(expression));
  const Device device = detail::device_or_default(options.device);
  if (options.dtype.value_or(dtype_of<T>) != dtype_of<T> || !device.backend().info().host_memory) {
    return from_values(*array, array->shape(), {options.dtype, device});
  }
  return borrow(*array, array->shape(), {device, array});
}

/// An xtensor container or strided view as a tensor, without a copy, on the terms of `borrow`.
template <class E>
  requires xt::has_data_interface<E>::value
Tensor borrow_xtensor(const E& container, BorrowOptions options = {}) {
  return storage::wrap(detail::host_device(options.device).backend(),
                       container.data() + container.data_offset(),
                       {container.shape(), dtype_of<typename E::value_type>}, container.strides(),
                       std::move(options.keep_alive));
}

}  // namespace reel
