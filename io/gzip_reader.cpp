#include "gzip_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "reading.hpp"

namespace reel::io {

GzipReader::GzipReader(const InputFile& file) : file_(file) {
  std::array<unsigned char, 2> magic{};
  if (file.size() >= magic.size()) file.read(0, magic.data(), magic.size());
  if (magic[0] != 0x1f || magic[1] != 0x8b) return;
  input_.resize(std::size_t{1} << 16U);
  stream_ = std::make_unique<z_stream>();
  constexpr int gzip_window = 16 + MAX_WBITS;
  if (inflateInit2(stream_.get(), gzip_window) != Z_OK)
    refuse(file.path(), "there is no memory to decompress it");
}

GzipReader::~GzipReader() {
  if (stream_) inflateEnd(stream_.get());
}

std::uint64_t GzipReader::most_bytes() const noexcept {
  return stream_ ? file_.size() * best_deflate_ratio : file_.size();
}

std::size_t GzipReader::read(void* to, std::size_t bytes) {
  const auto take = [&](void* target, std::size_t wanted) {
    const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(wanted, file_.size() - offset_));
    file_.read(offset_, target, count);
    offset_ += count;
    return count;
  };
  if (!stream_) return take(to, bytes);

  std::size_t done = 0;
  while (done < bytes) {
    if (stream_->avail_in == 0) {
      stream_->avail_in = static_cast<uInt>(take(input_.data(), input_.size()));
      stream_->next_in = input_.data();
    }
    // Several gzip members in a row are one stream.
    if (between_members_ && stream_->avail_in == 0) break;
    if (between_members_) inflateReset(stream_.get());
    const auto room = static_cast<uInt>(std::min<std::size_t>(bytes - done, std::size_t{1} << 30U));
    stream_->next_out = static_cast<unsigned char*>(to) + done;
    stream_->avail_out = room;
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) refuse(file_.path(), "the file is truncated: its gzip stream breaks off");
    if (status != Z_OK && status != Z_STREAM_END)
      refuse(file_.path(),
             "its gzip stream is corrupt: ", stream_->msg != nullptr ? stream_->msg : "unknown error");
    between_members_ = status == Z_STREAM_END;
    done += room - stream_->avail_out;
  }
  return done;
}

}  // namespace reel::io
