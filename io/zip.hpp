#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <reel/io/file.hpp>

#include "system.hpp"

// Zip archives as .npz files use them, through libzip: stored and deflated members, and Zip64.
namespace reel::io {

/// Reads the next `bytes` of some data, or fewer at its end, and says how many.
using ReadNext = std::function<std::size_t(void* to, std::size_t bytes)>;

struct ZipMember {
  std::string name{};
  std::uint64_t index = 0;
  bool deflated = false;
  /// When it is unpacked.
  std::uint64_t size = 0;
  /// Where its data lies in the archive.
  std::uint64_t offset = 0;
  std::uint64_t packed_size = 0;
};

class ZipArchive;

class ZipReader {
 public:
  ZipReader(const InputFile& file, const Limits& limits);
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;
  ~ZipReader();

  /// The members, in the order of their data, which lies within the file and does not overlap.
  const std::vector<ZipMember>& members() const noexcept { return members_; }
  /// A member's data, which messages call `what`. Reading its last byte verifies its checksum. The result
  /// must not outlive this reader.
  ReadNext open(const ZipMember& member, const std::string& what);

 private:
  void open_archive(const Limits& limits);
  void locate(ZipMember& member);

  const InputFile& file_;
  std::uint64_t position_ = 0;  // Where libzip reads next.
  std::unique_ptr<ZipArchive> archive_;
  std::vector<ZipMember> members_;
};

/// A member to write. Members are opened one at a time, so that only one need be in memory.
struct NewZipMember {
  std::string name;
  std::function<ReadNext()> open;
};

/// Writes an archive that appears whole or not at all. It has no dates, so the same members give the same
/// bytes.
void write_zip(const std::filesystem::path& path, std::span<const NewZipMember> members, bool deflated);

}  // namespace reel::io
