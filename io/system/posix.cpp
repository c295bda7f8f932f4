// Linux, Android and macOS.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include <reel/detail/platform.hpp>
#include <reel/io/file.hpp>

#include "../system.hpp"

namespace reel::io {
namespace {

/// macOS refuses to read or write 2 GiB at once.
constexpr std::size_t most_per_call = std::size_t{1} << 30U;

[[noreturn]] void fail_with(const std::filesystem::path& path, const char* action, int error = errno) {
  fail_to(path, action, {error, std::generic_category()});
}

int descriptor_of(FileHandle file) { return static_cast<int>(file); }

/// Gives 0, or the error.
int write_all(int descriptor, const void* from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count =
        ::write(descriptor, static_cast<const char*>(from) + done, std::min(bytes - done, most_per_call));
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return 0;
}

bool flush_to_disk(int descriptor) {
#if defined(F_FULLFSYNC)
  // On macOS, fsync stops at the drive's cache. Not every file system has this.
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return true;
#endif
  return fsync(descriptor) == 0;
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A file in `folder` that vanishes with the process unless it is linked, or -1 if the system has none such.
int open_nameless([[maybe_unused]] const std::filesystem::path& folder) {
// Android does not let applications make links.
#if defined(O_TMPFILE) && !defined(__ANDROID__)
  if (access("/proc/self/fd", X_OK) == 0) return open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
#endif
  return -1;
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (file_ == no_file) fail_with(path_, "open");
  struct stat status{};
  if (fstat(descriptor_of(file_), &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_of(file_));
    throw FileError(path_,
                    S_ISDIR(status.st_mode) ? "it is a folder, not a file" : "it is not a regular file");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() {
  if (file_ != no_file) close(descriptor_of(file_));
}

std::size_t InputFile::read_some(std::uint64_t offset, void* to, std::size_t bytes) const {
  for (;;) {
    const ssize_t count =
        pread(descriptor_of(file_), to, std::min(bytes, most_per_call), static_cast<off_t>(offset));
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) fail_with(path_, "read");
  }
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  find_target();
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && access(target_.c_str(), W_OK) != 0) fail_with(path_, "write");
  file_ = open_nameless(folder_of(target_));
  if (file_ == no_file) {
    name_temporary(getpid(), [&](const std::filesystem::path& name) {
      file_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (file_ == no_file && errno != EEXIST) fail_with(path_, "write");
      return file_ != no_file;
    });
  }
  if (exists) fchmod(descriptor_of(file_), old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  if (file_ != no_file) close(descriptor_of(file_));
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(const void* from, std::size_t bytes) {
  if (const int error = write_all(descriptor_of(file_), from, bytes); error != 0)
    fail_with(path_, "write", error);
}

void AtomicFile::seek(std::uint64_t offset) {
  if (lseek(descriptor_of(file_), static_cast<off_t>(offset), SEEK_SET) < 0) fail_with(path_, "write");
}

void AtomicFile::commit() {
  if (!flush_to_disk(descriptor_of(file_))) fail_with(path_, "write");
  const std::string self = "/proc/self/fd/" + std::to_string(file_);
  name_temporary(getpid(), [&](const std::filesystem::path& name) {
    const bool linked = linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    if (!linked && errno != EEXIST) fail_with(path_, "write");
    return linked;
  });
  if (close(descriptor_of(std::exchange(file_, no_file))) != 0 ||
      rename(temporary_.c_str(), target_.c_str()) != 0)
    fail_with(path_, "write");
  temporary_.clear();
  // The new name survives a power cut only once its folder is flushed too. Not every file system can do that.
  const int folder = open(folder_of(target_).c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

void append_to(const std::filesystem::path& path, std::string_view bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_with(path, "write");
  const off_t size = lseek(descriptor, 0, SEEK_END);
  int error = write_all(descriptor, bytes.data(), bytes.size());
  if (error != 0) std::ignore = ftruncate(descriptor, size);
  if (close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) fail_with(path, "write", error);
}

std::filesystem::path real_path(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

void prefer_small_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(MADV_NOHUGEPAGE)
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(memory) % sysconf(_SC_PAGESIZE);
  madvise(static_cast<char*>(memory) - into_page, bytes + into_page, MADV_NOHUGEPAGE);
#endif
}

int terminal_columns() {
  if (isatty(STDOUT_FILENO) == 0 || detail::platform::environment("TERM") == "dumb") return 0;
  // Open MPI gives each rank a terminal of its own, even when the job's output goes to a file.
  if (detail::platform::environment("OMPI_COMM_WORLD_RANK")) return 0;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace reel::io
