#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layout.hpp"

namespace reel::io::csv {

/// What a record is to the table.
enum class Role : std::uint8_t {
  row,
  header,
  title,
  repeated_header,
  comment,
  blank,
  empty_row,
  totals,
  footnote
};

/// The table within a sheet, without the titles above it and the totals and remarks below.
struct Grid {
  const Sheet& sheet;
  TableLayout layout;
  /// At least one. All fit the columns.
  std::int64_t rows = 0;
  bool ends_in_totals = false;
  std::vector<std::string> notes{};

  Role role_of(const Record& record) const;

  /// Calls `f(record)` for each row.
  template <class F>
  void for_each_row(const F& f) const {
    for (RecordReader reader(sheet); const std::optional<Record> record = reader.next();) {
      if (role_of(*record) == Role::row) f(*record);
    }
  }
};

Grid find_grid(const Sheet& sheet, const CsvOptions& options);

}  // namespace reel::io::csv
