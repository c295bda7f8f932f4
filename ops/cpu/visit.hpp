#pragma once

#include <cstdint>

#include <reel/detail/message.hpp>
#include <reel/dtype.hpp>

// From a tensor's dtype to the instance of a kernel that computes in it.
namespace reel::cpu_backend {

/// Calls `f(T{})` with the one of `Types` that is the element type of `dtype`. Any other dtype throws, so
/// that a kernel that is registered for more than it handles never takes one type's bytes for another's.
template <class... Types, class F>
void visit_one_of(DType dtype, const F& f) {
  static constexpr DTypeSet handled{dtype_of<Types>...};
  if (!handled.contains(dtype))
    detail::fail<DeviceError>("cpu", "a kernel was given ", dtype, ", but has loops only for ", handled);
  const auto call_if_chosen = [&]<class T>(T zero) {
    if (dtype == dtype_of<T>) f(zero);
  };
  (call_if_chosen(Types{}), ...);
}

template <class F>
void visit_float(DType dtype, const F& f) {
  visit_one_of<float, double>(dtype, f);
}

template <class F>
void visit_number(DType dtype, const F& f) {
  visit_one_of<float, double, std::int32_t, std::int64_t>(dtype, f);
}

template <class F>
void visit_index(DType dtype, const F& f) {
  visit_one_of<std::int32_t, std::int64_t>(dtype, f);
}

}  // namespace reel::cpu_backend
