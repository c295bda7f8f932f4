#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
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
/// The same, for a file that begins with `start`.
[[noreturn]] void refuse_format(const std::filesystem::path& path, std::string_view start,
                                std::string_view format);

/// The first `bytes` of the file, or all of it if it is shorter.
std::string read_start(const InputFile& file, std::uint64_t bytes);
inline std::string read_all(const InputFile& file) { return read_start(file, file.size()); }

/// Refuses a header, or a model's description, of more than `max_header_bytes`.
void check_header_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits);
/// Refuses JSON that is nested beyond `max_nesting`. Call it before parsing.
void check_nesting(const std::filesystem::path& path, std::string_view json, const Limits& limits);
/// Refuses data that would unpack to more than `max_decompressed_bytes`.
void check_decompressed_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits);

/// No byte of a deflate stream gives more bytes than this.
inline constexpr std::uint64_t best_deflate_ratio = 1032;

/// Where the tensors of a file go, and where they are put together first.
struct Destination {
  /// An undefined device stands for the thread's default.
  explicit Destination(const Device& wanted);

  /// A tensor on `host` for the reader to fill.
  Tensor allocate(const Shape& shape, DType dtype) const;
  /// A tensor on `device`, whose elements `read` writes into tensors on `host`, in order. One for a GPU comes
  /// in parts, so that the host never holds all of it.
  Tensor fill(const Shape& shape, DType dtype, const std::function<void(const Tensor& part)>& read) const;

  Device device;
  /// `device` itself, if its tensors are in host memory.
  Device host;
};

/// A dense tensor in host memory with the values of `tensor`, for a writer. No tape sees it.
Tensor on_host(const Tensor& tensor);

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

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
