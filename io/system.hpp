#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

// Everything that reel-io asks of the operating system. A port replaces system.cpp. Failures are
// `FileError`s.
namespace reel::io {

/// A regular file, open for reading; or the bytes of one.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  /// The bytes must outlive it. `name` stands for the path in messages.
  explicit InputFile(std::span<const std::byte> bytes, std::filesystem::path name = "(a file in memory)")
      : path_(std::move(name)), bytes_(bytes.data()), size_(bytes.size()) {}
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const noexcept { return path_; }
  std::uint64_t size() const noexcept { return size_; }
  /// Reads exactly `bytes` from `offset` on.
  void read(std::uint64_t offset, void* to, std::size_t bytes) const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  const std::byte* bytes_ = nullptr;
  std::uint64_t size_ = 0;
};

/// A file that appears under its name whole or not at all. It is written beside that name, and renamed by
/// `commit`.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Removes what was not committed.
  ~AtomicFile();

  void write(const void* from, std::size_t bytes);
  /// Moves to where the next `write` goes.
  void seek(std::uint64_t offset);
  /// Flushes to the disk, and then replaces the old file.
  void commit();

 private:
  template <class Claim>
  void name_temporary(const Claim& claim);

  std::filesystem::path path_;       // As the caller wrote it.
  std::filesystem::path target_;     // With symbolic links followed.
  std::filesystem::path temporary_;  // Empty while the new file has no name.
  int descriptor_ = -1;
};

/// Writes a whole `AtomicFile`.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// Adds `bytes` to the end of a file, which is made if need be. If that fails, the file is as it was.
void append_to(const std::filesystem::path& path, std::string_view bytes);

/// Asks that memory which is not yet written get small pages. Only a hint, and it splits a mapping in two.
void prefer_small_pages(void* memory, std::size_t bytes) noexcept;

/// The width of the terminal on standard output, or 0 if there is none that can redraw a line.
int terminal_columns();

}  // namespace reel::io
