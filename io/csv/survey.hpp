#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cell.hpp"
#include "grid.hpp"

namespace reel::io::csv {

/// A cell that a message may have to point at.
struct Place {
  std::int64_t line = 0;
  std::string_view text{};

  explicit operator bool() const noexcept { return line != 0; }
};

/// What the cells of one column are like. Empty cells and missing numbers count for nothing.
struct Survey {
  static constexpr std::size_t many_words = 10;

  /// Whether the cells that are no numbers are faults, rather than the column being categories.
  bool is_measured() const;
  bool is_truth() const { return truths > 0 && truths == numbers + words; }

  /// Whether any cell has text at all.
  bool filled = false;
  /// That of most numbers. A number with another is a word.
  std::string_view unit{};
  std::int64_t numbers = 0;
  std::int64_t words = 0;
  std::int64_t truths = 0;
  /// Up to `many_words`.
  std::vector<std::string_view> distinct_words{};
  /// The first cell of each kind. The others are numbers: with only one decimal mark, or differently with
  /// both.
  Place word{};
  Place only_point{};
  Place only_comma{};
  Place ambiguous{};
};

/// A cell as a number; not valid if it is empty.
Number read_number(std::string_view text, const CsvOptions& options);

/// One for each column.
std::vector<Survey> survey_columns(const Grid& grid, const CsvOptions& options);

}  // namespace reel::io::csv
