#include "reading.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text.hpp"

namespace reel::io {
namespace {

/// What a failed download left in the place of a file that starts so, or nothing.
std::string_view placeholder_kind(std::string_view start) {
  const std::string opening = lower(start.substr(0, 32));
  if (opening.starts_with("version https://git-lfs"))
    return "a Git LFS pointer; fetch the real file with git lfs pull";
  return opening.starts_with("<!doctype") || opening.starts_with("<html") ? "a web page" : "";
}

}  // namespace

bool is_placeholder(std::string_view start) { return !placeholder_kind(start).empty(); }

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
      {0, "PK\x03\x04", "a zip archive, such as an .npz file, a spreadsheet or a pickle from torch.save"},
      {0, "\x80\x02", pickle},
      {0, "\x80\x03", pickle},
      {0, "\x80\x04", pickle},
      {0, "\x80\x05", pickle},
      {0, "\x93NUMPY", "a NumPy .npy file"},
      {0, "\x89HDF", "an HDF5 file"},
      {4, "ORTM", "a file in ONNX Runtime's own format; use the .onnx file that it was made from"},
      {0, "GGUF", "a GGUF file"},
      {0, "\x1f\x8b", "a gzip archive"},
      {0, "\xd0\xcf\x11\xe0", "an Office document, such as an .xls file"},
      {0, "\x89PNG", "a PNG image"},
      {0, "\xff\xd8\xff", "a JPEG image"},
      {0, "GIF8", "a GIF image"},
      {8, "WEBP", "a WebP image"},
      {4, "ftypheic", "a HEIC image"},
      {4, "ftypavif", "an AVIF image"},
  });
  if (start.empty()) refuse(path, "the file is empty; expected ", format);
  if (is_placeholder(start)) refuse(path, "it is not ", format, " but ", placeholder_kind(start));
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

void check_depth(const std::filesystem::path& path, std::int64_t depth, const Limits& limits) {
  if (depth > limits.max_nesting)
    refuse(path, "its JSON is nested more deeply than max_nesting, which is ", limits.max_nesting);
}

// Apart from parsing, because the parser's own hook takes quadratic time.
void check_json_tree(const std::filesystem::path& path, std::string_view json, const Limits& limits) {
  // The most that a parser's tree takes for an item of a list, and for a list, an object or a string.
  constexpr std::int64_t item_bytes = 48;
  constexpr std::int64_t block_bytes = 64;
  std::int64_t depth = 0;
  std::int64_t bytes = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (in_string) {
      i += json[i] == '\\' ? 1 : 0;
    } else if (json[i] == '}' || json[i] == ']') {
      --depth;
    } else if (json[i] == '{' || json[i] == '[') {
      check_depth(path, ++depth, limits);
      bytes += block_bytes;
    } else {
      bytes += json[i] == '"' ? block_bytes : json[i] == ',' ? item_bytes : 0;
    }
  }
  if (bytes > std::max(limits.max_header_bytes, limits.max_decompressed_bytes)) {
    refuse(path, "its JSON would take ", bytes, " bytes once parsed, and max_decompressed_bytes is ",
           limits.max_decompressed_bytes);
  }
}

void check_decompressed_size(const std::filesystem::path& path, std::uint64_t bytes, const Limits& limits) {
  if (std::cmp_greater(bytes, limits.max_decompressed_bytes)) {
    refuse(path, "it would decompress to ", std::to_string(bytes), " bytes, and max_decompressed_bytes is ",
           limits.max_decompressed_bytes);
  }
}

std::string extension_of(const std::filesystem::path& path) { return lower(utf8_of(path.extension())); }

}  // namespace reel::io
