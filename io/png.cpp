#include <png.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <new>

#include "codecs.hpp"
#include "reading.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

/// libpng's state for one image, with its errors as exceptions and its warnings silenced.
class Png {
 public:
  enum class Mode : std::uint8_t { read, write };

  Png(const fs::path& path, Mode mode) : path_(path), mode_(mode) {
    const auto create = mode == Mode::read ? png_create_read_struct : png_create_write_struct;
    state = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(state);
    if (info == nullptr) {
      destroy();
      refuse(path, "libpng cannot start");
    }
    // `Limits` decides instead.
    png_set_user_limits(state, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { destroy(); }

  template <class F>
  void run(const F& calls) {
    if (completes(png_jmpbuf(state), calls)) return;
    if (truncated) refuse(path_, "the file is truncated: its PNG data breaks off");
    refuse(path_, mode_ == Mode::read ? "its PNG data is corrupt: " : "cannot write it: ", message_.data());
  }

  png_structp state = nullptr;
  png_infop info = nullptr;
  std::string_view unread;
  bool truncated = false;

 private:
  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    auto& kept = static_cast<Png*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  void destroy() noexcept {
    mode_ == Mode::read ? png_destroy_read_struct(&state, &info, nullptr)
                        : png_destroy_write_struct(&state, &info);
  }

  const fs::path& path_;
  Mode mode_;
  std::array<char, 256> message_{};
};

void take_bytes(png_structp state, png_bytep to, std::size_t count) {
  Png& png = *static_cast<Png*>(png_get_io_ptr(state));
  png.truncated = count > png.unread.size();
  // libpng would allocate whatever length a chunk's header gives.
  if (!png.truncated && (png_get_io_state(state) & PNG_IO_CHUNK_HDR) != 0)
    png.truncated = png_get_uint_32(reinterpret_cast<png_const_bytep>(png.unread.data())) > png.unread.size();
  if (png.truncated) png_error(state, "truncated");
  png.unread.remove_prefix(png.unread.copy(reinterpret_cast<char*>(to), count));
}

void append_bytes(png_structp state, png_bytep from, std::size_t count) {
  auto& bytes = *static_cast<std::vector<std::byte>*>(png_get_io_ptr(state));
  const auto* first = reinterpret_cast<const std::byte*>(from);
  bool appended = true;
  try {
    bytes.insert(bytes.end(), first, first + count);
  } catch (const std::bad_alloc&) {
    appended = false;
  }
  if (!appended) png_error(state, "out of memory");
}

}  // namespace

Raster read_png(const fs::path& path, std::string_view bytes, const ImageOptions& options) {
  Png png(path, Png::Mode::read);
  png.unread = bytes;
  png.run([&] {
    png_set_read_fn(png.state, &png, take_bytes);
    // Of the optional chunks only tRNS and eXIf are read: text and profiles can be compressed bombs.
    png_set_keep_unknown_chunks(png.state, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png.state, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png.state, png.info);
  });
  Raster raster{.height = png_get_image_height(png.state, png.info),
                .width = png_get_image_width(png.state, png.info),
                .channels = 1};
  check_size(path, raster, options.limits);
  if (png_get_rowbytes(png.state, png.info) > bytes.size() * best_deflate_ratio / raster.height) {
    refuse(path, "the file is truncated: ", bytes.size(), " bytes cannot hold an image of ", raster.height,
           " by ", raster.width);
  }

  int passes = 1;
  png.run([&] {
    // A colour that is marked as transparent is no channel of the file's own, so it takes asking.
    const bool wants_alpha = options.channels == 2 || options.channels == 4;
    if (wants_alpha || png_get_color_type(png.state, png.info) == PNG_COLOR_TYPE_PALETTE) {
      png_set_expand(png.state);
    } else if (png_get_bit_depth(png.state, png.info) < 8) {
      png_set_expand_gray_1_2_4_to_8(png.state);
    }
    passes = png_set_interlace_handling(png.state);
    png_read_update_info(png.state, png.info);
  });
  raster.channels = png_get_channels(png.state, png.info);
  raster.sample_bytes = png_get_bit_depth(png.state, png.info) / 8;
  check_size(path, raster, options.limits);

  // Memory is touched only as rows arrive.
  raster.samples.reserve(raster.height * raster.row_bytes());
  png.run([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t y = 0; y < raster.height; ++y) {
        if (pass == 0) raster.samples.resize((y + 1) * raster.row_bytes());
        png_read_row(png.state, raster.row(y), nullptr);
      }
    }
    png_read_end(png.state, png.info);
  });
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png.state, png.info, &size, &exif) != 0)
    raster.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
  return raster;
}

std::vector<std::byte> write_png(const fs::path& path, const Raster& raster) {
  constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGB_ALPHA};
  std::vector<std::byte> bytes;
  Png png(path, Png::Mode::write);
  png.run([&] {
    png_set_write_fn(png.state, &bytes, append_bytes, [](png_structp) {});
    png_set_IHDR(png.state, png.info, static_cast<png_uint_32>(raster.width),
                 static_cast<png_uint_32>(raster.height), 8 * raster.sample_bytes,
                 colour_types[raster.channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png.state, png.info);
    for (std::int64_t y = 0; y < raster.height; ++y) png_write_row(png.state, raster.row(y));
    png_write_end(png.state, nullptr);
  });
  return bytes;
}

}  // namespace reel::io
