#pragma once

#include <cstdint>

// The layout of DLPack's structs, which version 1 has frozen.
namespace reel::capi::dlpack {

inline constexpr std::uint32_t major_version = 1;
inline constexpr std::int32_t cpu_device = 1;
inline constexpr std::uint64_t read_only = 1;

enum class Kind : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  real = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6
};

struct Array {
  void* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t rank;
  Kind kind;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  /// In elements. Null for row-major order.
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

}  // namespace reel::capi::dlpack

struct DLManagedTensor {
  reel::capi::dlpack::Array array;
  void* context;
  void (*deleter)(DLManagedTensor*);
};

struct DLManagedTensorVersioned {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  reel::capi::dlpack::Array array;
};
