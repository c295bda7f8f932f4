#pragma once

#include <complex>
#include <type_traits>
#include <utility>

#include <reel/tensor.hpp>
#include <reel/variable.hpp>

namespace reel {

/// An argument of an element-wise op: a Tensor, a Variable or a C++ number. A number is never allocated, and
/// takes the dtype of the tensor beside it unless it is of a higher kind: `x * 0.5` keeps a float32 `x`, and
/// makes an int32 one float32.
class Operand {
 public:
  /// A tensor. If it is moved in, the op may reuse its buffer.
  Operand(Tensor tensor) : tensor_(std::move(tensor)), dtype_(tensor_.dtype()) {}
  /// A read of a variable.
  Operand(const Variable& variable) : Operand(variable.value()) {}
  /// A number.
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T value) noexcept
      : value_(static_cast<double>(value)),
        dtype_(std::is_same_v<T, bool> ? DType::boolean
               : std::is_integral_v<T> ? DType::int32
                                       : DType::float32) {}
  /// A complex number, which makes the result complex.
  template <class T>
  Operand(std::complex<T> value) noexcept
      : value_(static_cast<double>(value.real())),
        imaginary_(static_cast<double>(value.imag())),
        dtype_(DType::complex64) {}

  /// Whether it is a C++ number.
  bool is_number() const noexcept { return !tensor_.defined(); }
  /// The number, or its real part; 0 for a tensor.
  double number() const noexcept { return value_; }
  /// The imaginary part of a complex number; else 0.
  float imaginary() const noexcept { return static_cast<float>(imaginary_); }
  /// Both parts of the number, unrounded.
  std::complex<double> complex_number() const noexcept { return {value_, imaginary_}; }
  /// The tensor; undefined for a number.
  Tensor& tensor() noexcept { return tensor_; }
  /// The same, to be read.
  const Tensor& tensor() const noexcept { return tensor_; }
  /// The tensor's dtype, or the narrowest that suits the number's type: bool, int32, float32 or complex64.
  DType dtype() const noexcept { return dtype_; }

 private:
  Tensor tensor_;
  double value_ = 0;
  double imaginary_ = 0;
  DType dtype_;
};

}  // namespace reel
