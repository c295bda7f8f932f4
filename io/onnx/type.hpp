#pragma once

#include <cstdint>
#include <optional>

#include <reel/tensor.hpp>

#include "../stored_type.hpp"

// ONNX has more types than Reel computes in. A value is held in a dtype that has room for it, beside its
// type.
namespace reel::io::onnx {

/// By ONNX's numbers.
enum class Type : std::uint8_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
  uint4 = 21,
  int4 = 22,
};

struct TypeInfo {
  Type type{};
  /// What it is computed in.
  DType held{};
  /// Its `dtype` is what the model's caller sees.
  StoredType stored;
  int bits = 0;
  bool is_unsigned = false;

  /// The range of an integer type of up to 32 bits.
  std::int64_t lowest() const { return is_unsigned ? 0 : -count() / 2; }
  std::int64_t count() const { return std::int64_t{1} << static_cast<unsigned>(bits); }
  /// The size in a file of so many elements.
  std::uint64_t bytes(std::int64_t elements) const {
    return (static_cast<std::uint64_t>(elements) * bits + 7) / 8;
  }
};

const TypeInfo& info_of(Type type);
/// Null for a type that Reel lacks.
const TypeInfo* find_type(std::int64_t number);
/// Throws `Unsupported` for such a type.
Type supported_type(std::int64_t number);
/// The type whose elements are those of `dtype`.
Type type_of(DType dtype);

/// The result of arithmetic as `type` would have it: in the dtype that holds it, and wrapped if it is narrow.
Tensor conformed(Tensor x, Type type);
/// The same after a conversion, which also rounds to the precision of a 16-bit float.
Tensor converted(Tensor x, Type type);

}  // namespace reel::io::onnx
