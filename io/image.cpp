#include <reel/io/image.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <reel/storage.hpp>

#include "codecs.hpp"
#include "formats.hpp"
#include "reading.hpp"
#include "staging.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

/// Where the pixels of the upright image lie among the stored ones.
Layout upright_layout(const Raster& raster, int orientation) {
  Layout layout{{raster.height, raster.width}, {raster.width, 1}, 0};
  const auto flip = [&](int axis) {
    layout.offset += (layout.shape[axis] - 1) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
  };
  // 2 is mirrored, 3 turned halfway and 4 upside down. 5 to 8 are the same of the transposed image.
  if (orientation > 4) layout = {{raster.width, raster.height}, {1, raster.width}, 0};
  const int kind = (orientation - 1) % 4;
  if (kind == 1 || kind == 2) flip(1);
  if (kind >= 2) flip(0);
  return layout;
}

/// Writes the pixels in the order of `layout`, with `channels` samples each.
template <class T>
void arrange(const Raster& raster, const Layout& layout, int channels, T* out) {
  const bool wide = raster.sample_bytes == 2;
  const std::uint32_t most = wide ? 0xffff : 0xff;
  const bool colour = raster.channels >= 3;
  const auto put = [&](std::uint32_t value) {
    if constexpr (std::is_same_v<T, float>) {
      *out++ = static_cast<float>(value) / static_cast<float>(most);
    } else {
      *out++ = static_cast<T>(value);
    }
  };
  for (std::int64_t y = 0; y < layout.shape[0]; ++y) {
    for (std::int64_t x = 0; x < layout.shape[1]; ++x) {
      const std::int64_t pixel = layout.offset + y * layout.strides[0] + x * layout.strides[1];
      const unsigned char* in = &raster.samples[pixel * raster.channels * raster.sample_bytes];
      const auto sample = [&](int c) -> std::uint32_t {
        return wide ? in[2 * c] << 8U | in[2 * c + 1] : in[c];
      };
      if (channels >= 3) {
        for (int c = 0; c < 3; ++c) put(sample(colour ? c : 0));
      } else {
        // The luma of ITU-R BT.601, in 16-bit fixed point.
        put(colour ? (19595 * sample(0) + 38470 * sample(1) + 7471 * sample(2) + 0x8000) >> 16U : sample(0));
      }
      if (channels % 2 == 0) put(raster.channels % 2 == 0 ? sample(raster.channels - 1) : most);
    }
  }
}

Tensor decode(const fs::path& path, std::string_view bytes, const ImageOptions& options) {
  if (options.channels < 0 || options.channels > 4)
    detail::fail("load_image", "channels is ", options.channels, "; expected 0 to 4");
  const Raster raster =
      bytes.starts_with(png_magic) ? read_png(path, bytes, options) : read_jpeg(path, bytes, options);
  const int orientation = options.upright ? raster.orientation : 1;
  const Layout layout = upright_layout(raster, orientation);
  const int channels = options.channels != 0 ? options.channels : raster.channels;
  const DType stored = raster.sample_bytes == 2 ? DType::int32 : DType::uint8;

  const Destination destination(options.device);
  const Tensor image =
      destination.allocate(layout.shape.concat({channels}), options.as_float ? DType::float32 : stored);
  if (options.as_float) {
    arrange(raster, layout, channels, storage::address<float>(image));
  } else if (stored == DType::int32) {
    arrange(raster, layout, channels, storage::address<std::int32_t>(image));
  } else if (orientation != 1 || channels != raster.channels) {
    arrange(raster, layout, channels, storage::address<std::uint8_t>(image));
  } else {
    std::ranges::copy(raster.samples, storage::address<std::uint8_t>(image));
  }
  return image.to(destination.device);
}

void check_format(const fs::path& path, std::string_view start) {
  if (!is_image(start)) refuse_format(path, start, "a PNG or JPEG image");
}

Raster to_raster(std::string_view op, const Tensor& image) {
  const Shape& shape = image.shape();
  if (image.size() == 0 || (shape.size() != 2 && (shape.size() != 3 || shape[2] > 4)) ||
      std::max(shape[0], shape[1]) > std::numeric_limits<std::int32_t>::max()) {
    detail::fail(op, "the image has shape ", shape, "; expected [height, width] or [height, width, 1 to 4]");
  }
  Raster raster{
      .height = shape[0], .width = shape[1], .channels = shape.size() == 2 ? 1 : static_cast<int>(shape[2])};
  constexpr DTypeSet from_0_to_1 = dtypes::floats | DTypeSet{DType::float16, DType::bfloat16, DType::boolean};
  if (image.dtype() == DType::uint8) {
    raster.samples = image.to_vector<std::uint8_t>();
  } else if (image.dtype() == DType::int32) {
    raster.sample_bytes = 2;
    raster.samples.reserve(2 * image.size());
    for (const std::int32_t value : image.to_vector<std::int32_t>()) {
      if (value < 0 || value > 0xffff)
        detail::fail(op, "an int32 sample is ", value, "; expected 0 to 65535");
      raster.samples.push_back(static_cast<unsigned char>(value / 256));
      raster.samples.push_back(static_cast<unsigned char>(value % 256));
    }
  } else if (from_0_to_1.contains(image.dtype())) {
    raster.samples.reserve(image.size());
    for (const float value : image.to_vector<float>()) {
      const float clipped = value > 0 ? std::min(value, 1.F) : 0;  // NaN is black.
      raster.samples.push_back(static_cast<unsigned char>(std::lround(255 * clipped)));
    }
  } else {
    detail::fail(op, "the image is ", image.dtype(), "; expected uint8, int32, bool or a float type");
  }
  return raster;
}

std::vector<std::byte> to_jpeg(std::string_view op, const fs::path& path, const Tensor& image,
                               const EncodeOptions& options) {
  if (options.quality < 1 || options.quality > 100)
    detail::fail(op, "quality is ", options.quality, "; expected 1 to 100");
  if (image.dtype() == DType::int32)
    detail::fail(op, "the image is int32, and JPEG has 8 bits; cast it to uint8");
  const Raster raster = to_raster(op, image);
  if (raster.channels % 2 == 0)
    detail::fail(op, "the image has ", raster.channels, " channels, and JPEG has no alpha; use PNG");
  return write_jpeg(path, raster, options.quality);
}

}  // namespace

void check_size(const fs::path& path, const Raster& raster, const Limits& limits) {
  if (raster.height * raster.width > std::min(limits.max_pixels, std::int64_t{1} << 53U)) {
    refuse(path, "the image is ", raster.height, " by ", raster.width, ", and max_pixels is ",
           limits.max_pixels);
  }
  check_decompressed_size(path, raster.height * raster.row_bytes(), limits);
}

bool is_image(std::string_view start) {
  return start.starts_with(png_magic) || start.starts_with(jpeg_magic);
}

Contents read_image(const InputFile& file, const LoadOptions& options) {
  const Tensor image =
      decode(file.path(), read_all(file), {.device = options.device, .limits = options.limits});
  return {{{"", image}}, {{"", image.dtype() == DType::uint8 ? "uint8" : "uint16"}}};
}

Tensor load_image(const fs::path& path, const ImageOptions& options) {
  const InputFile file(path);
  check_format(path, read_start(file, 64));
  return decode(path, read_all(file), options);
}

Tensor decode_image(std::span<const std::byte> bytes, const ImageOptions& options) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  check_format("decode_image", text);
  return decode("decode_image", text, options);
}

void save_image(const fs::path& path, const Tensor& image, const EncodeOptions& options) {
  const std::string extension = extension_of(path);
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg")
    refuse(path, "the extension names no image format that Reel writes; use .png or .jpg");
  const std::vector<std::byte> bytes = extension == ".png" ? write_png(path, to_raster("save_image", image))
                                                           : to_jpeg("save_image", path, image, options);
  replace_file(path, bytes);
}

std::vector<std::byte> encode_png(const Tensor& image) {
  return write_png("encode_png", to_raster("encode_png", image));
}

std::vector<std::byte> encode_jpeg(const Tensor& image, const EncodeOptions& options) {
  return to_jpeg("encode_jpeg", "encode_jpeg", image, options);
}

}  // namespace reel::io
