#include <algorithm>
#include <array>
#include <utility>

#include <reel/io/table.hpp>

#include "../byte_reader.hpp"
#include "../reading.hpp"
#include "../text.hpp"
#include "columns.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

std::string read_bytes(const InputFile& file, const Limits& limits) {
  ByteReader reader(file);
  if (!reader.compressed()) return read_all(file);
  // Measured first, so that a file beyond the limit costs no memory.
  std::size_t size = 0;
  std::array<char, 1U << 16U> piece{};
  while (const std::size_t count = reader.read(piece.data(), piece.size()))
    check_decompressed_size(file.path(), size += count, limits);
  std::string bytes(size, '\0');
  ByteReader(file).read(bytes.data(), size);
  return bytes;
}

/// Refuses what is no text, and the texts that downloads leave in the place of a file.
void check_text(const fs::path& path, std::string_view raw_start, std::string_view text) {
  const std::string_view start = text.substr(0, 4096);
  const auto is_control = [](char c) { return c > 0 && c < '\t'; };
  if (std::cmp_greater(std::ranges::count_if(start, is_control), start.size() / 200) || is_placeholder(start))
    refuse_format(path, raw_start, "a CSV or TSV file");
}

Table read_table(const InputFile& file, const CsvOptions& options) {
  const fs::path& path = file.path();
  if (options.decimal != 0 && options.decimal != '.' && options.decimal != ',')
    detail::fail("load_csv", "the decimal mark is ", quote({&options.decimal, 1}), "; expected '.' or ','");
  if (std::string_view("\"\r\n").find(options.separator) != std::string::npos)
    detail::fail("load_csv", "the separator cannot be a quote or a line break");

  std::string bytes = read_bytes(file, options.limits);
  const std::string start = bytes.substr(0, 64);
  const std::string encoding = options.strict && options.encoding.empty() ? "UTF-8" : options.encoding;
  const DecodedText decoded = decode_text(std::move(bytes), encoding);
  check_text(path, start, decoded.text);
  if (!decoded.whole) {
    refuse(path, "line ", csv::count_breaks(decoded.text) + 1, " has bytes that are invalid in the encoding ",
           quote(encoding));
  }
  const csv::Sheet sheet = csv::open_sheet(path, decoded.text, options);
  Table table = csv::read_columns(csv::find_grid(sheet, options), options);
  if (decoded.guessed)
    table.notes.emplace_back(
        "the text is not Unicode, and was read as Windows-1252; if that is wrong, set the encoding");
  if (decoded.replaced) table.notes.emplace_back("some characters are damaged, and were read as U+FFFD");
  return table;
}

}  // namespace

Table load_csv(const fs::path& path, const CsvOptions& options) {
  return read_table(InputFile(path), options);
}

Table load_csv(std::span<const std::byte> bytes, const CsvOptions& options) {
  return read_table(InputFile(bytes), options);
}

}  // namespace reel::io
