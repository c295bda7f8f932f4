#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <reel/tensor.hpp>

#include "dispatch.hpp"
#include "walk.hpp"

// The types of the members of the structs that spirv/interface.py generates: one for each way in which a
// shader can declare something. None has a default, and none converts from another kind of value, so a
// launcher that forgets a member or mistakes its type does not compile.
namespace reel::vk {

/// The include file that a shader ends in, where `Launch` has to fill in its declarations.
enum class Ending : std::uint8_t { none, store, fold };

/// A shader that takes these structs: its own, and those of the include files that it ends in.
template <Ending ending, class... Arguments>
struct Module : Shader {};

namespace argument {

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

/// The tensor is not copied, and has to live until the `Launch` is made.
template <std::size_t binding>
struct BoundTensor {
  static_assert(binding < fault_binding);
  template <std::same_as<Tensor> T>
  BoundTensor(const T& given) : tensor(given) {}
  const Tensor& tensor;
};

/// `INPUT` and its kin: any view, or an undefined tensor.
template <std::size_t binding>
struct Input : BoundTensor<binding> {
  using BoundTensor<binding>::BoundTensor;
};

/// `OUTPUT` and its kin. The shader must not write one that is undefined or empty.
template <std::size_t binding>
struct Output : BoundTensor<binding> {
  using BoundTensor<binding>::BoundTensor;
};

/// `INDEX_INPUT`: dense int32 or int64 indices. One that is out of range is thrown at the next read.
template <std::size_t binding>
struct Indices : BoundTensor<binding> {
  using BoundTensor<binding>::BoundTensor;
};

/// `uint_parameter()`: any 32 bits, or a signed integer, which has to fit an int32.
struct Uint {
  template <std::signed_integral I>
  Uint(I given) : value(given) {}
  template <std::same_as<std::uint32_t> I>
  Uint(I bits) : value(static_cast<std::int32_t>(bits)) {}
  std::int64_t value = 0;
};

/// `bool_parameter()`.
struct Bool {
  template <std::same_as<bool> B>
  Bool(B given) : value(given) {}
  bool value = false;
};

/// `float_parameter()`.
struct Float {
  template <std::floating_point F>
  Float(F given) : value(static_cast<float>(given)) {}
  float value = 0;
};

/// `divisor_parameter()`: a size that the shader divides by, with a multiplication. 0 counts as 1.
struct Divisor {
  template <std::signed_integral I>
  Divisor(I given) : value(given) {}
  std::int64_t value = 0;
};

/// A parameter for each axis. The shader knows from a constant how many there are.
template <class Parameter>
struct PerAxis {
  PerAxis(const Dims& given) : values(given) {}
  Dims values;
};

/// `extent_parameter()` and `padding_parameter()`; `strided_parameter()` has no axes without strides.
using Extent = PerAxis<Divisor>;
using Padding = PerAxis<Uint>;
using Strided = PerAxis<Divisor>;

/// `list_parameter()`: how many numbers there are, and then each.
struct List {
  List(const Dims& given) : values(given) {}
  Dims values;
};

/// Specialization constants. Each combination of values is a pipeline to compile.
template <std::size_t id>
struct BoolConstant : Bool {
  using Bool::Bool;
};

template <std::size_t id>
struct UintConstant {
  template <class T>
    requires Integer<T> || std::is_enum_v<T>
  UintConstant(T given) : value(static_cast<std::uint32_t>(given)) {}
  std::uint32_t value = 0;
};

/// `WALK`, whose rank is the constant `id`. It has to live until the `Launch` is made.
template <std::size_t operands, std::size_t id>
struct Walk {
  Walk(const vk::Walk<operands>& given) : walk(given) {}
  const AnyWalk& walk;
};

}  // namespace argument
}  // namespace reel::vk
