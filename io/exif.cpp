// TIFF: "II" or "MM" for the byte order, the number 42, and the offset of a directory. That is a count, then
// 12 bytes for each entry: tag, type, count and value.

#include "codecs.hpp"

namespace reel::io {

int exif_orientation(std::string_view tiff) {
  constexpr std::string_view marker("Exif\0\0", 6);
  if (tiff.starts_with(marker)) tiff.remove_prefix(marker.size());
  const bool big_endian = tiff.starts_with("MM");
  // Zero beyond the end, which no valid field is.
  const auto number = [&](std::uint64_t offset, unsigned bytes) {
    std::uint64_t value = 0;
    for (unsigned i = 0; offset + bytes <= tiff.size() && i < bytes; ++i)
      value = value << 8U | static_cast<unsigned char>(tiff[offset + (big_endian ? i : bytes - 1 - i)]);
    return value;
  };
  const std::uint64_t directory = number(4, 4);
  if ((!big_endian && !tiff.starts_with("II")) || number(2, 2) != 42 || directory < 8) return 1;

  constexpr std::uint64_t orientation_tag = 0x0112;
  constexpr std::uint64_t long_type = 4;
  const std::uint64_t end = directory + 2 + 12 * number(directory, 2);
  for (std::uint64_t entry = directory + 2; entry < end && entry < tiff.size(); entry += 12) {
    if (number(entry, 2) != orientation_tag) continue;
    const std::uint64_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace reel::io
