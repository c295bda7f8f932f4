#include "columns.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/storage.hpp>

#include "../reading.hpp"
#include "../staging.hpp"
#include "../text.hpp"
#include "cell.hpp"

namespace reel::io::csv {
namespace {

template <class T>
Tensor to_tensor(const std::vector<T>& values) {
  Tensor tensor = Destination(cpu()).allocate({values.size()}, dtype_of<T>);
  std::ranges::copy(values, storage::address<T>(tensor));
  return tensor;
}

/// A cell that a message may have to point at.
struct Place {
  std::int64_t line = 0;
  std::string_view text{};

  explicit operator bool() const noexcept { return line != 0; }
};

/// A column whose numbers, such as 1,234, depend on a decimal mark that only other columns can show.
struct Undecided {
  std::size_t index = 0;
  std::string where;
  Tensor with_comma;
  /// Whether the mark in question is a point.
  bool pointed = false;
};

class ColumnBuilder {
 public:
  ColumnBuilder(const Sheet& sheet, const Grid& grid, const CsvOptions& options)
      : sheet_(sheet),
        grid_(grid),
        options_(options),
        cells_(grid.rows.size()),
        table_{.notes = grid.notes} {}

  Table build() {
    // Column by column, with a cursor in each row, so that the cells need no memory of their own.
    std::vector<Cells> cursors;
    cursors.reserve(cells_.size());
    for (const Record& row : grid_.rows) cursors.push_back(sheet_.cells(row));
    std::set<std::string> names;
    for (place_ = 1; place_ <= grid_.names.size(); ++place_) {
      std::ranges::transform(cursors, cells_.begin(), &Cells::next);
      name_ = grid_.names[place_ - 1];
      if (name_.empty() && std::ranges::all_of(cells_, &std::string_view::empty, &Cell::text)) continue;
      const std::string by_place = "column " + std::to_string(place_);
      if (name_.empty()) name_ = by_place;
      while (!names.insert(name_).second) name_.append(" (").append(by_place).append(")");

      const bool forced = std::ranges::count(options_.categorical, lower(name_), lower) > 0;
      std::optional<Column> numbers = forced ? std::nullopt : read_numbers();
      table_.columns.push_back(numbers ? std::move(*numbers) : read_categories());
      note_lookalikes(table_.columns.back());
    }
    for (const std::string& name : options_.categorical) (void)table_.column(name);
    for (const Undecided& column : undecided_) decide(column);
    return std::move(table_);
  }

 private:
  Place at(std::size_t row) const { return {grid_.rows[row].line, cells_[row].text}; }
  std::string describe(const Place& place) const {
    return detail::join(
        {"line ", place.line, ", column ", place_, " (", quote(name_), "): ", quote(place.text)});
  }

  Column read_categories() const {
    const auto is_blank = [&](const Cell& cell) { return is_empty(cell.text, options_.missing); };
    const auto is_truth = [](const Cell& cell) { return parse_truth(cell.text).has_value(); };
    std::vector<std::int32_t> indices(cells_.size(), -1);
    if (std::ranges::any_of(cells_, is_truth) && std::ranges::all_of(cells_, [&](const Cell& cell) {
          return is_blank(cell) || is_truth(cell) || is_missing_number(cell.text);
        })) {
      for (std::size_t row = 0; row < cells_.size(); ++row) {
        if (is_truth(cells_[row])) indices[row] = parse_truth(cells_[row].text) == true ? 1 : 0;
      }
      return {name_, to_tensor(indices), {"false", "true"}};
    }

    std::map<std::string, std::vector<std::size_t>> rows;
    for (std::size_t row = 0; row < cells_.size(); ++row) {
      if (!is_blank(cells_[row])) rows[cells_[row].unescaped()].push_back(row);
    }
    if (rows.empty()) return {name_, to_tensor(std::vector(cells_.size(), nan))};
    Column column{name_};
    for (const auto& [text, where] : rows) {
      for (const std::size_t row : where) indices[row] = static_cast<std::int32_t>(column.categories.size());
      column.categories.push_back(text);
    }
    column.values = to_tensor(indices);
    return column;
  }

  /// "Red" and "red." may be one category mistyped, and "M" and "m" two.
  void note_lookalikes(const Column& column) {
    std::map<std::string, std::string_view> seen;
    for (const std::string& text : column.categories) {
      const auto [first, fresh] = seen.emplace(lower(text.substr(0, text.find_last_not_of('.') + 1)), text);
      if (fresh) continue;
      table_.notes.push_back(detail::join({"column ", place_, " (", quote(name_), "): ", quote(first->second),
                                           " and ", quote(text), " are kept as two categories"}));
      return;
    }
  }

  /// Parses the cells into `numbers`, and gives the unit that most of them have, or none.
  std::string_view parse(std::vector<Number>& numbers, std::vector<bool>& vacant) const {
    std::map<std::string_view, std::size_t> units{{"", 0}};
    for (std::size_t row = 0; row < cells_.size(); ++row) {
      const std::string_view text = cells_[row].text;
      vacant[row] = is_empty(text, options_.missing);
      if (!vacant[row]) numbers[row] = parse_number(text);
      if (numbers[row].valid()) {
        ++units[numbers[row].unit];
      } else {
        vacant[row] = vacant[row] || is_missing_number(text);
      }
    }
    return std::ranges::max_element(units, {}, [](const auto& entry) { return entry.second; })->first;
  }

  /// Nothing if the column holds categories. One that is neither that nor all numbers is refused.
  std::optional<Column> read_numbers() {
    std::vector<Number> numbers(cells_.size());
    std::vector<bool> vacant(cells_.size());
    const std::string_view unit = parse(numbers, vacant);

    constexpr std::size_t many_words = 10;
    std::set<std::string_view> words;
    std::size_t word_count = 0;
    std::size_t number_count = 0;
    Place word;
    Place only_point;
    Place only_comma;
    Place ambiguous;
    for (std::size_t row = 0; row < cells_.size(); ++row) {
      const Number& number = numbers[row];
      if (vacant[row]) continue;
      const bool is_word = !number.valid() || number.unit != unit;
      ++(is_word ? word_count : number_count);
      if (is_word && words.size() < many_words) words.insert(cells_[row].text);
      Place* kind = is_word              ? &word
                    : !number.with_comma ? &only_point
                    : !number.with_point ? &only_comma
                    : number.ambiguous() ? &ambiguous
                                         : nullptr;
      if (kind != nullptr && !*kind) *kind = at(row);
    }
    if (word) {
      // Categories may look like whole numbers, as ticket numbers and "2", "3", "5 or more" do. Fractions are
      // measurements.
      const bool fractions = only_point || only_comma;
      const bool few_words = words.size() < many_words;
      const bool mostly = number_count > word_count;
      const bool named_unit = !Number{0., 0., unit}.certain();
      const bool measured = named_unit  ? mostly && fractions
                            : fractions ? mostly || (few_words && number_count >= words.size())
                                        : mostly && few_words;
      if (!measured) return std::nullopt;
      refuse(sheet_.path, describe(word), " is not a number", unit.empty() ? "" : " of ", unit,
             ", unlike others in the column; mend it, skip the line, list it as missing, or make the column "
             "categorical");
    }

    if (options_.decimal == '.' && only_comma)
      refuse(sheet_.path, describe(only_comma), " is not a number with a decimal point");
    if (options_.decimal == ',' && only_point)
      refuse(sheet_.path, describe(only_point), " is not a number with a decimal comma");
    if (only_point && only_comma) {
      refuse(sheet_.path, describe(only_comma), " has a decimal comma, and ", quote(only_point.text),
             " in line ", only_point.line, " a decimal point; mend one, or make the column categorical");
    }
    seen_point_ = seen_point_ || only_point;
    seen_comma_ = seen_comma_ || only_comma;
    const auto values = [&](std::optional<double> Number::* reading) {
      std::vector<double> result(numbers.size());
      for (std::size_t row = 0; row < result.size(); ++row)
        result[row] = (numbers[row].*reading).value_or(nan);
      return to_tensor(result);
    };
    if (ambiguous && !only_point && !only_comma && options_.decimal == 0) {
      undecided_.push_back({table_.columns.size(), describe(ambiguous), values(&Number::with_comma),
                            ambiguous.text.find('.') != std::string::npos});
    }
    return Column{name_,
                  values(only_comma || options_.decimal == ',' ? &Number::with_comma : &Number::with_point),
                  {},
                  std::string(unit)};
  }

  void decide(const Undecided& column) {
    if (seen_comma_ && !seen_point_) table_.columns[column.index].values = column.with_comma;
    if (seen_comma_ != seen_point_) return;
    // Where the comma is the decimal mark, spreadsheets separate with semicolons or tabs. Scripts write tabs
    // too, but do not group thousands.
    const bool point_likely =
        !seen_comma_ && (sheet_.separator == ',' || (sheet_.separator != ';' && column.pointed));
    if (!point_likely)
      refuse(sheet_.path, column.where, " may have a decimal mark or a thousands mark; set the decimal mark");
    if (sheet_.separator != ',' || !column.pointed)
      table_.notes.push_back(column.where + " was read as if the decimal mark is a point");
  }

  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  const Sheet& sheet_;
  const Grid& grid_;
  const CsvOptions& options_;
  // The column at hand.
  std::vector<Cell> cells_;
  std::size_t place_ = 0;
  std::string name_;

  bool seen_point_ = false;
  bool seen_comma_ = false;
  std::vector<Undecided> undecided_;
  Table table_;
};

}  // namespace

Table read_columns(const Sheet& sheet, const Grid& grid, const CsvOptions& options) {
  return ColumnBuilder(sheet, grid, options).build();
}

}  // namespace reel::io::csv
