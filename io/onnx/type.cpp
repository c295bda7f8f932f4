#include "type.hpp"

#include <algorithm>
#include <array>

#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

#include "../model/checks.hpp"

namespace reel::io::onnx {
namespace {

constexpr auto known_types = std::to_array<TypeInfo>({
    {Type::float32, DType::float32, {DType::float32}, 32},
    {Type::int64, DType::int64, {DType::int64}, 64},
    {Type::boolean, DType::boolean, {DType::boolean}, 8},
    {Type::int32, DType::int32, {DType::int32}, 32},
    {Type::float64, DType::float64, {DType::float64}, 64},
    {Type::float16, DType::float32, {DType::float16}, 16},
    {Type::bfloat16, DType::float32, {DType::bfloat16}, 16},
    {Type::uint8, DType::int32, {DType::uint8}, 8, true},
    {Type::int8, DType::int32, {DType::int32, Narrow::int8}, 8},
    {Type::uint16, DType::int32, {DType::int32, Narrow::uint16}, 16, true},
    {Type::int16, DType::int32, {DType::int32, Narrow::int16}, 16},
    {Type::uint32, DType::int64, {DType::int64, Narrow::uint32}, 32, true},
    {Type::uint64, DType::int64, {DType::int64, Narrow::uint64}, 64, true},
    {Type::uint4, DType::int32, {DType::uint8}, 4, true},
    {Type::int4, DType::int32, {DType::int32}, 4},
});

std::string unknown_type_name(std::int64_t number) {
  if (number == 8) return "string";
  if (number == 14 || number == 15) return "complex";
  if ((number >= 17 && number <= 20) || number == 24) return "float8";
  return number == 23 ? "float4" : number == 25 || number == 26 ? "int2" : std::to_string(number);
}

}  // namespace

const TypeInfo* find_type(std::int64_t number) {
  const auto* found = std::ranges::find(
      known_types, number, [](const TypeInfo& info) { return static_cast<std::int64_t>(info.type); });
  return found != known_types.end() ? found : nullptr;
}

Type supported_type(std::int64_t number) {
  if (const TypeInfo* info = find_type(number)) return info->type;
  throw Unsupported{"the type " + unknown_type_name(number)};
}

const TypeInfo& info_of(Type type) {
  const TypeInfo* info = find_type(static_cast<std::int64_t>(type));
  if (info == nullptr) reject("a value has no type");
  return *info;
}

Type type_of(DType dtype) {
  const auto* found =
      std::ranges::find(known_types, dtype, [](const TypeInfo& info) { return info.stored.dtype; });
  if (found == known_types.end()) reject("ONNX models do not take ", dtype);
  return found->type;
}

Tensor conformed(Tensor x, Type type) {
  const TypeInfo& info = info_of(type);
  x = cast(std::move(x), info.held);
  if (type == Type::uint64 && any(x < 0).item<bool>())
    reject("a uint64 value is 2^63 or more, which int64 cannot hold");
  if (!dtypes::indices.contains(info.held) || std::cmp_equal(info.bits, 8 * size_of(info.held))) return x;
  return info.is_unsigned ? std::move(x) & (info.count() - 1)
                          : ((std::move(x) - info.lowest()) & (info.count() - 1)) + info.lowest();
}

Tensor converted(Tensor x, Type type) {
  if (type == Type::float16 || type == Type::bfloat16) x = cast(std::move(x), info_of(type).stored.dtype);
  return conformed(std::move(x), type);
}

}  // namespace reel::io::onnx
