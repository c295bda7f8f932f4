#include <windows.h>

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include <reel/io/file.hpp>

#include "../system.hpp"

namespace reel::io {
namespace {

[[noreturn]] void fail_with(const std::filesystem::path& path, const char* action,
                            DWORD error = GetLastError()) {
  fail_to(path, action, {static_cast<int>(error), std::system_category()});
}

HANDLE handle_of(FileHandle file) {
  return reinterpret_cast<HANDLE>(file);
}  // NOLINT(performance-no-int-to-ptr)

/// Others may go on reading, writing and deleting the file, as on POSIX.
FileHandle open_file(const std::filesystem::path& path, DWORD access, DWORD disposition,
                     DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  constexpr DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return reinterpret_cast<FileHandle>(
      CreateFileW(path.c_str(), access, shared, nullptr, disposition, flags, nullptr));
}

DWORD count_for_one_call(std::size_t bytes) {
  return static_cast<DWORD>(std::min<std::size_t>(bytes, 1U << 30U));
}

bool write_all(FileHandle file, const void* from, std::size_t bytes) {
  DWORD count = 0;
  for (std::size_t done = 0; done < bytes; done += count) {
    const char* rest = static_cast<const char*>(from) + done;
    if (WriteFile(handle_of(file), rest, count_for_one_call(bytes - done), &count, nullptr) == 0)
      return false;
  }
  return true;
}

bool move_to(FileHandle file, std::uint64_t offset) {
  LARGE_INTEGER position{};
  position.QuadPart = static_cast<LONGLONG>(offset);
  return SetFilePointerEx(handle_of(file), position, nullptr, FILE_BEGIN) != 0;
}

/// Whether the file vanishes when it is closed, which the system also does for a process that is killed.
bool set_vanishing(FileHandle file, bool vanishes) {
  FILE_DISPOSITION_INFO disposition{static_cast<BOOLEAN>(vanishes)};
  return SetFileInformationByHandle(handle_of(file), FileDispositionInfo, &disposition,
                                    sizeof(disposition)) != 0;
}

/// A file cannot be replaced while it is open, and virus scanners and indexers open new ones for a moment.
bool replace_patiently(const std::filesystem::path& from, const std::filesystem::path& to) {
  constexpr DWORD longest_pause_ms = 1024;
  for (DWORD pause_ms = 1;; pause_ms *= 2) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0)
      return true;
    const bool in_use = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
    if (!in_use || pause_ms > longest_pause_ms) return false;
    Sleep(pause_ms);
  }
}

}  // namespace

InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open_file(path_, GENERIC_READ, OPEN_EXISTING)) {
  if (file_ == no_file) {
    const DWORD error = GetLastError();
    std::error_code ignored;
    if (std::filesystem::is_directory(path_, ignored)) throw FileError(path_, "it is a folder, not a file");
    fail_with(path_, "open", error);
  }
  LARGE_INTEGER size{};
  if (GetFileType(handle_of(file_)) != FILE_TYPE_DISK || GetFileSizeEx(handle_of(file_), &size) == 0) {
    CloseHandle(handle_of(file_));
    throw FileError(path_, "it is not a regular file");
  }
  size_ = static_cast<std::uint64_t>(size.QuadPart);
}

InputFile::~InputFile() {
  if (file_ != no_file) CloseHandle(handle_of(file_));
}

std::size_t InputFile::read_some(std::uint64_t offset, void* to, std::size_t bytes) const {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  DWORD count = 0;
  if (ReadFile(handle_of(file_), to, count_for_one_call(bytes), &count, &position) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF)
    fail_with(path_, "read");
  return count;
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  find_target();
  const DWORD old = GetFileAttributesW(target_.c_str());
  if (old != INVALID_FILE_ATTRIBUTES && (old & FILE_ATTRIBUTE_READONLY) != 0)
    fail_with(path_, "write", ERROR_ACCESS_DENIED);
  name_temporary(GetCurrentProcessId(), [&](const std::filesystem::path& name) {
    file_ = open_file(name, GENERIC_WRITE | DELETE, CREATE_NEW);
    if (file_ == no_file && GetLastError() != ERROR_FILE_EXISTS) fail_with(path_, "write");
    return file_ != no_file;
  });
  set_vanishing(file_, true);
}

AtomicFile::~AtomicFile() {
  if (file_ != no_file) CloseHandle(handle_of(file_));
  if (!temporary_.empty()) DeleteFileW(temporary_.c_str());
}

void AtomicFile::write(const void* from, std::size_t bytes) {
  if (!write_all(file_, from, bytes)) fail_with(path_, "write");
}

void AtomicFile::seek(std::uint64_t offset) {
  if (!move_to(file_, offset)) fail_with(path_, "write");
}

void AtomicFile::commit() {
  if (FlushFileBuffers(handle_of(file_)) == 0) fail_with(path_, "write");
  set_vanishing(file_, false);
  if (CloseHandle(handle_of(std::exchange(file_, no_file))) == 0 || !replace_patiently(temporary_, target_))
    fail_with(path_, "write");
  temporary_.clear();
}

void append_to(const std::filesystem::path& path, std::string_view bytes) {
  const FileHandle file = open_file(path, GENERIC_WRITE, OPEN_ALWAYS);
  if (file == no_file) fail_with(path, "write");
  LARGE_INTEGER size{};
  const bool at_end = SetFilePointerEx(handle_of(file), {}, &size, FILE_END) != 0;
  const bool written = at_end && write_all(file, bytes.data(), bytes.size());
  const DWORD error = GetLastError();
  if (at_end && !written && move_to(file, static_cast<std::uint64_t>(size.QuadPart)))
    SetEndOfFile(handle_of(file));
  CloseHandle(handle_of(file));
  if (!written) fail_with(path, "write", error);
}

// MinGW's std::filesystem knows neither links nor junctions.
std::filesystem::path real_path(const std::filesystem::path& path) {
  const FileHandle file = open_file(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);  // Or a folder.
  if (file == no_file) return {};
  std::wstring name(GetFinalPathNameByHandleW(handle_of(file), nullptr, 0, 0), L'\0');
  const DWORD length =
      GetFinalPathNameByHandleW(handle_of(file), name.data(), static_cast<DWORD>(name.size()), 0);
  CloseHandle(handle_of(file));
  std::error_code ignored;
  // Some drives, such as those in memory, have no final names.
  if (length == 0 || length >= name.size()) return std::filesystem::canonical(path, ignored);
  name.resize(length);
  constexpr std::wstring_view on_a_server = LR"(\\?\UNC\)";
  constexpr std::wstring_view on_a_drive = LR"(\\?\)";
  return name.starts_with(on_a_server) ? LR"(\\)" + name.substr(on_a_server.size())
                                       : name.substr(on_a_drive.size());
}

void prefer_small_pages(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

int terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO console{};
  if (GetConsoleScreenBufferInfo(GetStdHandle(STD_OUTPUT_HANDLE), &console) == 0) return 0;
  return console.srWindow.Right - console.srWindow.Left + 1;
}

}  // namespace reel::io
