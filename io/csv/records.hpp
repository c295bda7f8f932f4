#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <reel/io/table.hpp>

// Cuts a text into records and cells. A record is a line, or several if a quoted cell has line breaks.
namespace reel::io::csv {

struct Cell {
  /// Trimmed, and without the quotes around it.
  std::string_view text{};
  bool quoted = false;

  /// With doubled quotes undone, and each line break as "\n".
  std::string unescaped() const;
};

/// Takes the cells off the front of a text, up to the end of the record.
class Cells {
 public:
  Cells(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Empty beyond the last.
  Cell next();
  bool done() const noexcept { return done_; }
  /// Whether the last cell opens a quote that nothing closes.
  bool broken() const noexcept { return broken_; }
  std::string_view rest() const noexcept { return rest_; }

 private:
  void skip_spaces();
  bool at_cell_end() const;
  Cell quoted_cell();

  std::string_view rest_;
  char separator_;
  bool done_ = false;
  bool broken_ = false;
};

struct Record {
  std::string_view text{};
  /// Its first, counted from 1.
  std::int64_t line = 0;
  std::size_t cells = 0;
  /// The cells up to the last that is not empty.
  std::size_t used = 0;
  bool after_blank = false;

  /// Whether it is a row of a table of `width` columns, but for separators at its end.
  bool fits(std::size_t width) const noexcept { return cells >= width && used <= width; }
  /// Whether it starts like a comment, or like the fence around code in Markdown.
  bool is_remark() const noexcept { return text.starts_with('#') || text.starts_with("```"); }
};

/// A file's records, without the blank and the skipped ones.
struct Sheet {
  std::filesystem::path path;
  char separator;
  std::vector<Record> records;

  Cells cells(const Record& record) const { return {record.text, separator}; }
};

/// The number of line breaks, of any kind.
std::int64_t count_breaks(std::string_view text);

/// The records refer to `text`.
Sheet split(const std::filesystem::path& path, std::string_view text, const CsvOptions& options);

}  // namespace reel::io::csv
