#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/io/file.hpp>

#include "system.hpp"

// As much of the zip format as .npz files use: stored and deflated members, and Zip64.
namespace reel::io {

struct ZipMember {
  std::string name{};
  bool deflated = false;
  std::uint32_t checksum = 0;
  /// When it is unpacked.
  std::uint64_t size = 0;
  /// Where its data lies in the archive.
  std::uint64_t offset = 0;
  std::uint64_t packed_size = 0;
};

/// The members, in the order of their data, which lies within the file and does not overlap.
std::vector<ZipMember> read_zip_directory(const InputFile& file, const Limits& limits);

/// The CRC-32 of the bytes whose CRC-32 is `so_far`, followed by `bytes`.
std::uint32_t extend_checksum(std::uint32_t so_far, std::string_view bytes);

/// Writes an archive that appears whole or not at all. It is always Zip64 and has no dates, so that one path
/// serves all sizes, and the same members give the same bytes.
class ZipWriter {
 public:
  explicit ZipWriter(const std::filesystem::path& path) : path_(path), file_(path) {}

  /// Adds a member whose data is `parts`, one after the other.
  void add(const std::string& name, std::span<const std::string_view> parts, bool deflated);
  void commit();

 private:
  void write(std::string_view bytes);

  std::filesystem::path path_;
  AtomicFile file_;
  std::uint64_t written_ = 0;
  std::uint64_t members_ = 0;
  std::string directory_;
};

}  // namespace reel::io
