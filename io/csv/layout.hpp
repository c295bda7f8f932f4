#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "records.hpp"

namespace reel::io::csv {

/// Where the table lies within a sheet, as far as its two ends show.
struct TableLayout {
  std::size_t width = 0;
  std::optional<Record> header{};
  /// One for each column; empty where the file has none.
  std::vector<std::string> names{};
  /// The line of the header, or else of the first row. What is above it is a title.
  std::int64_t top = 0;
  /// The last record before the footnotes and closing comments.
  Record last{};
  /// What had to be assumed.
  std::vector<std::string> notes{};

  /// A row may start with "#" too: a colour, a rank, or a spreadsheet's error.
  bool is_comment(const Record& record) const {
    return record.text.starts_with("# ")
               ? !record.fits(width) || record.used == 1
               : record.is_remark() && record.cells == 1 && (width > 1 || record.text[0] == '`');
  }
};

TableLayout find_layout(const Sheet& sheet, const CsvOptions& options);

/// Refuses a record whose number of cells is not `width`, which `others` have.
[[noreturn]] void refuse_length(const Sheet& sheet, const Record& record, std::string_view others,
                                std::size_t width);

}  // namespace reel::io::csv
