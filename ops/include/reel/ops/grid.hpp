#pragma once

#include <cstdint>
#include <type_traits>

#include <reel/ops/create.hpp>

/// Tensors whose elements follow from their positions.
namespace reel {
namespace detail {

/// A C++ number that remembers whether it was an integer.
struct Number {
  template <class T>
    requires std::is_arithmetic_v<T>
  Number(T value) noexcept : real(static_cast<double>(value)), is_integer(std::is_integral_v<T>) {
    if constexpr (std::is_integral_v<T>) integer = static_cast<std::int64_t>(value);
  }

  double real;
  std::int64_t integer = 0;
  bool is_integer;
};

}  // namespace detail

/// `start, start + step, ...` up to, but without, `stop`. By default int32 if all three are integers, else
/// float32. Each element is computed in 64 bits and rounded once.
Tensor arange(detail::Number start, detail::Number stop, detail::Number step,
              const TensorOptions& options = {});
/// The same, with a step of 1.
Tensor arange(detail::Number start, detail::Number stop, const TensorOptions& options = {});
/// The same, from 0.
Tensor arange(detail::Number stop, const TensorOptions& options = {});

}  // namespace reel
