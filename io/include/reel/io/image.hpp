#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include <reel/io/file.hpp>
#include <reel/tensor.hpp>

namespace reel::io {

/// How an image is read.
struct ImageOptions {
  /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA; 0 for the file's own.
  int channels = 0;
  /// Whether the samples become float32 from 0 to 1.
  bool as_float = false;
  /// Whether the image is turned as its EXIF orientation says.
  bool upright = true;
  /// Where the tensor goes. By default the thread's default device.
  Device device{};
  /// How much the file may ask for.
  Limits limits{};
};

/// How an image is written.
struct EncodeOptions {
  /// For JPEG, from 1 to 100. From 90 up, colour has the full resolution.
  int quality = 90;
};

/// The PNG or JPEG image in a file, whatever it is called, as `[height, width, channels]`. The samples are
/// uint8, or int32 up to 65,535 for a 16-bit PNG. Palettes and CMYK become RGB, or RGBA with transparency.
REEL_API Tensor load_image(const std::filesystem::path& path, const ImageOptions& options = {});
/// The same, from a file's bytes.
REEL_API Tensor decode_image(std::span<const std::byte> bytes, const ImageOptions& options = {});

/// Writes `[height, width]` or `[height, width, channels]`, atomically, as the extension says: `.png`, `.jpg`
/// or `.jpeg`. The samples are uint8, bool, or floats from 0 to 1, which are clipped. PNG takes 1 to 4
/// channels, and writes int32 with 16 bits. JPEG takes 1 or 3 channels.
REEL_API void save_image(const std::filesystem::path& path, const Tensor& image,
                         const EncodeOptions& options = {});
/// The bytes of the PNG file that `save_image` would write.
REEL_API std::vector<std::byte> encode_png(const Tensor& image);
/// The bytes of the JPEG file that `save_image` would write.
REEL_API std::vector<std::byte> encode_jpeg(const Tensor& image, const EncodeOptions& options = {});

}  // namespace reel::io
