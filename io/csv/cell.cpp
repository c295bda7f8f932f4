#include "cell.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "../text.hpp"

namespace reel::io::csv {
namespace {

using Words = std::span<const std::string_view>;
using namespace std::string_view_literals;

/// Old programs end a file with 0x1a, fixed-width exports pad with NUL, and joined files keep their marks.
constexpr std::array blanks{" "sv,      "\t"sv,     "\0"sv,     "\x1a"sv,   "\u00a0"sv,
                            "\u2009"sv, "\u200b"sv, "\u202f"sv, "\u3000"sv, "\ufeff"sv};
constexpr std::array group_marks{" "sv, "'"sv, "\u00a0"sv, "\u2009"sv, "\u202f"sv, "’"sv};
constexpr std::array minus_signs{"-"sv, "−"sv, "–"sv};
constexpr std::array currencies{"$"sv, "€"sv,  "£"sv,   "¥"sv,    "₹"sv,    "₩"sv,
                                "₽"sv, "R$"sv, "US$"sv, "CHF "sv, "EUR "sv, "USD "sv};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Removes the one of `words` that `text` starts with, and gives it.
std::string_view take(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (!text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return word;
  }
  return {};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool is_one_of(std::string_view text, Words lower_case) {
  return text.size() < 10 && std::ranges::count(lower_case, lower(text)) > 0;
}

/// Digits in groups, then `decimal` and more digits, then an exponent.
std::optional<double> read_digits(std::string_view text, char decimal) {
  std::string plain(take_digits(text));
  const std::array other_mark{decimal == '.' ? ","sv : "."sv};
  // The first group has 1 to 3 digits and the last has 3. In India those between have 2.
  std::size_t group = 3;
  for (bool first = true; !take(text, other_mark).empty() || !take(text, group_marks).empty();
       first = false) {
    if (first && (plain.empty() || plain.size() > 3 || plain[0] == '0')) return std::nullopt;
    const std::string_view digits = take_digits(text);
    group = digits.size();
    if (group != 2 && group != 3) return std::nullopt;
    plain += digits;
  }
  if (group != 3) return std::nullopt;
  if (text.starts_with(decimal)) {
    text.remove_prefix(1);
    plain.append(".").append(take_digits(text));
  }
  if (plain.empty()) return std::nullopt;
  return parse_double(plain.append(text));
}

/// Most cells are a number as C writes it. That is no number with a decimal comma, unless it is whole, or has
/// three digits after the point and so needs the long way.
std::optional<Number> read_plain(std::string_view text) {
  const std::optional<double> parsed = parse_double(text);
  if (!parsed) return std::nullopt;
  const double value = *parsed;
  if (std::isnan(value)) return Number{};
  const std::size_t point = text.find('.');
  if (point == std::string::npos) return Number{value, value};
  if (text.size() - point == 4) return std::nullopt;
  return Number{value};
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto visible = [](char c) { return c > ' ' && c < '\x7f'; };
  while (!text.empty() && !visible(text.front()) && !take(text, blanks).empty()) {
  }
  while (!text.empty() && !visible(text.back())) {
    const auto* blank =
        std::ranges::find_if(blanks, [&](std::string_view word) { return text.ends_with(word); });
    if (blank == blanks.end()) break;
    text.remove_suffix(blank->size());
  }
  return text;
}

bool Number::certain() const noexcept { return valid() && std::ranges::none_of(unit, is_letter); }

Number parse_number(std::string_view text) {
  if (const std::optional<Number> plain = read_plain(text)) return *plain;

  // Accountants write (5) and 5- for -5.
  int minuses = 0;
  if (text.size() > 2 && text.front() == '(' && text.back() == ')') {
    text = text.substr(1, text.size() - 2);
    ++minuses;
  }
  Number number;
  if (text.starts_with('+')) text.remove_prefix(1);
  minuses += take(text, minus_signs).empty() ? 0 : 1;
  number.unit = trim(take(text, currencies));
  text = trim(text);
  minuses += take(text, minus_signs).empty() ? 0 : 1;

  const std::size_t last_digit = text.find_last_of("0123456789");
  if (last_digit == std::string::npos) return {};
  std::string_view after = text.substr(last_digit + 1);
  minuses += take(after, minus_signs).empty() ? 0 : 1;
  after = trim(after);
  constexpr std::size_t longest_unit = 12;
  if (minuses > 1 || after.size() > longest_unit || after.find_first_of(" ,;|\t\"") != std::string::npos ||
      (!after.empty() && !number.unit.empty())) {
    return {};
  }
  if (!after.empty()) number.unit = after;

  const auto read = [&](char decimal) {
    const std::optional<double> value = read_digits(text.substr(0, last_digit + 1), decimal);
    return value && minuses == 1 ? -*value : value;
  };
  number.with_point = read('.');
  number.with_comma = read(',');
  return number;
}

Number parse_plain_number(std::string_view text, char decimal) {
  std::string plain(text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0));
  for (char& c : plain) c = c == decimal ? '.' : c == '.' ? ' ' : c;
  const std::optional<double> value = parse_double(plain);
  return {value, value};
}

std::optional<bool> parse_truth(std::string_view text) {
  if (!is_one_of(text, std::array{"false"sv, "true"sv})) return std::nullopt;
  return text.size() == "true"sv.size();
}

bool is_empty(std::string_view text, std::span<const std::string> missing) {
  return text.empty() || std::ranges::count(missing, text) > 0;
}

bool is_missing_number(std::string_view text) {
  constexpr std::array words{"na"sv,   "n/a"sv,  "n.a."sv, "<na>"sv, "nan"sv,  "-nan"sv,
                             "null"sv, "none"sv, "\\n"sv,  "?"sv,    "."sv,    ".."sv,
                             "-"sv,    "--"sv,   "–"sv,    "—"sv,    "#n/a"sv, "#nv"sv};
  const bool spreadsheet_error = text.starts_with('#') && (text.ends_with('!') || text.ends_with('?'));
  return spreadsheet_error || is_one_of(text, words);
}

}  // namespace reel::io::csv
