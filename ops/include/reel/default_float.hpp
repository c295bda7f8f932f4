#pragma once

#include <type_traits>

#include <reel/dtype.hpp>

namespace reel {

/// The float type of this thread's new tensors and parameters: the innermost `FloatScope`'s, else float32.
REEL_API DType default_float() noexcept;

/// Sets this thread's default float type while it lives. It is also what integers become in `sqrt(n)` or
/// `n * 0.5`. With float64, the complex numbers and FFTs of float64 tensors are complex128.
class REEL_API FloatScope {
 public:
  /// `dtype` is float32 or float64.
  [[nodiscard]] explicit FloatScope(DType dtype);
  FloatScope(const FloatScope&) = delete;
  FloatScope& operator=(const FloatScope&) = delete;
  ~FloatScope();

 private:
  DType previous_;
};

namespace detail {

/// For options, which may be constants.
constexpr DType initial_float() noexcept {
  return std::is_constant_evaluated() ? DType::float32 : default_float();
}

}  // namespace detail
}  // namespace reel
