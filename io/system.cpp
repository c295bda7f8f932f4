#include "system.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include <reel/detail/platform.hpp>
#include <reel/io/file.hpp>

namespace reel::io {
namespace {

[[noreturn]] void fail_with(const std::filesystem::path& path, const char* action, int error = errno) {
  throw FileError(path, std::string("cannot ") + action + ": " + std::generic_category().message(error));
}

/// Gives 0, or the error.
int write_all(int descriptor, const void* from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = ::write(descriptor, static_cast<const char*>(from) + done, bytes - done);
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return 0;
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A file in `folder` that vanishes with the process unless it is linked, or -1 if the system has none such.
int open_nameless([[maybe_unused]] const std::filesystem::path& folder) {
#ifdef O_TMPFILE
  if (access("/proc/self/fd", X_OK) == 0) return open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
#endif
  return -1;
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with(path_, "open");
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw FileError(path_,
                    S_ISDIR(status.st_mode) ? "it is a folder, not a file" : "it is not a regular file");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void InputFile::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  const auto ends_after = [&](std::uint64_t size) {
    return FileError(path_, "the file is truncated: it ends after " + std::to_string(size) + " bytes");
  };
  if (descriptor_ < 0 && bytes > 0) {
    if (offset > size_ || bytes > size_ - offset) throw ends_after(size_);
    std::memcpy(to, bytes_ + offset, bytes);
    return;
  }
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(to) + done, bytes - done, static_cast<off_t>(offset + done));
    if (count == 0) throw ends_after(offset + done);
    if (count < 0 && errno != EINTR) fail_with(path_, "read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

/// Tries names until `claim(name)` succeeds.
template <class Claim>
void AtomicFile::name_temporary(const Claim& claim) {
  for (int attempt = 0; temporary_.empty(); ++attempt) {
    std::filesystem::path name =
        folder_of(target_) / (".reel-" + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".tmp");
    if (claim(name.c_str())) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      fail_with(path_, "write");
    }
  }
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(path_, error);
  // That stops at a link whose target does not exist yet.
  constexpr int most_links = 40;
  struct stat link{};
  for (int links = 0; !error && lstat(target_.c_str(), &link) == 0 && S_ISLNK(link.st_mode); ++links) {
    if (links == most_links) fail_with(path_, "write", ELOOP);
    const std::filesystem::path next = folder_of(target_) / std::filesystem::read_symlink(target_, error);
    if (!error) target_ = std::filesystem::weakly_canonical(next, error);
  }
  if (error) fail_with(path_, "write", error.value());
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (!target_.has_filename() || (exists && !S_ISREG(old.st_mode)))
    throw FileError(path_, "cannot write: it is not a regular file");
  if (exists && access(target_.c_str(), W_OK) != 0) fail_with(path_, "write");
  descriptor_ = open_nameless(folder_of(target_));
  if (descriptor_ < 0) {
    name_temporary([&](const char* name) {
      descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return descriptor_ >= 0;
    });
  }
  if (exists) fchmod(descriptor_, old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(const void* from, std::size_t bytes) {
  if (const int error = write_all(descriptor_, from, bytes); error != 0) fail_with(path_, "write", error);
}

void AtomicFile::seek(std::uint64_t offset) {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_with(path_, "write");
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0) fail_with(path_, "write");
  const std::string self = "/proc/self/fd/" + std::to_string(descriptor_);
  name_temporary([&](const char* name) {
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  });
  if (close(std::exchange(descriptor_, -1)) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0)
    fail_with(path_, "write");
  temporary_.clear();
  // The new name survives a power cut only once its folder is flushed too. Not every file system can do that.
  const int folder = open(folder_of(target_).c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.write(bytes.data(), bytes.size());
  file.commit();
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

void prefer_small_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef MADV_NOHUGEPAGE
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

void check_writable(const std::filesystem::path& path) { const AtomicFile file(path); }

}  // namespace reel::io
