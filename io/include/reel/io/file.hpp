#pragma once

#include <filesystem>
#include <string>

#include <reel/error.hpp>

namespace reel::io {

/// A file that cannot be read or written, or is not what it should be. The message is "path: cause".
class FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : Error(path.string() + ": " + cause) {}
};

/// Throws the `FileError` that saving to `path` would, and leaves nothing behind. Call it before long work
/// whose result goes there.
void check_writable(const std::filesystem::path& path);

}  // namespace reel::io
