#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Files put together byte by byte, as other programs write them.
namespace reel::test::samples {

std::string little_endian(std::uint64_t value, int bytes);
std::string big_endian(std::uint64_t value, int bytes);
std::string text_of(const std::vector<std::byte>& bytes);

/// EXIF data with an orientation, after another entry.
std::string exif(int orientation, bool big);
/// `jpeg` with that data.
std::string with_exif(const std::string& jpeg, const std::string& data);

/// The first chunk of a PNG file.
struct PngHeader {
  std::uint32_t height = 1;
  std::uint32_t width = 1;
  int bits = 8;
  int colour_type = 0;
  bool interlaced = false;
};
std::string png_chunk(const std::string& type, const std::string& data);
/// Each of `rows` starts with its filter's byte. `before` and `after` are chunks around them.
std::string png(const PngHeader& header, const std::string& rows, const std::string& before = "",
                const std::string& after = "");

std::string safetensors(const std::string& header, const std::string& data);

/// An .npy file. `shape` is a Python tuple.
std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                bool fortran = false, int version = 1);
std::string npy_with_header(const std::string& header, const std::string& data, int version = 1);

struct ZipMember {
  std::string name;
  std::string data;
  bool deflated = false;
  /// What the directory gives as the size, if not the truth.
  std::uint64_t claimed_size = 0;
};
/// With `zip64`, all sizes and offsets are in the fields of that extension.
std::string zip(const std::vector<ZipMember>& members, bool zip64 = false);

std::string gzip(const std::string& bytes);

/// Text with a byte-order mark, unless `mark` is false.
std::string utf16(std::u16string_view text, bool big = false, bool mark = true);

}  // namespace reel::test::samples
