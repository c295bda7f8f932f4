#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <reel/io/table.hpp>

// Cuts a text into records and cells. A record is a line, or several if a quoted cell has line breaks.
// Nothing is kept for each record, since that could take many times the text: they are found anew in each
// pass.
namespace reel::io::csv {

struct Cell {
  /// Without the quotes around it, and trimmed unless the dialect is strict.
  std::string_view text{};
  bool quoted = false;

  /// With doubled quotes undone, and each line break as "\n".
  std::string unescaped() const;
};

struct Dialect {
  char separator = ',';
  /// Whether spaces belong to their cells, and a quote that RFC 4180 does not allow is a fault.
  bool strict = false;

  bool separates_by_runs() const noexcept { return separator == ' ' && !strict; }
};

/// Takes the cells off the front of a text, up to the end of the record.
class Cells {
 public:
  Cells(std::string_view text, Dialect dialect) : rest_(text), dialect_(dialect) {}

  /// Empty beyond the last.
  Cell next();
  bool done() const noexcept { return done_; }
  /// Whether the last cell opens a quote that nothing closes, or has one where the dialect allows none.
  bool broken() const noexcept { return broken_; }
  std::string_view rest() const noexcept { return rest_; }

 private:
  void skip_spaces();
  bool at_cell_end() const;
  Cell quoted_cell();

  std::string_view rest_;
  Dialect dialect_;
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
  /// Whether it has nothing but separators and spaces.
  bool blank = false;
  bool after_blank = false;

  /// Whether it is a row of a table of `width` columns, but for separators at its end.
  bool fits(std::size_t width) const noexcept { return cells >= width && used <= width; }
  /// Whether it starts like a comment, or like the fence around code in Markdown.
  bool is_remark() const noexcept { return text.starts_with('#') || text.starts_with("```"); }
};

/// A text, and how to cut it.
struct Sheet {
  std::filesystem::path path;
  std::string_view text;
  Dialect dialect;
  /// The lines to pass over, sorted.
  std::vector<std::int64_t> skipped;

  Cells cells(const Record& record) const { return {record.text, dialect}; }
};

/// Gives the records of a sheet in order, without the skipped lines.
class RecordReader {
 public:
  explicit RecordReader(const Sheet& sheet) : sheet_(sheet), rest_(sheet.text) {}

  /// Nothing at the end. Refuses a broken quote.
  std::optional<Record> next();
  /// The same, but it ends at a broken quote.
  std::optional<Record> next_if_whole();
  bool is_broken() const noexcept { return broken_column_ != 0; }

 private:
  const Sheet& sheet_;
  std::string_view rest_;
  std::int64_t line_ = 1;
  bool after_blank_ = false;
  /// The column of the quote that ended the reading, or 0.
  std::size_t broken_column_ = 0;
};

/// The number of line breaks, of any kind.
std::int64_t count_breaks(std::string_view text);

/// Finds the separator, unless the options settle it. The sheet refers to `text`.
Sheet open_sheet(const std::filesystem::path& path, std::string_view text, const CsvOptions& options);

}  // namespace reel::io::csv
