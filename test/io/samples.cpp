#include "samples.hpp"

#include <zlib.h>

#include <algorithm>

namespace reel::test::samples {
namespace {

using namespace std::string_literals;

std::uint64_t checksum(const std::string& bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// `window` also chooses the wrapping, as in `deflateInit2`.
std::string deflated(const std::string& bytes, int window) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, static_cast<uInt>(bytes.size())), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i, value >>= 8U) text += static_cast<char>(value & 0xffU);
  return text;
}

std::string big_endian(std::uint64_t value, int bytes) {
  std::string text = little_endian(value, bytes);
  std::ranges::reverse(text);
  return text;
}

std::string text_of(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string exif(int orientation, bool big) {
  const auto number = big ? big_endian : little_endian;
  const auto entry = [&](int tag, int value) {
    return number(tag, 2) + number(3, 2) + number(1, 4) + number(value, 2) + number(0, 2);
  };
  return (big ? "MM" : "II") + number(42, 2) + number(8, 4) + number(2, 2) + entry(0x0100, 3) +
         entry(0x0112, orientation) + number(0, 4);
}

std::string with_exif(const std::string& jpeg, const std::string& data) {
  return jpeg.substr(0, 2) + "\xff\xe1" + big_endian(data.size() + 8, 2) + "Exif\0\0"s + data +
         jpeg.substr(2);
}

std::string png_chunk(const std::string& type, const std::string& data) {
  return big_endian(data.size(), 4) + type + data + big_endian(checksum(type + data), 4);
}

std::string png(const PngHeader& header, const std::string& rows, const std::string& before,
                const std::string& after) {
  const std::string fields = big_endian(header.width, 4) + big_endian(header.height, 4) +
                             big_endian(header.bits, 1) + big_endian(header.colour_type, 1) +
                             big_endian(header.interlaced ? 1 : 0, 3);
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", fields) + before +
         png_chunk("IDAT", deflated(rows, MAX_WBITS)) + after + png_chunk("IEND", "");
}

std::string safetensors(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data, bool fortran,
                int version) {
  return npy_with_header("{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") +
                             ", 'shape': " + shape + ", }  \n",
                         data, version);
}

std::string npy_with_header(const std::string& header, const std::string& data, int version) {
  return "\x93NUMPY" + little_endian(version, 2) + little_endian(header.size(), version == 1 ? 2 : 4) +
         header + data;
}

std::string zip(const std::vector<ZipMember>& members, bool zip64) {
  const auto number = little_endian;
  const auto narrow = [&](std::uint64_t value, int bytes) { return number(zip64 ? ~0ULL : value, bytes); };
  std::string body;
  std::string directory;
  for (const ZipMember& member : members) {
    const std::string data = member.deflated ? deflated(member.data, -MAX_WBITS) : member.data;
    const std::uint64_t size = member.claimed_size != 0 ? member.claimed_size : member.data.size();
    const std::string extra = zip64 ? number(1, 2) + number(24, 2) + number(size, 8) +
                                          number(data.size(), 8) + number(body.size(), 8)
                                    : "";
    const std::string fields = number(45, 2) + number(0, 2) + number(member.deflated ? 8 : 0, 2) +
                               number(0, 4) + number(checksum(member.data), 4) + narrow(data.size(), 4) +
                               narrow(size, 4) + number(member.name.size(), 2) + number(extra.size(), 2);
    directory.append("PK\1\2" + number(45, 2)).append(fields).append(10, '\0');
    directory.append(narrow(body.size(), 4)).append(member.name).append(extra);
    body.append("PK\3\4").append(fields).append(member.name).append(extra).append(data);
  }
  std::string end;
  if (zip64) {
    end = "PK\6\6" + number(44, 8) + number(45, 2) + number(45, 2) + number(0, 8) +
          number(members.size(), 8) + number(members.size(), 8) + number(directory.size(), 8) +
          number(body.size(), 8) + "PK\6\7" + number(0, 4) + number(body.size() + directory.size(), 8) +
          number(1, 4);
  }
  return body + directory + end + "PK\5\6" + number(0, 4) + narrow(members.size(), 2) +
         narrow(members.size(), 2) + narrow(directory.size(), 4) + narrow(body.size(), 4) + number(0, 2);
}

std::string gzip(const std::string& bytes) { return deflated(bytes, 16 + MAX_WBITS); }

std::string utf16(std::u16string_view text, bool big, bool mark) {
  const auto number = big ? big_endian : little_endian;
  std::string bytes = mark ? number(0xfeff, 2) : "";
  for (const char16_t unit : text) bytes += number(unit, 2);
  return bytes;
}

}  // namespace reel::test::samples
