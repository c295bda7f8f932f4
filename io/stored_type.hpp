#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <reel/tensor.hpp>

// From the elements of a file to those of a tensor.
namespace reel::io {

/// The types that files have and Reel lacks.
enum class Narrow : std::uint8_t {
  no,
  int8,
  int16,
  uint16,
  uint32,
  uint64,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu
};

/// The type of a file's elements.
struct StoredType {
  /// What they become.
  DType dtype = DType::float32;
  Narrow narrow = Narrow::no;

  std::size_t bytes() const noexcept;
  /// As NumPy or PyTorch has it.
  std::string_view name() const noexcept;
};

/// The bytes that a tensor of `shape` takes in a file. An absurd shape is refused as the fault of `what`.
std::uint64_t stored_bytes(const std::filesystem::path& path, std::string_view what, const Shape& shape,
                           const StoredType& type);

/// Turns stored elements, which fill the start of the new host tensor `tensor`, into its own: widened, in
/// this machine's byte order, and with bools as 0 or 1.
void decode_in_place(const Tensor& tensor, const StoredType& type, bool big_endian);

/// Refuses decoded uint64 elements that int64 cannot hold.
void check_lossless(const std::filesystem::path& path, std::string_view what, const Tensor& tensor,
                    const StoredType& type);

}  // namespace reel::io
