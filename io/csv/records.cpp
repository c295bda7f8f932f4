#include "records.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <span>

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

struct Scan {
  std::vector<Record> records{};
  /// The record that ended the scan with a quote that is not closed, if its line is not 0.
  Record broken{};
};

Scan scan(std::string_view text, char separator, std::span<const std::int64_t> skipped, std::size_t most) {
  Scan result;
  bool after_blank = false;
  for (std::int64_t line = 1; !text.empty() && result.records.size() < most; ++line) {
    Record record{.line = line, .after_blank = after_blank};
    const bool skip = std::ranges::binary_search(skipped, line);
    Cells cells(text, separator);
    bool quoted = false;
    while (!cells.done() && !skip) {
      const Cell cell = cells.next();
      ++record.cells;
      quoted = quoted || cell.quoted;
      if (!cell.text.empty()) record.used = record.cells;
    }
    if (cells.broken()) {
      result.broken = record;
      break;
    }
    record.text = skip ? first_line(text) : text.substr(0, text.size() - cells.rest().size());
    // In a table of one column, "" is how an empty cell differs from a blank line.
    after_blank = record.used == 0 && !(quoted && record.cells == 1);
    if (!after_blank) result.records.push_back(record);
    if (quoted) line += count_breaks(record.text);
    text.remove_prefix(record.text.size());
    text.remove_prefix(break_length(text));
  }
  return result;
}

/// How much of a table `separator` makes of the start of the text: the records of the commonest length, each
/// counted up to twice as its cells are numbers. That tells "1,5;2,5" from "a;b,2". 0 if it makes none.
double rate(std::string_view text, char separator, std::span<const std::int64_t> skipped) {
  const std::vector<Record> records = scan(text, separator, skipped, 200).records;
  std::map<std::size_t, std::size_t> lengths;
  for (const Record& record : records)
    lengths[record.cells] += record.cells > 1 && !record.is_remark() ? 1 : 0;
  const auto commonest =
      std::ranges::max_element(lengths, {}, [](const auto& entry) { return entry.second; });
  if (commonest == lengths.end() || commonest->second == 0) return 0;
  const auto [width, count] = *commonest;
  const auto first = std::ranges::find(records, width, &Record::cells);
  const auto plain =
      std::count_if(first, records.end(), [](const Record& record) { return record.cells == 1; });
  if (plain > records.end() - first - plain) return 0;

  std::size_t numbers = 0;
  for (const Record& record : records) {
    for (Cells cells(record.text, separator); record.cells == width && !cells.done();)
      numbers += parse_number(cells.next().text).certain() ? 1 : 0;
  }
  // Text is full of spaces that separate nothing.
  if (separator == ' ' && 2 * numbers <= count * width) return 0;
  return static_cast<double>(count) + static_cast<double>(numbers) / static_cast<double>(width);
}

char find_separator(std::string_view text, std::span<const std::int64_t> skipped) {
  char best = ',';
  double best_rate = 0;
  // In a tie, the one that is less at home within a cell wins.
  for (const char separator : {'\t', ';', '|', ','}) {
    if (const double value = rate(text, separator, skipped); value > best_rate) {
      best = separator;
      best_rate = value;
    }
  }
  return best_rate == 0 && rate(text, ' ', skipped) > 0 ? ' ' : best;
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
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && separator_ != '\t')) rest_.remove_prefix(1);
}

bool Cells::at_cell_end() const {
  return rest_.empty() || rest_[0] == separator_ || is_break(rest_[0]) ||
         (separator_ == ' ' && rest_[0] == '\t');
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
  if (separator_ != ' ') skip_spaces();
  if (at_cell_end()) return {trim(inside), true};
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
    cell.text = trim(start.substr(0, start.size() - rest_.size()));
  }
  if (separator_ == ' ') skip_spaces();
  done_ = broken_ || rest_.empty() || is_break(rest_[0]);
  if (!done_ && separator_ != ' ') rest_.remove_prefix(1);
  return cell;
}

Sheet split(const std::filesystem::path& path, std::string_view text, const CsvOptions& options) {
  std::vector<std::int64_t> skipped = options.skip_lines;
  char separator = options.separator;
  // Excel's own way to name the separator.
  std::string_view declared = first_line(text);
  if (declared.size() == 7 && declared.front() == '"') declared = declared.substr(1, 5);
  if (declared.size() == 5 && lower(declared).starts_with("sep=") && declared.back() != '"') {
    skipped.push_back(1);
    if (separator == 0) separator = declared.back();
  }
  std::ranges::sort(skipped);
  if (separator == 0) separator = find_separator(text, skipped);

  Scan result = scan(text, separator, skipped, std::numeric_limits<std::size_t>::max());
  if (result.broken.line != 0) {
    refuse(path, "line ", result.broken.line, ", column ", result.broken.cells,
           ": a quote is opened and not closed, so the file is truncated or a quote is missing");
  }
  return {path, separator, std::move(result.records)};
}

}  // namespace reel::io::csv
