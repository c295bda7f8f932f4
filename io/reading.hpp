#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/io/file.hpp>
#include <reel/tensor.hpp>

#include "system.hpp"

// What the readers of all formats share.
namespace reel::io {

/// Throws a `FileError` whose cause is the pieces.
template <class... Pieces>
[[noreturn]] void refuse(const std::filesystem::path& path, const Pieces&... pieces) {
  throw FileError(path, detail::join({detail::Piece(pieces)...}));
}

/// Refuses a file that is not `format`, and says what it is instead if its first bytes tell.
[[noreturn]] void refuse_format(const InputFile& file, std::string_view format);

/// The integer types that files have and Reel lacks.
enum class Narrow : std::uint8_t { no, int8, int16, uint16, uint32 };

/// The type of a file's elements.
struct StoredType {
  /// What they become.
  DType dtype = DType::float32;
  Narrow narrow = Narrow::no;

  std::size_t bytes() const noexcept;
};

/// The bytes that a tensor of `shape` takes in a file. An absurd shape is refused as the fault of `what`.
std::uint64_t stored_bytes(const std::filesystem::path& path, std::string_view what, const Shape& shape,
                           const StoredType& type);

/// Turns stored elements, which fill the start of the new host tensor `tensor`, into its own: widened, in
/// this machine's byte order, and with bools as 0 or 1.
void decode_in_place(const Tensor& tensor, const StoredType& type, bool big_endian);

}  // namespace reel::io
