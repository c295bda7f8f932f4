#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

// Everything that reel-io asks of the operating system. system/ has a file for each kind.
// Failures are `FileError`s.
namespace reel::io {

/// A file descriptor, or a handle of Windows.
using FileHandle = std::intptr_t;
inline constexpr FileHandle no_file = -1;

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
  /// Gives how many bytes it read, which is 0 only at the end.
  std::size_t read_some(std::uint64_t offset, void* to, std::size_t bytes) const;

  std::filesystem::path path_;
  FileHandle file_ = no_file;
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
  /// Follows the links of `path_`, and refuses what is no regular file.
  void find_target();
  /// Tries names beside the target until `claim` takes one.
  void name_temporary(unsigned long process, const std::function<bool(const std::filesystem::path&)>& claim);

  std::filesystem::path path_;       // As the caller wrote it.
  std::filesystem::path target_;     // With symbolic links followed.
  std::filesystem::path temporary_;  // Empty while the new file has no name.
  FileHandle file_ = no_file;
};

/// Writes a whole `AtomicFile`.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// Adds `bytes` to the end of a file, which is made if need be. If that fails, the file is as it was.
void append_to(const std::filesystem::path& path, std::string_view bytes);

/// The absolute path of something that exists, with all links followed; else empty.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Asks that memory which is not yet written get small pages. Only a hint, and it splits a mapping in two.
void prefer_small_pages(void* memory, std::size_t bytes) noexcept;

/// The width of the terminal on standard output, or 0 if there is none that can redraw a line.
int terminal_columns();

/// Throws "path: cannot action: reason", in the same words on each system where they have the same error.
[[noreturn]] void fail_to(const std::filesystem::path& path, const char* action, std::error_code error);

}  // namespace reel::io
