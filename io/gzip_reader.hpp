#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "system.hpp"

struct z_stream_s;

namespace reel::io {

/// A file's bytes in order, decompressed if it is gzipped.
class GzipReader {
 public:
  explicit GzipReader(const InputFile& file);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader();

  /// No more than this can come out of the file.
  std::uint64_t most_bytes() const noexcept;
  /// Reads `bytes`, or fewer at the end of the data, and says how many. A gzip stream that is corrupt or cut
  /// short throws.
  std::size_t read(void* to, std::size_t bytes);

 private:
  const InputFile& file_;
  std::uint64_t offset_ = 0;
  std::unique_ptr<z_stream_s> stream_;  // Null for a plain file.
  std::vector<unsigned char> input_;
  bool between_members_ = false;
};

}  // namespace reel::io
