// The lower half of a sheet shows how wide the table is, and which columns hold values: numbers or truth
// values. The header is then the record above the values that has the most words in those columns.

#include "layout.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <span>
#include <tuple>

#include "../reading.hpp"
#include "../text.hpp"
#include "cell.hpp"

namespace reel::io::csv {
namespace {

/// A header is sought no further down, and no more rows decide what the columns hold.
constexpr std::size_t most_sampled = 200;

/// What a record has in it.
struct Profile {
  std::size_t filled = 0;
  /// In the columns of values only.
  std::size_t values = 0;
  std::size_t words = 0;
  std::vector<double> numbers{};
  /// Whether its first cell ends in a colon and its second does not, as in "Rows:,150".
  bool labelled = false;

  bool ascends() const { return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end(); }
  bool descends() const { return std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end(); }
  bool is_whole() const {
    return std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  }
  bool is_years() const {
    const auto is_year = [](double x) { return x >= 1800 && x <= 2200; };
    return numbers.size() >= 2 && std::ranges::all_of(numbers, is_year) && is_whole() &&
           (ascends() || descends());
  }
  bool counts() const {
    return numbers.size() >= 3 && std::ranges::adjacent_find(numbers, [](double a, double b) {
                                    return b != a + 1;
                                  }) == numbers.end();
  }
};

/// The cells of `text`, after `unnamed` empty ones, as `width` names.
std::vector<std::string> names_in(const Sheet& sheet, std::string_view text, std::size_t width,
                                  std::size_t unnamed = 0) {
  std::vector<std::string> names(width);
  Cells cells(text, sheet.dialect);
  for (std::string& name : std::span(names).subspan(unnamed)) name = cells.next().unescaped();
  return names;
}

/// NumPy writes "# " before a header. In "# of rooms" it is a word.
std::string_view uncommented(std::string_view text) {
  return text.starts_with("# ") && !text.starts_with("# of ") ? text.substr(2) : text;
}

class Finder {
 public:
  Finder(const Sheet& sheet, const CsvOptions& options) : sheet_(sheet), options_(options) {}

  TableLayout find() {
    measure();
    sample_head();
    find_top();
    find_last();
    return std::move(layout_);
  }

 private:
  void note(const Record& record, std::string_view what) {
    layout_.notes.push_back(detail::join({"line ", record.line, ": ", what, quote(record.text)}));
  }

  /// Finds the width, and from the last records the columns of values.
  void measure() {
    std::map<std::size_t, std::size_t> counts;
    std::size_t most_used = 1;
    std::size_t records = 0;
    for (RecordReader reader(sheet_); const std::optional<Record> record = reader.next();) {
      if (record->blank) continue;
      ++records;
      counts[record->cells] += record->is_remark() ? 0 : 1;
      most_used = std::max(most_used, record->used);
      if (tail_.size() == most_sampled) tail_.pop_front();
      tail_.push_back(*record);
    }
    if (records == 0) refuse(sheet_.path, "the file is empty");
    // Titles are single cells, and a short table may have more of them than rows.
    if (records > 1 && tail_.back().cells > 1 && tail_[tail_.size() - 2].cells > 1) counts.erase(1);
    // The commonest number of cells, less those at the end that no record fills.
    const auto commonest = std::ranges::max_element(
        counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
    width_ = layout_.width = std::min(commonest->first, most_used);

    votes_.resize(width_);
    for (std::size_t i = tail_.size() - std::min((records + 1) / 2, tail_.size()); i < tail_.size(); ++i) {
      if (!tail_[i].fits(width_)) continue;
      Cells cells = sheet_.cells(tail_[i]);
      for (int& vote : votes_) {
        const std::string_view text = cells.next().text;
        if (!is_vacant(text)) vote += parse_number(text).certain() || parse_truth(text) ? 1 : -1;
      }
    }
  }

  /// Of the comments that open the sheet, however many, it keeps only the last.
  void sample_head() {
    RecordReader reader(sheet_);
    for (std::optional<Record> record; head_.size() < 2 * most_sampled && (record = reader.next());) {
      if (record->blank) continue;
      if (head_.size() == 1 && layout_.is_comment(head_[0]) && layout_.is_comment(*record)) head_.clear();
      head_.push_back(*record);
    }
  }

  void find_top() {
    const bool has_values = std::ranges::any_of(votes_, [](int vote) { return vote > 0; });
    if (options_.header == false) return take_as_first_row(find_first_row());
    if (const auto header = has_values ? find_header_above_values() : find_header_above_text()) {
      // Between rows of text nothing shows which is the header, so a line that the user calls one comes
      // first.
      const bool yields =
          !has_values && options_.header == true && width_ > 2 && is_below_short_header(*header);
      return yields ? take_as_short_header(*header - 1) : take_as_header(*header);
    }
    const std::size_t first = find_first_row();
    if (is_below_short_header(first)) return take_as_short_header(first - 1);
    const Record* above = first > 0 && !head_[first].after_blank ? &head_[first - 1] : nullptr;
    if (options_.header == true && above != nullptr && can_name_columns(*above))
      return take_as_header(first - 1);
    if (above != nullptr && !above->is_remark()) check_title(*above, head_[first]);
    if (options_.header == true) return take_as_header(first);
    note(head_[first], "taken for data, since no line looks like a header; if it is one, set header: ");
    take_as_first_row(first);
  }

  void take_as_first_row(std::size_t index) {
    layout_.top = head_[index].line;
    layout_.names.resize(width_);
  }

  void take_as_header(std::size_t index) {
    const Record& header = head_[index];
    const std::string_view text = uncommented(header.text);
    if (used_cells(text) > width_) refuse_length(sheet_, header, "the rows below have ", width_);
    layout_.header = header;
    layout_.top = header.line;
    layout_.names = names_in(sheet_, text, width_);
    if (index + 1 == head_.size() || std::ranges::none_of(votes_, [](int vote) { return vote > 0; })) return;
    const Record& below = head_[index + 1];
    if (const Profile row = profile(below);
        below.fits(width_) && row.values + row.words == 0 && row.filled == width_)
      note(below, "kept as a row without values; if it holds units, skip the line: ");
  }

  void take_as_short_header(std::size_t index) {
    layout_.header = head_[index];
    layout_.top = head_[index].line;
    layout_.names = names_in(sheet_, head_[index].text, width_, 1);
    note(head_[index], "taken for a header that leaves out the column of row names, as R's does: ");
  }

  /// Notes below a table are set off by a blank line.
  void find_last() {
    layout_.last = tail_.back();
    for (std::size_t i = tail_.size() - 1; i > 0 && width_ > 1; --i) {
      const Record& before = tail_[i - 1];
      if (tail_[i].used != 1 || profile(tail_[i]).values > 0 ||
          before.line < layout_.top + (layout_.header ? 1 : 0))
        break;
      if (tail_[i].after_blank) layout_.last = before;
    }
    for (auto record = tail_.rbegin(); record != tail_.rend() && layout_.is_comment(layout_.last); ++record) {
      if (record->line < layout_.last.line) layout_.last = *record;
    }
  }

  bool is_vacant(std::string_view text) const {
    return is_empty(text, options_.missing) || is_missing_number(text);
  }

  std::size_t used_cells(std::string_view text) const {
    std::size_t used = 0;
    Cells cells(text, sheet_.dialect);
    for (std::size_t count = 1; !cells.done(); ++count) used = cells.next().text.empty() ? used : count;
    return used;
  }

  Profile profile(const Record& record) const {
    Profile result;
    Cells cells = sheet_.cells(record);
    for (std::size_t c = 0; c < width_ && !cells.done(); ++c) {
      const std::string_view text = cells.next().text;
      result.filled += text.empty() ? 0 : 1;
      if (c < 2) result.labelled = c == 0 ? text.ends_with(':') : result.labelled && !text.ends_with(':');
      if (votes_[c] <= 0 || is_vacant(text)) continue;
      const Number number = parse_number(text);
      if (number.certain())
        result.numbers.push_back(number.with_point.value_or(number.with_comma.value_or(0)));
      ++(number.certain() || parse_truth(text) ? result.values : result.words);
    }
    return result;
  }

  /// Whether a record may name the columns: it reaches across, and is more than a padded title.
  bool spans(const Record& record) const {
    return record.cells >= width_ && (record.used > 1 || width_ == 1) && !layout_.is_comment(record);
  }

  /// Whether a record has too much in it to be a title, or a detail of the export.
  bool is_full(const Profile& here) const { return 2 * here.filled > width_ && !here.labelled; }

  std::optional<std::size_t> find_header_above_values() {
    std::optional<std::size_t> best;
    std::tuple<std::size_t, bool, std::size_t> best_rank;
    for (std::size_t i = 0; i < std::min(head_.size(), most_sampled); ++i) {
      const Record& record = head_[i];
      if (!spans(record)) continue;
      const Profile here = profile(record);
      // A word among numbers is a fault in a row, unless they ascend, as wavelengths in a header do.
      if (here.words > 0 && (here.words >= here.values || here.ascends() || here.is_years())) {
        const std::tuple rank(here.words, !record.text.starts_with("# "), here.filled);
        if (!best || rank > best_rank || (rank == best_rank && record.after_blank)) best = i;
        best_rank = std::max(best_rank, rank);
        const bool heads_rows =
            here.filled == width_ && !record.is_remark() && i + 1 < head_.size() && !head_[i + 1].after_blank;
        if (options_.header == true && heads_rows) return best;
      } else if (!best && here.values > 0 && has_empty_corner(i)) {
        note(record, "taken for a header, since its first cell is empty above a full column: ");
        return i;
      } else if (here.values > 0 && is_full(here)) {
        // Years can stand below a line that would do as a header, such as "Source,World Bank".
        const bool weak = !best || (options_.header != true && 2 * std::get<2>(best_rank) <= width_);
        return weak && has_numbers_as_names(i) ? i : best;
      }
    }
    return best;
  }

  std::optional<std::size_t> find_header_above_text() {
    const auto found = std::ranges::find_if(
        head_, [&](const Record& record) { return spans(record) && is_full(profile(record)); });
    if (found == head_.end()) return std::nullopt;
    const auto index = static_cast<std::size_t>(found - head_.begin());
    if (options_.header == true) return index;
    if (recurs(index)) return std::nullopt;
    note(*found, "taken for the header, though the rows are text too: ");
    return index;
  }

  std::span<const Record> records_below(std::size_t index) const {
    return std::span(head_).subspan(index + 1, std::min(head_.size() - index - 1, most_sampled));
  }

  /// Whether a cell of a record comes again in its column, as no name would.
  bool recurs(std::size_t index) const {
    return std::ranges::any_of(records_below(index), [&](const Record& record) {
      Cells theirs = sheet_.cells(record);
      for (Cells ours = sheet_.cells(head_[index]); !ours.done() && !theirs.done();) {
        const std::string_view text = ours.next().text;
        if (text == theirs.next().text && !text.empty()) return true;
      }
      return false;
    });
  }

  /// Whether the first row lacks only its first cell, which all below have: pandas writes its index so.
  bool has_empty_corner(std::size_t index) const {
    const auto lacks_first = [&](const Record& record) { return sheet_.cells(record).next().text.empty(); };
    const std::span<const Record> below = records_below(index);
    return lacks_first(head_[index]) && profile(head_[index]).filled + 1 == width_ && !below.empty() &&
           std::ranges::none_of(below, lacks_first) && index == find_first_row();
  }

  bool has_numbers_as_names(std::size_t index) {
    if (index + 1 == head_.size()) return false;
    const Record& record = head_[index];
    const Profile here = profile(record);
    const Profile below = profile(head_[index + 1]);
    // pandas numbers columns from 0. People do from 1, which is also a likely row unless fractions follow.
    if (!options_.header && here.counts() && !below.counts() &&
        (here.numbers[0] == 0 || (here.numbers[0] == 1 && !below.is_whole()))) {
      refuse(sheet_.path, "line ", record.line, ", column 1: ", quote(record.text),
             " may be a row or the names of the columns; say whether there is a header");
    }
    if (!here.is_years() || below.is_years()) return false;
    // A column of years, beside a value that looks like one.
    if (!below.numbers.empty() && std::abs(below.numbers[0] - here.numbers[0]) <= 1) return false;
    if (!options_.header) note(record, "taken for a header of years: ");
    return true;
  }

  std::size_t find_first_row() const {
    const auto found = std::ranges::find_if(head_, [&](const Record& record) {
      const Profile here = profile(record);
      return (here.values > 0 || spans(record)) && !here.labelled && !layout_.is_comment(record);
    });
    return found == head_.end() ? 0 : found - head_.begin();
  }

  /// Whether the line above a row names all its cells but the first, which is the row's own name.
  bool is_below_short_header(std::size_t index) const {
    if (index == 0 || head_[index].after_blank) return false;
    const Record& above = head_[index - 1];
    if (above.is_remark() || above.cells + 1 != width_ || profile(above).filled != above.cells) return false;
    const bool has_row_names = votes_[0] <= 0 || head_[index].text.starts_with('"');
    // A single cell is as likely a title.
    return options_.header == true ? has_row_names || width_ > 2 : has_row_names && width_ > 2;
  }

  /// Whether a line that looks like a title or a comment has a cell for each column.
  bool can_name_columns(const Record& record) const {
    if (layout_.is_comment(record)) return used_cells(uncommented(record.text)) == width_;
    return record.cells >= width_ && !profile(record).labelled;
  }

  /// The line above the first row may be no title, but a header that does not fit.
  void check_title(const Record& above, const Record& first) const {
    if (above.used > 1 && above.cells < width_) refuse_length(sheet_, above, "the rows below have ", width_);
    if (width_ == 2 && above.cells == 1 && sheet_.dialect.separator == ',' && options_.separator == 0 &&
        parse_number(first.text).with_comma) {
      refuse(sheet_.path, "line ", first.line, ", column 1: ", quote(first.text),
             " may be one number or two; set the separator to ';' for one, or ',' for two");
    }
  }

  const Sheet& sheet_;
  const CsvOptions& options_;
  /// The first and the last records that are not blank.
  std::vector<Record> head_;
  std::deque<Record> tail_;
  std::size_t width_ = 0;
  /// For each column, its values less its words.
  std::vector<int> votes_;
  TableLayout layout_;
};

TableLayout strict_layout(const Sheet& sheet, const CsvOptions& options) {
  const std::optional<Record> first = RecordReader(sheet).next();
  if (!first) refuse(sheet.path, "the file is empty");
  TableLayout layout{.width = first->cells, .top = first->line, .last = {.line = INT64_MAX}};
  if (options.header != false) layout.header = first;
  layout.names = names_in(sheet, layout.header ? first->text : "", layout.width);
  return layout;
}

}  // namespace

TableLayout find_layout(const Sheet& sheet, const CsvOptions& options) {
  return options.strict ? strict_layout(sheet, options) : Finder(sheet, options).find();
}

void refuse_length(const Sheet& sheet, const Record& record, std::string_view others, std::size_t width) {
  const std::string_view after =
      sheet.text.substr(record.text.data() + record.text.size() - sheet.text.data());
  const bool cut = record.cells < width && after.find_first_not_of("\r\n") == std::string::npos;
  refuse(sheet.path, "line ", record.line, ", column ", std::min(record.cells, width) + 1, ": the line has ",
         record.cells, record.cells == 1 ? " cell, and " : " cells, and ", others, width,
         cut ? ", so the file may be truncated" : "",
         "; mend it, skip the line, or set the separator: ", quote(record.text));
}

}  // namespace reel::io::csv
