#pragma once

#include <string>
#include <vector>

#include "records.hpp"

namespace reel::io::csv {

/// The table within a sheet, without the titles above it and the totals and remarks below.
struct Grid {
  /// One for each column; empty where the file has none.
  std::vector<std::string> names{};
  /// At least one. All fit the columns.
  std::vector<Record> rows{};
  std::vector<std::string> notes{};
};

Grid find_grid(const Sheet& sheet, const CsvOptions& options);

}  // namespace reel::io::csv
