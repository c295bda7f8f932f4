#include "reading.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/storage.hpp>

namespace reel::io {
namespace {

static_assert(std::endian::native == std::endian::little);

/// From the back, so that no element is overwritten before it is read.
template <class From, class To>
void widen(std::byte* data, std::size_t count) {
  while (count-- > 0) {
    From narrow{};
    std::memcpy(&narrow, data + count * sizeof(From), sizeof(From));
    const To wide = narrow;  // NOLINT(bugprone-signed-char-misuse): these are numbers.
    std::memcpy(data + count * sizeof(To), &wide, sizeof(To));
  }
}

}  // namespace

void refuse_format(const InputFile& file, std::string_view format) {
  refuse_format(file.path(), read_start(file, 64), format);
}

void refuse_format(const std::filesystem::path& path, std::string_view start, std::string_view format) {
  struct Kind {
    std::size_t offset;
    std::string_view magic;
    std::string_view name;
  };
  constexpr std::string_view pickle =
      "a Python pickle, such as torch.save writes, which could run any code; save it as safetensors";
  constexpr auto kinds = std::to_array<Kind>({
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with git lfs pull"},
      {0, "PK\x03\x04", "a zip archive, such as an .npz file, a spreadsheet or a pickle from torch.save"},
      {0, "\x80\x02", pickle},
      {0, "\x80\x03", pickle},
      {0, "\x80\x04", pickle},
      {0, "\x80\x05", pickle},
      {0, "\x93NUMPY", "a NumPy .npy file"},
      {0, "\x89HDF", "an HDF5 file"},
      {0, "GGUF", "a GGUF file"},
      {0, "\x1f\x8b", "a gzip archive"},
      {0, "\xd0\xcf\x11\xe0", "an Office document, such as an .xls file"},
      {0, "\x89PNG", "a PNG image"},
      {0, "\xff\xd8\xff", "a JPEG image"},
      {0, "GIF8", "a GIF image"},
      {8, "WEBP", "a WebP image"},
      {4, "ftypheic", "a HEIC image"},
      {4, "ftypavif", "an AVIF image"},
      {0, "<!DOCTYPE", "a web page"},
      {0, "<!doctype", "a web page"},
      {0, "<html", "a web page"},
  });
  if (start.empty()) refuse(path, "the file is empty; expected ", format);
  for (const Kind& kind : kinds) {
    if (start.size() > kind.offset && start.substr(kind.offset).starts_with(kind.magic))
      refuse(path, "it is not ", format, " but ", kind.name);
  }
  refuse(path, "it is not ", format);
}

std::string read_start(const InputFile& file, std::uint64_t bytes) {
  std::string start(static_cast<std::size_t>(std::min(file.size(), bytes)), '\0');
  file.read(0, start.data(), start.size());
  return start;
}

void check_header_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits) {
  if (std::cmp_greater(bytes, limits.max_header_bytes))
    refuse(path, "its header takes ", bytes, " bytes, and max_header_bytes is ", limits.max_header_bytes);
}

// Apart from parsing, because the parser's own hook takes quadratic time.
void check_nesting(const std::filesystem::path& path, std::string_view json, const Limits& limits) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (in_string) {
      i += json[i] == '\\' ? 1 : 0;
    } else if (json[i] == '}' || json[i] == ']') {
      --depth;
    } else if ((json[i] == '{' || json[i] == '[') && ++depth > limits.max_nesting) {
      refuse(path, "its JSON is nested more deeply than max_nesting, which is ", limits.max_nesting);
    }
  }
}

void check_decompressed_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits) {
  if (std::cmp_greater(bytes, limits.max_decompressed_bytes)) {
    refuse(path, "it would decompress to ", std::to_string(bytes), " bytes, and max_decompressed_bytes is ",
           limits.max_decompressed_bytes);
  }
}

Destination::Destination(const Device& wanted)
    : device(wanted.defined() ? wanted : default_device()),
      host(device.backend().info().host_memory ? device : cpu()) {}

Tensor Destination::allocate(const Shape& shape, DType dtype) const {
  return storage::allocate(host.backend(), {shape, dtype}, "load");
}

Tensor on_host(const Tensor& tensor) {
  return storage::backend(tensor).info().host_memory ? storage::dense(tensor)
                                                     : storage::transfer(tensor, cpu().backend());
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

std::size_t StoredType::bytes() const noexcept {
  constexpr std::array<std::size_t, 5> sizes{0, 1, 2, 2, 4};
  return narrow == Narrow::no ? size_of(dtype) : sizes[static_cast<std::size_t>(narrow)];
}

std::uint64_t stored_bytes(const std::filesystem::path& path, std::string_view what, const Shape& shape,
                           const StoredType& type) {
  std::int64_t product = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) ||
        product > std::int64_t{1} << 56U) {
      refuse(path, what, " has the impossible shape ", shape);
    }
  }
  return static_cast<std::uint64_t>(shape.product()) * type.bytes();
}

void decode_in_place(const Tensor& tensor, const StoredType& type, bool big_endian) {
  std::byte* data = storage::address(tensor);
  const auto count = static_cast<std::size_t>(tensor.size());
  const std::size_t word = type.dtype == DType::complex64 ? sizeof(float) : type.bytes();
  for (std::size_t i = 0; big_endian && word > 1 && i < count * type.bytes(); i += word)
    std::reverse(data + i, data + i + word);
  for (std::size_t i = 0; type.dtype == DType::boolean && i < count; ++i)
    data[i] = std::byte{data[i] != std::byte{0}};
  switch (type.narrow) {
    case Narrow::int8:
      return widen<std::int8_t, std::int32_t>(data, count);
    case Narrow::int16:
      return widen<std::int16_t, std::int32_t>(data, count);
    case Narrow::uint16:
      return widen<std::uint16_t, std::int32_t>(data, count);
    case Narrow::uint32:
      return widen<std::uint32_t, std::int64_t>(data, count);
    case Narrow::no:
      return;
  }
}

}  // namespace reel::io
