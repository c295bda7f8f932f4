// The lower half of a sheet shows how wide the table is, and which columns hold values: numbers or truth
// values. The header is then the record above the values that has the most words in those columns.

#include "grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "../reading.hpp"
#include "../text.hpp"
#include "cell.hpp"

namespace reel::io::csv {
namespace {

using Records = std::span<const Record>;

/// A header is sought no further down, and no more rows decide what the columns hold.
constexpr std::size_t most_sampled = 200;

/// What a record has in it.
struct Profile {
  std::size_t filled = 0;
  /// In the columns of values only.
  std::size_t values = 0;
  std::size_t words = 0;
  std::vector<double> numbers{};
  /// Whether its first cell ends in a colon, as in "Rows:,150".
  bool labelled = false;

  bool ascends() const { return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end(); }
  bool is_whole() const {
    return std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  }
  bool is_years() const {
    const auto is_year = [](double x) { return x >= 1800 && x <= 2200; };
    return numbers.size() >= 2 && std::ranges::all_of(numbers, is_year) && is_whole() && ascends();
  }
  bool counts() const {
    return numbers.size() >= 3 && std::ranges::adjacent_find(numbers, [](double a, double b) {
                                    return b != a + 1;
                                  }) == numbers.end();
  }
};

class Finder {
 public:
  Finder(const Sheet& sheet, const CsvOptions& options)
      : sheet_(sheet), options_(options), records_(sheet.records) {}

  Grid find() {
    if (records_.empty()) refuse(sheet_.path, "the file is empty");
    width_ = find_width();
    holds_values_ = find_columns_of_values();
    std::optional<std::size_t> header;
    if (options_.header != false)
      header =
          std::ranges::count(holds_values_, true) > 0 ? find_header_above_values() : find_header_above_text();
    if (!header && options_.header == true) header = find_first_row();
    const std::size_t top = header ? *header : find_first_row();
    if (!header && !options_.header) check_headless(top);
    if (top > 0) {
      note(records_[0],
           top == 1 ? "left out as a title: "
                    : detail::join({"left out as a title, down to line ", records_[top - 1].line, ": "}));
    }

    if (header && records_[top].used > width_) refuse_length(records_[top], "the rows below have ");
    grid_.names.resize(width_);
    if (header) {
      Cells names = sheet_.cells(records_[top]);
      for (std::string& name : grid_.names) name = names.next().unescaped();
    }
    collect_rows(records_.subspan(header ? top + 1 : top), header ? &records_[top] : nullptr);
    if (grid_.rows.empty())
      refuse(sheet_.path, "it has no rows below its header, in line ", records_[top].line);
    if (is_total(grid_.rows.back(), Records(grid_.rows).first(grid_.rows.size() - 1))) {
      note(grid_.rows.back(), "left out as a row of totals: ");
      grid_.rows.pop_back();
    }
    return std::move(grid_);
  }

 private:
  void note(const Record& record, std::string_view what) {
    if (grid_.notes.size() < 20)
      grid_.notes.push_back(detail::join({"line ", record.line, ": ", what, quote(record.text)}));
  }

  [[noreturn]] void refuse_length(const Record& record, std::string_view others) const {
    const bool cut = record.cells < width_ && &record == &records_.back();
    refuse(sheet_.path, "line ", record.line, ", column ", std::min(record.cells, width_) + 1,
           ": the line has ", record.cells, record.cells == 1 ? " cell, and " : " cells, and ", others,
           width_, cut ? ", so the file may be truncated" : "",
           "; mend it, skip the line, or set the separator: ", quote(record.text));
  }

  bool is_vacant(std::string_view text) const {
    return is_empty(text, options_.missing) || is_missing_number(text);
  }

  /// The commonest number of cells, less those at the end that no record fills.
  std::size_t find_width() const {
    // Titles are single cells, and a short table may have more of them than rows.
    const bool wide =
        records_.size() > 1 && records_.back().cells > 1 && records_[records_.size() - 2].cells > 1;
    std::map<std::size_t, std::size_t> counts;
    std::size_t most_used = 1;
    for (const Record& record : records_) {
      counts[record.cells] += record.is_remark() || (wide && record.cells == 1) ? 0 : 1;
      most_used = std::max(most_used, record.used);
    }
    const auto commonest = std::ranges::max_element(
        counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
    return std::min(commonest->first, most_used);
  }

  std::vector<bool> find_columns_of_values() const {
    std::vector<int> votes(width_);
    for (const Record& record : records_.last(std::min((records_.size() + 1) / 2, most_sampled))) {
      if (!record.fits(width_)) continue;
      Cells cells = sheet_.cells(record);
      for (int& vote : votes) {
        const std::string_view text = cells.next().text;
        if (!is_vacant(text)) vote += parse_number(text).certain() || parse_truth(text) ? 1 : -1;
      }
    }
    std::vector<bool> result(width_);
    for (std::size_t c = 0; c < width_; ++c) result[c] = votes[c] > 0;
    return result;
  }

  Profile profile(const Record& record) const {
    Profile result;
    Cells cells = sheet_.cells(record);
    for (std::size_t c = 0; c < width_ && !cells.done(); ++c) {
      const std::string_view text = cells.next().text;
      result.filled += text.empty() ? 0 : 1;
      result.labelled = result.labelled || (c == 0 && text.ends_with(':'));
      if (!holds_values_[c] || is_vacant(text)) continue;
      const Number number = parse_number(text);
      if (number.certain())
        result.numbers.push_back(number.with_point.value_or(number.with_comma.value_or(0)));
      ++(number.certain() || parse_truth(text) ? result.values : result.words);
    }
    return result;
  }

  /// Whether a record may name the columns: it reaches across, and is more than a padded title.
  bool spans(const Record& record) const {
    return record.cells >= width_ && (record.used > 1 || width_ == 1) && !is_comment(record);
  }

  /// Whether a record has too much in it to be a title, or a detail of the export.
  bool is_full(const Profile& here) const { return 2 * here.filled > width_ && !here.labelled; }

  std::optional<std::size_t> find_header_above_values() {
    std::optional<std::size_t> best;
    std::tuple<std::size_t, bool, std::size_t> best_rank;
    for (std::size_t i = 0; i < std::min(records_.size(), most_sampled); ++i) {
      if (!spans(records_[i])) continue;
      const Profile here = profile(records_[i]);
      // A word among numbers is a fault in a row, unless they ascend, as wavelengths in a header do.
      if (here.words > 0 && (here.words >= here.values || here.ascends())) {
        const std::tuple rank(here.words, !records_[i].text.starts_with("# "), here.filled);
        if (!best || rank > best_rank || (rank == best_rank && records_[i].after_blank)) best = i;
        best_rank = std::max(best_rank, rank);
      } else if (here.values > 0 && is_full(here)) {
        // Years can stand below a line that would do as a header, such as "Source,World Bank".
        const bool weak = !best || 2 * std::get<2>(best_rank) <= width_;
        return weak && (options_.header == true ? !best : has_numbers_as_names(i)) ? i : best;
      }
    }
    return best;
  }

  std::optional<std::size_t> find_header_above_text() {
    const auto found = std::ranges::find_if(
        records_, [&](const Record& record) { return spans(record) && is_full(profile(record)); });
    if (found == records_.end()) return std::nullopt;
    const auto index = static_cast<std::size_t>(found - records_.begin());
    if (options_.header == true) return index;
    if (recurs(index)) return std::nullopt;
    note(*found, "taken for the header, though the rows are text too: ");
    return index;
  }

  /// Whether a cell of a record comes again in its column, as no name would.
  bool recurs(std::size_t index) const {
    const Records below = records_.subspan(index + 1, std::min(records_.size() - index - 1, most_sampled));
    return std::ranges::any_of(below, [&](const Record& record) {
      Cells theirs = sheet_.cells(record);
      for (Cells ours = sheet_.cells(records_[index]); !ours.done() && !theirs.done();) {
        const std::string_view text = ours.next().text;
        if (text == theirs.next().text && !text.empty()) return true;
      }
      return false;
    });
  }

  bool has_numbers_as_names(std::size_t index) {
    if (index + 1 == records_.size()) return false;
    const Record& record = records_[index];
    const Profile here = profile(record);
    const Profile below = profile(records_[index + 1]);
    // pandas numbers columns from 0. People do from 1, which is also a likely row unless fractions follow.
    if (here.counts() && !below.counts() &&
        (here.numbers[0] == 0 || (here.numbers[0] == 1 && !below.is_whole()))) {
      refuse(sheet_.path, "line ", record.line, ", column 1: ", quote(record.text),
             " may be a row or the names of the columns; say whether there is a header");
    }
    if (!here.is_years() || below.is_years()) return false;
    // A column of years, beside a value that looks like one.
    if (!below.numbers.empty() && std::abs(below.numbers[0] - here.numbers[0]) <= 1) return false;
    note(record, "taken for a header of years: ");
    return true;
  }

  /// A row may start with "#" too: a colour, a rank, or a spreadsheet's error.
  bool is_comment(const Record& record) const {
    return record.text.starts_with("# ")
               ? !record.fits(width_) || record.used == 1
               : record.is_remark() && record.cells == 1 && (width_ > 1 || record.text[0] == '`');
  }

  std::size_t find_first_row() const {
    const auto found = std::ranges::find_if(records_, [&](const Record& record) {
      const Profile here = profile(record);
      return (here.values > 0 || spans(record)) && !here.labelled && !is_comment(record);
    });
    return found == records_.end() ? 0 : found - records_.begin();
  }

  /// Without a header, the line above the first row may be one that does not fit.
  void check_headless(std::size_t top) const {
    if (top == 0 || records_[top].after_blank || records_[top - 1].is_remark()) return;
    const Record& above = records_[top - 1];
    if (above.used > 1 && above.cells < width_) refuse_length(above, "the rows below have ");
    if (width_ == 2 && above.cells == 1 && sheet_.separator == ',' && options_.separator == 0 &&
        parse_number(records_[top].text).with_comma) {
      refuse(sheet_.path, "line ", records_[top].line, ", column 1: ", quote(records_[top].text),
             " may be one number or two; set the separator to ';' for one, or ',' for two");
    }
  }

  void collect_rows(Records records, const Record* header) {
    // Notes below a table are set off by a blank line.
    std::size_t end = records.size();
    for (std::size_t count = end; count > 1 && width_ > 1; --count) {
      const Record& last = records[count - 1];
      if (last.used != 1 || profile(last).values > 0) break;
      if (last.after_blank) end = count - 1;
    }
    if (end < records.size()) note(records[end], "left out with all below, as a footnote: ");

    for (const Record& record : records.first(end)) {
      if (header != nullptr && width_ > 1 && trim(record.text) == trim(header->text)) {
        note(record, "left out as a repeated header: ");
      } else if (is_comment(record)) {
        note(record, "left out as a comment: ");
      } else if (record.fits(width_)) {
        grid_.rows.push_back(record);
      } else {
        refuse_length(record, "most have ");
      }
    }
  }

  /// Whether a record is labelled as a total, and one of its numbers is the sum of those above.
  bool is_total(const Record& last, Records above) const {
    constexpr auto labels = std::to_array<std::string_view>({"total", "totals", "grand total", "sum", "summe",
                                                             "gesamt", "gesamtergebnis", "totaal", "totale",
                                                             "somme", "suma", "Итого", "合計", "合计"});
    bool labelled = false;
    for (Cells cells = sheet_.cells(last); !cells.done();) {
      const std::string text = lower(cells.next().text);
      labelled = labelled || std::ranges::count(labels, text.substr(0, text.find(':'))) > 0;
    }
    if (!labelled || above.size() < 2) return false;

    // For each column and each decimal mark.
    std::vector<std::array<double, 2>> totals(width_);
    std::vector<std::array<double, 2>> sums(width_);
    const auto add = [&](const Record& record, std::vector<std::array<double, 2>>& to) {
      Cells cells = sheet_.cells(record);
      for (std::array<double, 2>& sum : to) {
        const Number number = parse_number(cells.next().text);
        sum = {sum[0] + number.with_point.value_or(0), sum[1] + number.with_comma.value_or(0)};
      }
    };
    add(last, totals);
    for (const Record& record : above) add(record, sums);
    for (std::size_t i = 0; i < 2 * width_; ++i) {
      const double total = totals[i / 2][i % 2];
      if (std::abs(sums[i / 2][i % 2] - total) < 1e-3 * std::abs(total)) return true;
    }
    return false;
  }

  const Sheet& sheet_;
  const CsvOptions& options_;
  Records records_;
  std::size_t width_ = 0;
  std::vector<bool> holds_values_;
  Grid grid_;
};

}  // namespace

Grid find_grid(const Sheet& sheet, const CsvOptions& options) { return Finder(sheet, options).find(); }

}  // namespace reel::io::csv
