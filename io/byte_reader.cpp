#include "byte_reader.hpp"

#include <zlib.h>

#include <algorithm>

#include "reading.hpp"

namespace reel::io {

ByteReader::ByteReader(const InputFile& file) : file_(file) {
  if (read_start(file, 2) != "\x1f\x8b") return;
  input_.resize(std::min<std::uint64_t>(file.size(), 1U << 16U));
  stream_ = std::make_unique<z_stream>();
  if (inflateInit2(stream_.get(), 16 + MAX_WBITS) != Z_OK)
    refuse(file.path(), "there is no memory to decompress it");
}

ByteReader::~ByteReader() {
  if (stream_) inflateEnd(stream_.get());
}

std::uint64_t ByteReader::most_bytes() const noexcept {
  return file_.size() * (compressed() ? best_deflate_ratio : 1);
}

std::size_t ByteReader::take(void* to, std::size_t bytes) {
  const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(bytes, file_.size() - taken_));
  file_.read(taken_, to, count);
  taken_ += count;
  return count;
}

std::size_t ByteReader::read(void* to, std::size_t bytes) {
  if (!compressed()) return take(to, bytes);

  std::size_t done = 0;
  while (done < bytes) {
    if (stream_->avail_in == 0) {
      stream_->avail_in = static_cast<uInt>(take(input_.data(), input_.size()));
      stream_->next_in = input_.data();
    }
    // Several gzip members in a row are one stream.
    if (at_stream_end_ && stream_->avail_in == 0) break;
    if (at_stream_end_) inflateReset(stream_.get());
    const auto room = static_cast<uInt>(std::min<std::size_t>(bytes - done, std::size_t{1} << 30U));
    stream_->next_out = static_cast<unsigned char*>(to) + done;
    stream_->avail_out = room;
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) refuse(file_.path(), "the file is truncated: its gzip stream breaks off");
    if (status != Z_OK && status != Z_STREAM_END)
      refuse(file_.path(),
             "its gzip stream is corrupt: ", stream_->msg != nullptr ? stream_->msg : "unknown error");
    at_stream_end_ = status == Z_STREAM_END;
    done += room - stream_->avail_out;
  }
  return done;
}

}  // namespace reel::io
