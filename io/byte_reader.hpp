#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "system.hpp"

struct z_stream_s;

namespace reel::io {

/// The bytes of a file that is plain or gzipped, in order and decompressed.
class ByteReader {
 public:
  explicit ByteReader(const InputFile& file);
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;
  ~ByteReader();

  bool compressed() const noexcept { return stream_ != nullptr; }
  /// No more than this can come out in all.
  std::uint64_t most_bytes() const noexcept;
  /// Reads `bytes`, or fewer at the end of the data, and says how many. Compressed data that is corrupt or
  /// cut short throws.
  std::size_t read(void* to, std::size_t bytes);

 private:
  std::size_t take(void* to, std::size_t bytes);

  const InputFile& file_;
  std::uint64_t taken_ = 0;
  std::unique_ptr<z_stream_s> stream_;
  std::vector<unsigned char> input_;
  bool at_stream_end_ = false;
};

}  // namespace reel::io
