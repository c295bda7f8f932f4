#include "records.hpp"

#include <algorithm>
#include <compare>
#include <map>

#include "../reading.hpp"
#include "../text.hpp"
#include "cell.hpp"

namespace reel::io::csv {
namespace {

bool is_break(char c) { return c == '\n' || c == '\r'; }

/// The length of the line break that `text` starts with. Python on Windows is apt to write the longest.
std::size_t break_length(std::string_view text) {
  if (text.empty() || !is_break(text[0])) return 0;
  return text.starts_with("\r\r\n") ? 3 : text.starts_with("\r\n") ? 2 : 1;
}

std::string_view first_line(std::string_view text) {
  return {text.begin(), std::ranges::find_if(text, is_break)};
}

/// How much of a table a separator makes of the start of a text. The greater wins.
struct Rating {
  /// Whether it cuts every line, the first too, into the same number of cells.
  bool uniform = false;
  /// The records of the commonest length, each counted up to twice as its cells are numbers. That tells
  /// "1,5;2,5" from "a;b,2". 0 if it makes no table.
  double weight = 0;

  auto operator<=>(const Rating&) const = default;
};

Rating rate(const Sheet& sheet) {
  constexpr std::size_t most_rated = 200;
  std::vector<Record> records;
  RecordReader reader(sheet);
  for (std::optional<Record> record; records.size() < most_rated && (record = reader.next_if_whole());) {
    if (!record->blank && !record->text.starts_with("# ")) records.push_back(*record);
  }
  std::map<std::size_t, std::size_t> lengths;
  for (const Record& record : records)
    lengths[record.cells] += record.cells > 1 && !record.is_remark() ? 1 : 0;
  const auto commonest =
      std::ranges::max_element(lengths, {}, [](const auto& entry) { return entry.second; });
  if (commonest == lengths.end() || commonest->second == 0) return {};
  const auto [width, count] = *commonest;
  const auto first = std::ranges::find(records, width, &Record::cells);
  const auto plain =
      std::count_if(first, records.end(), [](const Record& record) { return record.cells == 1; });
  if (plain > records.end() - first - plain) return {};

  std::size_t numbers = 0;
  for (const Record& record : records) {
    for (Cells cells = sheet.cells(record); record.cells == width && !cells.done();)
      numbers += parse_number(cells.next().text).certain() ? 1 : 0;
  }
  // Text is full of spaces that separate nothing.
  if (sheet.dialect.separator == ' ' && 2 * numbers <= count * width) return {};
  return {lengths.size() == 1 && !reader.is_broken(),
          static_cast<double>(count) + static_cast<double>(numbers) / static_cast<double>(width)};
}

char find_separator(Sheet sheet) {
  const auto rating_of = [&](char separator) {
    sheet.dialect.separator = separator;
    return rate(sheet);
  };
  char best = ',';
  Rating best_rating;
  // In a tie, the one that is less at home within a cell wins.
  for (const char separator : {'\t', ';', '|', ','}) {
    if (const Rating rating = rating_of(separator); rating > best_rating) {
      best = separator;
      best_rating = rating;
    }
  }
  return best_rating.weight == 0 && rating_of(' ').weight > 0 ? ' ' : best;
}

}  // namespace

std::int64_t count_breaks(std::string_view text) {
  std::int64_t count = 0;
  while (!text.empty()) {
    const std::size_t length = break_length(text);
    count += length > 0 ? 1 : 0;
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return count;
}

std::string Cell::unescaped() const {
  if (!quoted) return std::string(text);
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    result += is_break(rest[0]) ? '\n' : rest[0];
    rest.remove_prefix(rest.starts_with("\"\"") ? 2 : std::max<std::size_t>(break_length(rest), 1));
  }
  return result;
}

void Cells::skip_spaces() {
  if (dialect_.strict) return;
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && dialect_.separator != '\t'))
    rest_.remove_prefix(1);
}

bool Cells::at_cell_end() const {
  return rest_.empty() || rest_[0] == dialect_.separator || is_break(rest_[0]) ||
         (rest_[0] == '\t' && dialect_.separates_by_runs());
}

Cell Cells::quoted_cell() {
  const std::string_view start = rest_;
  std::size_t close = start.find('"', 1);
  while (close != std::string::npos && start.substr(close).starts_with("\"\""))
    close = start.find('"', close + 2);
  if (close == std::string::npos) {
    broken_ = true;
    return {};
  }
  const std::string_view inside = start.substr(1, close - 1);
  rest_.remove_prefix(close + 1);
  if (!dialect_.separates_by_runs()) skip_spaces();
  if (at_cell_end()) return {dialect_.strict ? inside : trim(inside), true};
  // More follows. On one line the quotes are mere text, as in: "Big" Joe. Over several, one is missing.
  broken_ = std::ranges::any_of(inside, is_break);
  rest_ = start;
  return {};
}

Cell Cells::next() {
  if (done_) return {};
  skip_spaces();
  Cell cell = rest_.starts_with('"') ? quoted_cell() : Cell{};
  if (!cell.quoted) {
    const std::string_view start = rest_;
    while (!at_cell_end()) rest_.remove_prefix(1);
    const std::string_view text = start.substr(0, start.size() - rest_.size());
    cell.text = dialect_.strict ? text : trim(text);
    broken_ = broken_ || (dialect_.strict && text.find('"') != std::string::npos);
  }
  if (dialect_.separates_by_runs()) skip_spaces();
  done_ = broken_ || rest_.empty() || is_break(rest_[0]);
  if (!done_ && !dialect_.separates_by_runs()) rest_.remove_prefix(1);
  return cell;
}

std::optional<Record> RecordReader::next_if_whole() {
  const auto pass = [&](std::string_view text) {
    rest_.remove_prefix(text.size());
    rest_.remove_prefix(break_length(rest_));
    ++line_;
  };
  for (; !rest_.empty() && std::ranges::binary_search(sheet_.skipped, line_); after_blank_ = true)
    pass(first_line(rest_));
  if (rest_.empty() || is_broken()) return std::nullopt;

  Record record{.line = line_, .after_blank = after_blank_};
  Cells cells(rest_, sheet_.dialect);
  bool quoted = false;
  while (!cells.done()) {
    const Cell cell = cells.next();
    ++record.cells;
    quoted = quoted || cell.quoted;
    if (!cell.text.empty()) record.used = record.cells;
  }
  if (cells.broken()) {
    broken_column_ = record.cells;
    return std::nullopt;
  }
  record.text = rest_.substr(0, rest_.size() - cells.rest().size());
  // In a table of one column, "" is how an empty cell differs from a blank line.
  record.blank = after_blank_ = record.used == 0 && !(quoted && record.cells == 1) && !sheet_.dialect.strict;
  if (quoted) line_ += count_breaks(record.text);
  pass(record.text);
  return record;
}

std::optional<Record> RecordReader::next() {
  std::optional<Record> record = next_if_whole();
  if (is_broken()) {
    refuse(sheet_.path, "line ", line_, ", column ", broken_column_,
           sheet_.dialect.strict
               ? ": a quote is not closed, or stands where RFC 4180 allows none"
               : ": a quote is opened and not closed, so the file is truncated or a quote is missing");
  }
  return record;
}

Sheet open_sheet(const std::filesystem::path& path, std::string_view text, const CsvOptions& options) {
  Sheet sheet{path, text, {options.separator, options.strict}, options.skip_lines};
  char& separator = sheet.dialect.separator;
  // Excel's own way to name the separator.
  std::string_view declared = options.strict ? "" : first_line(text);
  if (declared.size() == 7 && declared.front() == '"') declared = declared.substr(1, 5);
  if (declared.size() == 5 && lower(declared).starts_with("sep=") && declared.back() != '"') {
    sheet.skipped.push_back(1);
    if (separator == 0) separator = declared.back();
  }
  std::ranges::sort(sheet.skipped);
  if (separator == 0) separator = options.strict ? ',' : find_separator(sheet);
  return sheet;
}

}  // namespace reel::io::csv
