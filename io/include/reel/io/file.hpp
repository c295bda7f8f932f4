#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include <reel/device.hpp>
#include <reel/error.hpp>

namespace reel::io {

/// A file that cannot be read or written, or is not what it should be. The message is "path: cause", in
/// UTF-8.
class REEL_THROWN FileError : public Error {
 public:
  /// `cause` says what is wrong with the file.
  FileError(const std::filesystem::path& path, const std::string& cause)
      : Error(reinterpret_cast<const char*>(path.u8string().c_str()) + (": " + cause)) {}
};

/// How much a file may ask for. One that asks for more is refused before the memory is taken.
struct Limits {
  /// The text that describes tensors or a model, or the directory of an archive.
  std::int64_t max_header_bytes = std::int64_t{100} << 20U;
  /// The depth of brackets in such text, and of the messages and function calls of an ONNX model.
  int max_nesting = 128;
  /// All that comes out of one file's compressed data. It also bounds the parsed form of a model's JSON,
  /// unless `max_header_bytes` is more.
  std::int64_t max_decompressed_bytes = std::int64_t{8} << 30U;
  /// An image's height times its width.
  std::int64_t max_pixels = std::int64_t{1} << 28U;
  /// The nodes of an ONNX model, with those of a function counted at each of its calls.
  std::int64_t max_nodes = 1'000'000;
  /// The turns that the `Loop`s of an ONNX model take, all together, in one call of it.
  std::int64_t max_loop_turns = 10'000'000;
};

/// How files of tensors are read.
struct LoadOptions {
  /// Where the tensors go. By default the thread's default device.
  Device device{};
  /// How much the file may ask for.
  Limits limits{};
  /// Which tensors of a safetensors or .npz file are read, by name. By default all.
  std::function<bool(const std::string& name)> select{};
  /// Whether NumPy's complex128 stays that, rather than becoming float64 with a last axis of 2.
  bool complex128 = false;
};

/// Throws the `FileError` that saving to `path` would, and leaves nothing behind. Call it before long work
/// whose result goes there.
REEL_API void check_writable(const std::filesystem::path& path);

}  // namespace reel::io
