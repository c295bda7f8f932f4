// libzip reaches a file only through the callbacks here, so that the limits hold and saving is atomic.

#include "zip.hpp"

#include <zip.h>

#include <algorithm>
#include <deque>
#include <exception>
#include <utility>

#include "reading.hpp"
#include "text.hpp"

namespace reel::io {

/// An open `zip_t`, whose sources are functions that may throw.
class ZipArchive {
 public:
  /// Answers a command of `zip_source_function`. Those that need no work give 0.
  using Source = std::function<zip_int64_t(zip_source_cmd_t command, void* data, zip_uint64_t bytes)>;

  ZipArchive() = default;
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive() { zip_discard(handle); }

  /// Gives libzip's error code.
  int open(Source file, int flags) {
    zip_error_t error{};
    zip_source_t* source = wrap(std::move(file));
    handle = zip_open_from_source(source, flags, &error);
    if (handle == nullptr) zip_source_free(source);
    rethrow();
    return handle == nullptr ? zip_error_code_zip(&error) : ZIP_ER_OK;
  }

  /// Gives the new member's index, or -1.
  zip_int64_t add(const std::string& name, Source data) {
    zip_source_t* source = wrap(std::move(data));
    const zip_int64_t index = zip_file_add(handle, name.c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(source);
    return index;
  }

  /// Throws what a source threw, which could not pass through libzip's C.
  void rethrow() {
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

  zip_t* handle = nullptr;

 private:
  using Callback = std::pair<ZipArchive*, Source>;

  zip_source_t* wrap(Source source) {
    return zip_source_function_create(call, &callbacks_.emplace_back(this, std::move(source)), nullptr);
  }

  static zip_int64_t call(void* callback, void* data, zip_uint64_t bytes, zip_source_cmd_t command) try {
    const zip_error_t failed{ZIP_ER_INVAL, 0, nullptr};
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&failed, data, bytes);
    return static_cast<Callback*>(callback)->second(command, data, bytes);
  } catch (...) {
    static_cast<Callback*>(callback)->first->thrown_ = std::current_exception();
    return -1;
  }

  std::deque<Callback> callbacks_;
  std::exception_ptr thrown_;
};

namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

using OpenMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

/// An entry of the directory takes at least this, and its name.
constexpr std::uint64_t entry_bytes = 46;
/// What libzip reads besides the directory: the end records, and the 64 KiB that a comment may take.
constexpr std::uint64_t search_bytes = 66U << 10U;

ZipMember describe_member(const fs::path& path, zip_t* archive, std::uint64_t index) {
  zip_stat_t entry{};
  if (zip_stat_index(archive, index, ZIP_FL_ENC_RAW, &entry) != 0)
    refuse(path, "the archive is corrupt: ", zip_strerror(archive));
  if (!is_utf8(entry.name)) refuse(path, "the name of a member is not UTF-8");
  if (entry.encryption_method != ZIP_EM_NONE) refuse(path, "member ", quote(entry.name), " is encrypted");
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE)
    refuse(path, "member ", quote(entry.name), " is compressed by method ", entry.comp_method,
           "; expected deflate or none");
  return {.name = entry.name,
          .index = index,
          .deflated = entry.comp_method == ZIP_CM_DEFLATE,
          .size = entry.size,
          .packed_size = entry.comp_size};
}

/// A new archive in `file`.
ZipArchive::Source output_source(AtomicFile& file) {
  return [&file, position = zip_int64_t{0}](zip_source_cmd_t command, void* data,
                                            zip_uint64_t bytes) mutable -> zip_int64_t {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_WRITE:
        file.write(data, bytes);
        position += static_cast<zip_int64_t>(bytes);
        return static_cast<zip_int64_t>(bytes);
      case ZIP_SOURCE_SEEK_WRITE:
        position = zip_source_seek_compute_offset(position, ZIP_INT64_MAX, data, bytes, nullptr);
        file.seek(position);
        return 0;
      case ZIP_SOURCE_TELL_WRITE:
        return position;
      default:
        return 0;
    }
  };
}

/// It tells no size, so libzip gives every member a Zip64 header, as NumPy does.
ZipArchive::Source member_source(const NewZipMember& member) {
  return [&member, read = ReadNext()](zip_source_cmd_t command, void* data,
                                      zip_uint64_t bytes) mutable -> zip_int64_t {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command == ZIP_SOURCE_READ) return static_cast<zip_int64_t>(read(data, bytes));
    if (command == ZIP_SOURCE_OPEN) read = member.open();
    if (command == ZIP_SOURCE_CLOSE) read = nullptr;
    return 0;
  };
}

}  // namespace

ZipReader::ZipReader(const InputFile& file, const Limits& limits)
    : file_(file), archive_(std::make_unique<ZipArchive>()) {
  open_archive(limits);
  std::uint64_t directory_bytes = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_->handle, 0); ++index) {
    members_.push_back(describe_member(file.path(), archive_->handle, index));
    directory_bytes += entry_bytes + members_.back().name.size();
  }
  check_header_size(file.path(), directory_bytes, limits);
  if (members_.empty() && read_start(file, 4) == "PK\3\4")
    refuse(file.path(), "the archive is corrupt: its directory is empty");

  for (ZipMember& member : members_) locate(member);
  std::ranges::stable_sort(members_, {}, &ZipMember::offset);
  const auto overlap = std::ranges::adjacent_find(
      members_, [](const ZipMember& a, const ZipMember& b) { return b.offset < a.offset + a.packed_size; });
  if (overlap != members_.end())
    refuse(file.path(), "members ", quote(overlap[0].name), " and ", quote(overlap[1].name), " overlap");
}

ZipReader::~ZipReader() = default;

void ZipReader::open_archive(const Limits& limits) {
  const auto source = [this, limit = limits.max_header_bytes, taken = std::uint64_t{0}](
                          zip_source_cmd_t command, void* data, zip_uint64_t bytes) mutable -> zip_int64_t {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file_.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return 0;
      case ZIP_SOURCE_READ:
        bytes = std::min(bytes, file_.size() - position_);
        taken += bytes;
        // Until the archive is open, what is read is its directory, which libzip keeps in memory.
        if (archive_->handle == nullptr && taken > search_bytes &&
            std::cmp_greater(taken - search_bytes, limit))
          refuse(file_.path(), "its header takes over ", limit, " bytes, and max_header_bytes is ", limit);
        file_.read(position_, data, bytes);
        position_ += bytes;
        return static_cast<zip_int64_t>(bytes);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target =
            zip_source_seek_compute_offset(position_, file_.size(), data, bytes, nullptr);
        if (target < 0) return -1;
        position_ = target;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position_);
      default:
        return 0;
    }
  };
  const int error = archive_->open(source, ZIP_RDONLY);
  if (error == ZIP_ER_MEMORY) throw std::bad_alloc();
  if (error == ZIP_ER_NOZIP) refuse(file_.path(), "the file is truncated: the zip archive has no directory");
  if (error != ZIP_ER_OK)
    refuse(file_.path(), "the archive is corrupt or truncated: its directory is not valid");
}

// libzip tells no offsets, but shows one by reading the member's first byte.
void ZipReader::locate(ZipMember& member) {
  if (member.packed_size == 0) return;
  const OpenMember data(zip_fopen_index(archive_->handle, member.index, ZIP_FL_COMPRESSED), zip_fclose);
  char first = 0;
  const bool found = data != nullptr && zip_fread(data.get(), &first, 1) == 1;
  archive_->rethrow();
  member.offset = position_ - 1;
  if (!found || member.packed_size > file_.size() - member.offset)
    refuse(file_.path(), "the archive is corrupt or truncated: an offset leaves the file");
}

ReadNext ZipReader::open(const ZipMember& member, const std::string& what) {
  if (member.size > member.packed_size * (member.deflated ? best_deflate_ratio : 1))
    refuse(file_.path(), "the archive is corrupt: ", what, " cannot be as long as it says");
  const std::shared_ptr data = OpenMember(zip_fopen_index(archive_->handle, member.index, 0), zip_fclose);
  archive_->rethrow();
  if (data == nullptr) refuse(file_.path(), what, " is corrupt: ", zip_strerror(archive_->handle));

  const auto read_some = [this, data, what](char* to, std::size_t bytes) {
    // libzip 1.7 miscounts what it inflates into a buffer of 4 GiB or more.
    const zip_int64_t count = zip_fread(data.get(), to, std::min(bytes, std::size_t{1} << 30U));
    archive_->rethrow();
    if (count >= 0) return static_cast<std::size_t>(count);
    const bool checksum = zip_error_code_zip(zip_file_get_error(data.get())) == ZIP_ER_CRC;
    refuse(file_.path(), what,
           " is corrupt: ", checksum ? "its checksum is wrong" : zip_file_strerror(data.get()));
  };
  return [this, read_some, what, left = member.size](void* to, std::size_t bytes) mutable {
    std::size_t done = 0;
    while (const std::size_t count = read_some(static_cast<char*>(to) + done, bytes - done)) done += count;
    left -= done;
    // libzip compares the checksum when it is asked for more than there is.
    char extra = 0;
    if (left == 0 && read_some(&extra, 1) != 0)
      refuse(file_.path(), what, " is corrupt: it is longer than it says");
    return done;
  };
}

void write_zip(const fs::path& path, std::span<const NewZipMember> members, bool deflated) {
  constexpr zip_uint32_t usual_level = 6;  // zlib's default. libzip's is the slowest.
  constexpr zip_uint16_t first_day_of_1980 = 0x21;
  constexpr zip_uint32_t readable_file = 0100644U << 16U;

  AtomicFile file(path);
  ZipArchive archive;
  if (archive.open(output_source(file), ZIP_CREATE | ZIP_TRUNCATE) != ZIP_ER_OK) throw std::bad_alloc();
  const auto check = [&](zip_int64_t result) {
    archive.rethrow();
    if (result < 0) refuse(path, "cannot write: ", zip_strerror(archive.handle));
  };
  for (const NewZipMember& member : members) {
    if (member.name.size() > 0xffff || !is_utf8(member.name) || member.name.find('\0') != std::string::npos)
      refuse(path, "names must be UTF-8, without NUL and shorter than 64 KiB");
    const zip_int64_t index = archive.add(member.name, member_source(member));
    check(index);
    check(zip_set_file_compression(archive.handle, index, deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                   usual_level));
    check(zip_file_set_dostime(archive.handle, index, 0, first_day_of_1980, 0));
    check(zip_file_set_external_attributes(archive.handle, index, 0, ZIP_OPSYS_UNIX, readable_file));
  }
  const int closed = zip_close(archive.handle);
  if (closed == 0) archive.handle = nullptr;
  check(closed);
  // libzip writes no archive without members. That is an end record of zeros.
  constexpr std::string_view empty_archive = "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;
  if (members.empty()) file.write(empty_archive.data(), empty_archive.size());
  file.commit();
}

}  // namespace reel::io
