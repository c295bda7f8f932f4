#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// What the text of one cell can mean.
namespace reel::io::csv {

/// Without the spaces and invisible characters at both ends.
std::string_view trim(std::string_view text);

/// A text read as a number. "1,234" is one with either decimal mark, "1.5" with one, and "abc" with neither.
struct Number {
  std::optional<double> with_point{};
  std::optional<double> with_comma{};
  /// A currency sign before or after it, or a short unit after it.
  std::string_view unit{};

  bool valid() const noexcept { return with_point || with_comma; }
  bool ambiguous() const noexcept { return with_point && with_comma && *with_point != *with_comma; }
  /// Whether it is valid, and could not be a name such as "1st" or "2024 sales".
  bool certain() const noexcept;
};

Number parse_number(std::string_view text);
/// Only what C would read as a number, with `decimal` as its decimal mark.
Number parse_plain_number(std::string_view text, char decimal);

/// "true" or "false", in any letter case.
std::optional<bool> parse_truth(std::string_view text);

/// Whether the text is empty or one of `missing`.
bool is_empty(std::string_view text, std::span<const std::string> missing);

/// Whether the text is what programs put for a missing number, such as "NA", "?" or "#DIV/0!". Among
/// categories it is one more: "NA" is also Namibia.
bool is_missing_number(std::string_view text);

}  // namespace reel::io::csv
