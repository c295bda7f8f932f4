#include <cstring>
#include <string>

#include <reel/detail/message.hpp>
#include <reel/io/file.hpp>

#include "../system.hpp"

namespace reel::io {

void fail_to(const std::filesystem::path& path, const char* action, std::error_code error) {
  throw FileError(path, detail::join({"cannot ", action, ": ", error.default_error_condition().message()}));
}

void InputFile::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  const auto ends_after = [&](std::uint64_t size) {
    return FileError(path_, "the file is truncated: it ends after " + std::to_string(size) + " bytes");
  };
  if (file_ == no_file && bytes > 0) {
    if (offset > size_ || bytes > size_ - offset) throw ends_after(size_);
    std::memcpy(to, bytes_ + offset, bytes);
    return;
  }
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t count = read_some(offset + done, static_cast<char*>(to) + done, bytes - done);
    if (count == 0) throw ends_after(offset + done);
    done += count;
  }
}

void AtomicFile::find_target() {
  std::error_code error;
  std::error_code absent;
  target_ = real_path(path_);
  if (target_.empty()) target_ = std::filesystem::weakly_canonical(path_, error);
  // That stops at a link whose target does not exist yet.
  constexpr int most_links = 40;
  for (int links = 0; !error && std::filesystem::is_symlink(target_, absent); ++links) {
    if (links == most_links)
      fail_to(path_, "write", std::make_error_code(std::errc::too_many_symbolic_link_levels));
    const std::filesystem::path next = target_.parent_path() / std::filesystem::read_symlink(target_, error);
    if (!error) target_ = std::filesystem::weakly_canonical(next, error);
  }
  if (error) fail_to(path_, "write", error);
  const std::filesystem::file_status old = std::filesystem::status(target_, absent);
  if (!target_.has_filename() || (std::filesystem::exists(old) && !std::filesystem::is_regular_file(old)))
    throw FileError(path_, "cannot write: it is not a regular file");
}

void AtomicFile::name_temporary(unsigned long process,
                                const std::function<bool(const std::filesystem::path&)>& claim) {
  // Windows does not say that a name is taken if its file is to vanish. So the files under way, also those of
  // other copies of Reel in the process, differ by their addresses.
  const auto address = reinterpret_cast<std::uintptr_t>(this);
  for (int attempt = 0; temporary_.empty(); ++attempt) {
    std::filesystem::path name =
        target_.parent_path() / detail::join({".reel-", process, "-", address, "-", attempt, ".tmp"});
    if (claim(name)) temporary_ = std::move(name);
  }
}

void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.write(bytes.data(), bytes.size());
  file.commit();
}

void check_writable(const std::filesystem::path& path) { const AtomicFile file(path); }

}  // namespace reel::io
