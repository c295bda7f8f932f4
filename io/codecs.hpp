#pragma once

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include <reel/io/image.hpp>

// What image.cpp asks of libpng and libjpeg.
namespace reel::io {

inline constexpr std::string_view png_magic = "\x89PNG";
inline constexpr std::string_view jpeg_magic = "\xff\xd8\xff";

/// An image as a file stores it: rows without gaps, and 16-bit samples with the high byte first.
struct Raster {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 0;
  int sample_bytes = 1;
  /// From EXIF: 1 to 8.
  int orientation = 1;
  std::vector<unsigned char> samples{};

  std::size_t row_bytes() const noexcept { return static_cast<std::size_t>(width * channels * sample_bytes); }
  unsigned char* row(std::int64_t y) noexcept { return &samples[static_cast<std::size_t>(y) * row_bytes()]; }
  const unsigned char* row(std::int64_t y) const noexcept {
    return &samples[static_cast<std::size_t>(y) * row_bytes()];
  }
};

/// Refuses a raster, of which only the sizes are known yet, that is beyond the limits.
void check_size(const std::filesystem::path& path, const Raster& raster, const Limits& limits);

Raster read_png(const std::filesystem::path& path, std::string_view bytes, const ImageOptions& options);
Raster read_jpeg(const std::filesystem::path& path, std::string_view bytes, const ImageOptions& options);
std::vector<std::byte> write_png(const std::filesystem::path& path, const Raster& raster);
std::vector<std::byte> write_jpeg(const std::filesystem::path& path, const Raster& raster, int quality);

/// The orientation in EXIF data, which is a TIFF structure. It is 1, upright, if that has none or is damaged:
/// the picture itself is still good.
int exif_orientation(std::string_view tiff);

/// Runs calls into a C library that reports an error by a jump to `target`, and says whether none did. The
/// jump skips destructors, so `calls` must own nothing.
template <class F>
[[gnu::noinline]] bool completes(std::jmp_buf& target, const F& calls) {
  if (setjmp(target) != 0) return false;
  calls();
  return true;
}

}  // namespace reel::io
