// An archive is its members, each behind a local header, then a directory of them, then an end record that
// says where the directory is. A field that is too narrow holds all ones, and Zip64 has its value elsewhere.

#include "zip.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <memory>

#include "reading.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view local_signature = "PK\3\4";
constexpr std::string_view directory_signature = "PK\1\2";
constexpr std::string_view end_signature = "PK\5\6";
constexpr std::string_view end64_signature = "PK\6\6";
constexpr std::string_view locator_signature = "PK\6\7";
constexpr std::uint64_t all_ones = 0xffffffff;
constexpr std::uint64_t zip64_tag = 1;
constexpr std::uint64_t deflate_method = 8;

/// Takes little-endian fields off the front of some bytes.
class Fields {
 public:
  Fields(const fs::path& path, std::string_view bytes) : path_(path), rest_(bytes) {}

  std::size_t size() const noexcept { return rest_.size(); }
  std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) refuse(path_, "the archive is corrupt: a record is too short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::uint64_t number(unsigned count) {
    std::uint64_t value = 0;
    bytes(count).copy(reinterpret_cast<char*>(&value), count);
    return value;
  }
  void expect(std::string_view signature) {
    if (bytes(signature.size()) != signature)
      refuse(path_, "the archive is corrupt: an offset leads to no record");
  }

 private:
  const fs::path& path_;
  std::string_view rest_;
};

void check_range(const InputFile& file, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset)
    refuse(file.path(), "the archive is corrupt or truncated: an offset leaves the file");
}

std::string read_range(const InputFile& file, std::uint64_t offset, std::uint64_t bytes) {
  check_range(file, offset, bytes);
  std::string text(bytes, '\0');
  file.read(offset, text.data(), text.size());
  return text;
}

std::string find_directory(const InputFile& file, const Limits& limits) {
  constexpr std::size_t end_bytes = 22;
  constexpr std::size_t locator_bytes = 20;
  constexpr std::size_t longest_comment = 0xffff;
  const std::uint64_t tail_bytes =
      std::min<std::uint64_t>(file.size(), locator_bytes + end_bytes + longest_comment);
  const std::string tail = read_range(file, file.size() - tail_bytes, tail_bytes);
  const std::size_t end =
      tail.size() < end_bytes ? std::string::npos : tail.rfind(end_signature, tail.size() - end_bytes);
  if (end == std::string::npos)
    refuse(file.path(), "the file is truncated: the zip archive has no directory");

  Fields record(file.path(), std::string_view(tail).substr(end + 12));
  std::uint64_t bytes = record.number(4);
  std::uint64_t offset = record.number(4);
  if (end >= locator_bytes && tail.compare(end - locator_bytes, 4, locator_signature) == 0) {
    Fields locator(file.path(), std::string_view(tail).substr(end - locator_bytes + 8));
    const std::string end64 = read_range(file, locator.number(8), 56);
    Fields record64(file.path(), end64);
    record64.expect(end64_signature);
    record64.bytes(36);
    bytes = record64.number(8);
    offset = record64.number(8);
  }
  check_range(file, offset, bytes);
  check_header_size(file.path(), bytes, limits);
  return read_range(file, offset, bytes);
}

/// The member's `offset` is that of its local header.
ZipMember read_entry(const fs::path& path, Fields& directory) {
  directory.expect(directory_signature);
  directory.bytes(4);  // Versions.
  const bool encrypted = (directory.number(2) & 1U) != 0;
  const std::uint64_t method = directory.number(2);
  directory.bytes(4);  // Time and date.
  ZipMember member{.deflated = method == deflate_method};
  member.checksum = static_cast<std::uint32_t>(directory.number(4));
  member.packed_size = directory.number(4);
  member.size = directory.number(4);
  const std::uint64_t name_bytes = directory.number(2);
  const std::uint64_t extra_bytes = directory.number(2);
  const std::uint64_t comment_bytes = directory.number(2);
  directory.bytes(8);  // Disk and attributes.
  member.offset = directory.number(4);
  member.name = directory.bytes(name_bytes);
  for (Fields extras(path, directory.bytes(extra_bytes)); extras.size() >= 4;) {
    const std::uint64_t tag = extras.number(2);
    Fields extra(path, extras.bytes(extras.number(2)));
    for (std::uint64_t* field : {&member.size, &member.packed_size, &member.offset}) {
      if (tag == zip64_tag && *field == all_ones) *field = extra.number(8);
    }
  }
  directory.bytes(comment_bytes);

  if (!is_utf8(member.name)) refuse(path, "the name of a member is not UTF-8");
  if (encrypted) refuse(path, "member ", quote(member.name), " is encrypted");
  if (method != 0 && !member.deflated)
    refuse(path, "member ", quote(member.name), " is compressed by method ", method,
           "; expected deflate or none");
  return member;
}

struct Field {
  std::uint64_t value;
  std::size_t bytes;
};

std::string pack(std::initializer_list<Field> fields) {
  std::string text;
  for (const Field& field : fields) text.append(reinterpret_cast<const char*>(&field.value), field.bytes);
  return text;
}

std::string deflate_parts(const fs::path& path, std::span<const std::string_view> parts) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    refuse(path, "there is no memory to compress it");
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string packed;
  std::array<char, 1U << 14U> buffer{};
  const auto feed = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream.avail_out = static_cast<uInt>(buffer.size());
      deflate(&stream, flush);
      packed.append(buffer.data(), buffer.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  };
  constexpr std::size_t step = std::size_t{1} << 30U;
  for (const std::string_view part : parts) {
    for (std::size_t done = 0; done < part.size(); done += step) feed(part.substr(done, step), Z_NO_FLUSH);
  }
  feed({}, Z_FINISH);
  return packed;
}

}  // namespace

std::vector<ZipMember> read_zip_directory(const InputFile& file, const Limits& limits) {
  const std::string text = find_directory(file, limits);
  std::vector<ZipMember> members;
  for (Fields directory(file.path(), text); directory.size() > 0;)
    members.push_back(read_entry(file.path(), directory));
  if (members.empty() && read_start(file, 4) == local_signature)
    refuse(file.path(), "the archive is corrupt: its directory is empty");

  std::ranges::stable_sort(members, {}, &ZipMember::offset);
  const ZipMember* previous = nullptr;
  for (ZipMember& member : members) {
    if (previous != nullptr && member.offset < previous->offset + previous->packed_size)
      refuse(file.path(), "members ", quote(previous->name), " and ", quote(member.name), " overlap");
    // Only the lengths are taken from the local header. Its sizes may be missing.
    const std::string header = read_range(file, member.offset, 30);
    Fields local(file.path(), header);
    local.expect(local_signature);
    local.bytes(22);
    const std::uint64_t name_bytes = local.number(2);
    if (read_range(file, member.offset + header.size(), name_bytes) != member.name)
      refuse(file.path(), "the archive is corrupt: member ", quote(member.name), " has two names");
    member.offset += header.size() + name_bytes + local.number(2);
    check_range(file, member.offset, member.packed_size);
    previous = &member;
  }
  return members;
}

std::uint32_t extend_checksum(std::uint32_t so_far, std::string_view bytes) {
  // To zlib, a null pointer asks for the initial value.
  if (bytes.empty()) return so_far;
  return static_cast<std::uint32_t>(
      crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

void ZipWriter::write(std::string_view bytes) {
  file_.write(bytes.data(), bytes.size());
  written_ += bytes.size();
}

void ZipWriter::add(const std::string& name, std::span<const std::string_view> parts, bool deflated) {
  if (name.size() > 0xffff || !is_utf8(name) || name.find('\0') != std::string::npos)
    refuse(path_, "names must be UTF-8, without NUL and shorter than 64 KiB");
  std::uint32_t checksum = 0;
  std::uint64_t size = 0;
  for (const std::string_view part : parts) {
    checksum = extend_checksum(checksum, part);
    size += part.size();
  }
  const std::string packed = deflated ? deflate_parts(path_, parts) : "";
  const std::string sizes = pack({{size, 8}, {deflated ? packed.size() : size, 8}});

  constexpr std::uint64_t utf8_flag = 0x800;
  constexpr std::uint64_t first_day_of_1980 = 0x21;
  const std::string fields = pack({{45, 2},
                                   {utf8_flag, 2},
                                   {deflated ? deflate_method : 0, 2},
                                   {0, 2},
                                   {first_day_of_1980, 2},
                                   {checksum, 4},
                                   {all_ones, 4},
                                   {all_ones, 4},
                                   {name.size(), 2}});
  // Made on Unix, as a file that all may read.
  directory_ += std::string(directory_signature) + pack({{45, 1}, {3, 1}}) + fields +
                pack({{28, 2}, {0, 6}, {0100644U << 16U, 4}, {all_ones, 4}}) + name +
                pack({{zip64_tag, 2}, {24, 2}}) + sizes + pack({{written_, 8}});
  ++members_;
  write(std::string(local_signature) + fields + pack({{20, 2}}) + name + pack({{zip64_tag, 2}, {16, 2}}) +
        sizes);
  if (deflated) {
    write(packed);
  } else {
    for (const std::string_view part : parts) write(part);
  }
}

void ZipWriter::commit() {
  const std::uint64_t offset = written_;
  const std::uint64_t bytes = directory_.size();
  write(directory_);
  // NumPy knows an empty archive by the plain end record at its start.
  if (members_ > 0) {
    write(std::string(end64_signature) +
          pack({{44, 8}, {45, 2}, {45, 2}, {0, 8}, {members_, 8}, {members_, 8}, {bytes, 8}, {offset, 8}}));
    write(std::string(locator_signature) + pack({{0, 4}, {offset + bytes, 8}, {1, 4}}));
  }
  const std::uint64_t count = std::min<std::uint64_t>(members_, 0xffff);
  write(std::string(end_signature) + pack({{0, 4},
                                           {count, 2},
                                           {count, 2},
                                           {std::min(bytes, all_ones), 4},
                                           {std::min(offset, all_ones), 4},
                                           {0, 2}}));
  file_.commit();
}

}  // namespace reel::io
