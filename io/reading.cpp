#include "reading.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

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
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kinds{{
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file with git lfs pull"},
      {"PK\x03\x04", "a zip archive, such as an .npz file or a pickle from torch.save"},
      {"\x80\x02", "a Python pickle, such as torch.save writes"},
      {"\x80\x04", "a Python pickle"},
      {"\x93NUMPY", "a NumPy .npy file"},
      {"\x89PNG", "a PNG image"},
      {"\xff\xd8\xff", "a JPEG image"},
      {"<!DOCTYPE", "a web page"},
      {"<html", "a web page"},
  }};
  if (file.size() == 0) refuse(file.path(), "the file is empty; expected ", format);
  std::string start(std::min<std::size_t>(file.size(), 32), '\0');
  file.read(0, start.data(), start.size());
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic)) refuse(file.path(), "it is not ", format, " but ", kind);
  }
  refuse(file.path(), "it is not ", format);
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
