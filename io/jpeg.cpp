#include <algorithm>
#include <array>
#include <cstdio>
#include <new>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>
#include <utility>

#include "codecs.hpp"
#include "reading.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

/// Each scan of a progressive image costs a pass over all of it, however short it is. Encoders write
/// about 10.
constexpr int most_scans = 256;

struct Errors : jpeg_error_mgr {
  std::jmp_buf target{};
};

[[noreturn]] void on_error(j_common_ptr state) { std::longjmp(static_cast<Errors*>(state->err)->target, 1); }

/// libjpeg only warns of missing or damaged data, and paints it grey. The harmless warnings are those that
/// cameras and editors cause.
void on_message(j_common_ptr state, int level) {
  constexpr std::array<int, 4> harmless{JWRN_ADOBE_XFORM, JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR,
                                        JWRN_NOT_SEQUENTIAL};
  if (level < 0 && std::ranges::count(harmless, state->err->msg_code) == 0) on_error(state);
}

/// libjpeg's state for one image, with its errors as exceptions.
template <class State>
class Jpeg {
 public:
  Jpeg(const fs::path& path, std::string_view failure) : path_(path), failure_(failure) {
    state.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy(common()); }

  template <class F>
  void run(const F& calls) {
    if (completes(errors_.target, calls)) return;
    if (errors_.msg_code == JWRN_JPEG_EOF) refuse(path_, "the file is truncated: its JPEG data breaks off");
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(common(), message.data());
    refuse(path_, failure_, message.data());
  }

  State state{};

 private:
  j_common_ptr common() noexcept { return reinterpret_cast<j_common_ptr>(&state); }

  const fs::path& path_;
  std::string_view failure_;
  Errors errors_{};
};

/// Writes into a vector that doubles. `jpeg_mem_dest` loses its buffer after an error.
struct Output : jpeg_destination_mgr {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): it misses the base's braces.
  Output() : jpeg_destination_mgr{nullptr, 0, [](j_compress_ptr state) { grow(state); }, grow, finish} {}

  static boolean grow(j_compress_ptr state) {
    Output& output = *static_cast<Output*>(state->dest);
    const std::size_t used = output.bytes.size();
    try {
      output.bytes.resize(2 * used + 4096);
    } catch (const std::bad_alloc&) {
      state->err->msg_code = JERR_OUT_OF_MEMORY;
    }
    if (output.bytes.size() == used) on_error(reinterpret_cast<j_common_ptr>(state));
    output.next_output_byte = reinterpret_cast<JOCTET*>(&output.bytes[used]);
    output.free_in_buffer = output.bytes.size() - used;
    return TRUE;
  }

  static void finish(j_compress_ptr state) {
    Output& output = *static_cast<Output*>(state->dest);
    output.bytes.resize(output.bytes.size() - output.free_in_buffer);
  }

  std::vector<std::byte> bytes;
};

int orientation_of(const jpeg_decompress_struct& state) {
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with("Exif")) return exif_orientation(data);
  }
  return 1;
}

/// Adobe's programs, and whoever marks a file as theirs, store the inks inverted.
void cmyk_to_rgb(Raster& raster, bool inverted) {
  std::vector<unsigned char>& samples = raster.samples;
  const auto light = [&](std::size_t i) { return inverted ? samples[i] : 255 - samples[i]; };
  const std::size_t pixels = samples.size() / 4;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const int white = light(4 * pixel + 3);
    for (std::size_t c = 0; c < 3; ++c)
      samples[3 * pixel + c] = static_cast<unsigned char>((light(4 * pixel + c) * white + 127) / 255);
  }
  samples.resize(3 * pixels);
  raster.channels = 3;
}

}  // namespace

Raster read_jpeg(const fs::path& path, std::string_view bytes, const ImageOptions& options) {
  Jpeg<jpeg_decompress_struct> jpeg(path,
                                    "its JPEG data is corrupt, or of a kind that libjpeg cannot read: ");
  jpeg_decompress_struct& state = jpeg.state;
  if (!std::in_range<unsigned long>(bytes.size())) refuse(path, "it is too large for libjpeg on this system");
  jpeg.run([&] {
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()),
                 static_cast<unsigned long>(bytes.size()));
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&state, TRUE);
  });
  Raster raster{.height = state.image_height,
                .width = state.image_width,
                .channels = state.num_components,
                .orientation = orientation_of(state)};
  if (state.out_color_space == JCS_UNKNOWN)
    refuse(path, "it has ", raster.channels, " channels, and is neither grey, RGB nor CMYK");
  check_size(path, raster, options.limits);
  // With Huffman codes, each block of 8 by 8 samples takes a bit or more.
  std::uint64_t blocks = 0;
  for (int c = 0; c < state.num_components; ++c)
    blocks += std::uint64_t{state.comp_info[c].width_in_blocks} * state.comp_info[c].height_in_blocks;
  if (state.arith_code == FALSE && blocks / 8 > bytes.size()) {
    refuse(path, "the file is truncated: ", bytes.size(), " bytes cannot hold an image of ", raster.height,
           " by ", raster.width);
  }

  jpeg_progress_mgr progress{};
  progress.progress_monitor = [](j_common_ptr common) {
    if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number <= most_scans) return;
    common->err->msg_code = JERR_BAD_SCAN_SCRIPT;
    common->err->msg_parm.i[0] = most_scans;
    on_error(common);
  };
  state.progress = &progress;
  // Memory is touched only as rows arrive.
  raster.samples.reserve(raster.height * raster.row_bytes());
  jpeg.run([&] {
    jpeg_start_decompress(&state);
    for (std::int64_t y = 0; y < raster.height; ++y) {
      raster.samples.resize((y + 1) * raster.row_bytes());
      JSAMPROW row = raster.row(y);
      jpeg_read_scanlines(&state, &row, 1);
    }
    jpeg_finish_decompress(&state);
  });
  if (raster.channels == 4) cmyk_to_rgb(raster, state.saw_Adobe_marker != FALSE);
  return raster;
}

std::vector<std::byte> write_jpeg(const fs::path& path, const Raster& raster, int quality) {
  Output output;
  Jpeg<jpeg_compress_struct> jpeg(path, "cannot write it: ");
  jpeg_compress_struct& state = jpeg.state;
  jpeg.run([&] {
    jpeg_create_compress(&state);
    state.dest = &output;
    state.image_height = static_cast<JDIMENSION>(raster.height);
    state.image_width = static_cast<JDIMENSION>(raster.width);
    state.input_components = raster.channels;
    state.in_color_space = raster.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, quality, TRUE);
    if (quality >= 90) state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&state, TRUE);
    for (std::int64_t y = 0; y < raster.height; ++y) {
      auto* row = const_cast<JSAMPROW>(raster.row(y));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
  return std::move(output.bytes);
}

}  // namespace reel::io
