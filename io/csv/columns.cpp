// One pass over the rows surveys the columns, a second reads the numbers and collects the categories, and a
// third numbers those. So no cell needs memory beside its place in the result.

#include "columns.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/ops/create.hpp>
#include <reel/storage.hpp>

#include "../reading.hpp"
#include "../staging.hpp"
#include "../text.hpp"
#include "survey.hpp"

namespace reel::io::csv {
namespace {

/// How the cells of a column become values.
enum class Reading : std::uint8_t { dropped, with_point, with_comma, truths, categories };

/// A column on its way.
struct Draft {
  Reading reading = Reading::dropped;
  /// Its place in the table.
  std::size_t index = 0;
  /// How many of its categories, from the first, are sorted and distinct.
  std::size_t settled = 0;
};

void settle(std::vector<std::string>& categories, std::size_t& settled) {
  std::ranges::sort(categories);
  categories.erase(std::ranges::unique(categories).begin(), categories.end());
  settled = categories.size();
}

/// A sorted vector takes a third of the memory of a set. New texts wait at its end until there are enough.
void collect(std::vector<std::string>& categories, std::size_t& settled, std::string text) {
  if (std::ranges::binary_search(std::span(categories).first(settled), text)) return;
  categories.push_back(std::move(text));
  if (categories.size() > settled + settled / 2) settle(categories, settled);
}

/// The first two categories that are equal but for their letter case and final points: "Red" and "red." may
/// be one category mistyped, and "M" and "m" two.
std::optional<std::pair<std::size_t, std::size_t>> find_lookalikes(
    const std::vector<std::string>& categories) {
  const auto folded = [&](std::size_t i) {
    return lower(categories[i].substr(0, categories[i].find_last_not_of('.') + 1));
  };
  std::vector<std::pair<std::uint32_t, std::uint32_t>> hashes(categories.size());
  for (std::uint32_t i = 0; i < hashes.size(); ++i) hashes[i] = {std::hash<std::string>()(folded(i)), i};
  std::ranges::sort(hashes);
  std::optional<std::pair<std::size_t, std::size_t>> first;
  for (std::size_t i = 1; i < hashes.size(); ++i) {
    const auto [hash, later] = hashes[i];
    const auto [earlier_hash, earlier] = hashes[i - 1];
    if (hash == earlier_hash && (!first || later < first->second) && folded(earlier) == folded(later))
      first = {earlier, later};
  }
  return first;
}

class ColumnBuilder {
 public:
  ColumnBuilder(Grid& grid, const CsvOptions& options)
      : grid_(grid), options_(options), drafts_(grid.layout.width), table_{.notes = std::move(grid.notes)} {}

  Table build() {
    plan(survey_columns(grid_, options_));
    for (const std::string& name : options_.categorical) (void)table_.column(name);
    for (const Draft& draft : drafts_) {
      if (draft.reading == Reading::dropped) continue;
      const bool indices = draft.reading == Reading::truths || draft.reading == Reading::categories;
      column_of(draft).values =
          Destination(cpu()).allocate({grid_.rows}, indices ? DType::int32 : DType::float64);
    }
    for_each_cell([&](Draft& draft, const Cell& cell, std::int64_t row) { read(draft, cell, row); });
    if (std::ranges::count(drafts_, Reading::categories, &Draft::reading) > 0) number_categories();
    return std::move(table_);
  }

 private:
  Column& column_of(const Draft& draft) { return table_.columns[draft.index]; }

  std::string describe(std::size_t c) const {
    return detail::join({"column ", c + 1, " (", quote(table_.columns[drafts_[c].index].name), "): "});
  }
  std::string describe(std::size_t c, const Place& place) const {
    return detail::join({"line ", place.line, ", ", describe(c), quote(place.text)});
  }

  template <class F>
  void for_each_cell(const F& f) {
    std::int64_t row = 0;
    grid_.for_each_row([&](const Record& record) {
      Cells cells = grid_.sheet.cells(record);
      for (Draft& draft : drafts_) f(draft, cells.next(), row);
      ++row;
    });
  }

  /// Names the columns, and decides how each is read.
  void plan(const std::vector<Survey>& surveys) {
    bool seen_point = false;
    bool seen_comma = false;
    std::set<std::string_view> names;
    table_.columns.reserve(surveys.size());
    for (std::size_t c = 0; c < surveys.size(); ++c) {
      std::string name = std::move(grid_.layout.names[c]);
      if (name.empty() && !surveys[c].filled && !options_.strict) continue;
      const std::string by_place = "column " + std::to_string(c + 1);
      if (name.empty()) name = by_place;
      while (names.contains(name)) name.append(" (").append(by_place).append(")");
      drafts_[c].index = table_.columns.size();
      names.insert(table_.columns.emplace_back(Column{std::move(name)}).name);
      drafts_[c].reading = choose_reading(c, surveys[c]);
      if (drafts_[c].reading == Reading::truths) column_of(drafts_[c]).categories = {"false", "true"};
      if (!is_numeric(drafts_[c])) continue;
      column_of(drafts_[c]).unit = surveys[c].unit;
      seen_point = seen_point || surveys[c].only_point;
      seen_comma = seen_comma || surveys[c].only_comma;
    }
    for (std::size_t c = 0; c < surveys.size() && options_.decimal == 0; ++c) {
      const Survey& survey = surveys[c];
      if (is_numeric(drafts_[c]) && survey.ambiguous && !survey.only_point && !survey.only_comma)
        drafts_[c].reading = choose_decimal_mark(c, survey.ambiguous, seen_point, seen_comma);
    }
  }

  static bool is_numeric(const Draft& draft) {
    return draft.reading == Reading::with_point || draft.reading == Reading::with_comma;
  }

  /// A column that is neither categories nor all numbers is refused.
  Reading choose_reading(std::size_t c, const Survey& survey) {
    const bool forced = std::ranges::any_of(options_.categorical, [&](const std::string& asked) {
      return is_like_column_name(asked, column_of(drafts_[c]).name);
    });
    if (forced || (survey.word && (options_.strict || !survey.is_measured())))
      return survey.is_truth() && !options_.strict ? Reading::truths : Reading::categories;
    const std::filesystem::path& path = grid_.sheet.path;
    if (survey.word) {
      refuse(path, describe(c, survey.word), " is not a number", survey.unit.empty() ? "" : " of ",
             survey.unit,
             ", unlike others in the column; mend it, skip the line, list it as missing, or make the column "
             "categorical");
    }
    if (options_.decimal == '.' && survey.only_comma)
      refuse(path, describe(c, survey.only_comma), " is not a number with a decimal point");
    if (options_.decimal == ',' && survey.only_point)
      refuse(path, describe(c, survey.only_point), " is not a number with a decimal comma");
    if (survey.only_point && survey.only_comma) {
      refuse(path, describe(c, survey.only_comma), " has a decimal comma, and ",
             quote(survey.only_point.text), " in line ", survey.only_point.line,
             " a decimal point; mend one, or make the column categorical");
    }
    return survey.only_comma || options_.decimal == ',' ? Reading::with_comma : Reading::with_point;
  }

  /// For a column whose own numbers, such as 1,234, leave it open. The flags tell what the others have.
  Reading choose_decimal_mark(std::size_t c, const Place& ambiguous, bool seen_point, bool seen_comma) {
    const char separator = grid_.sheet.dialect.separator;
    const bool pointed = ambiguous.text.find('.') != std::string::npos;
    // Between commas, a cell with a comma in it may as well be a list, so it proves nothing.
    if (seen_comma && !seen_point && separator != ',') return Reading::with_comma;
    if (seen_point && !seen_comma) return Reading::with_point;
    // Where the comma is the decimal mark, spreadsheets separate with semicolons or tabs. Scripts write tabs
    // too, but do not group thousands.
    if (separator != ',' && (seen_comma || separator == ';' || !pointed))
      refuse(grid_.sheet.path, describe(c, ambiguous),
             " may have a decimal mark or a thousands mark; set the decimal mark");
    if (separator != ',' || !pointed || seen_comma)
      table_.notes.push_back(describe(c, ambiguous) + " was read as if the decimal mark is a point");
    return Reading::with_point;
  }

  void read(Draft& draft, const Cell& cell, std::int64_t row) {
    if (draft.reading == Reading::dropped) return;
    Column& column = column_of(draft);
    if (is_numeric(draft)) {
      const Number number = read_number(cell.text, options_);
      storage::address<double>(column.values)[row] =
          (draft.reading == Reading::with_point ? number.with_point : number.with_comma).value_or(nan);
    } else if (draft.reading == Reading::truths) {
      const std::optional<bool> truth = parse_truth(cell.text);
      storage::address<std::int32_t>(column.values)[row] = truth ? static_cast<int>(*truth) : -1;
    } else if (!is_empty(cell.text, options_.missing)) {
      collect(column.categories, draft.settled, cell.unescaped());
    }
  }

  void number_categories() {
    for (std::size_t c = 0; c < drafts_.size(); ++c) {
      if (drafts_[c].reading != Reading::categories) continue;
      Column& column = column_of(drafts_[c]);
      settle(column.categories, drafts_[c].settled);
      if (const auto pair = find_lookalikes(column.categories)) {
        table_.notes.push_back(
            detail::join({describe(c), quote(column.categories[pair->first]), " and ",
                          quote(column.categories[pair->second]), " are kept as two categories"}));
      }
      if (!column.categories.empty()) continue;
      drafts_[c].reading = Reading::dropped;
      column.values = full({grid_.rows}, nan, {DType::float64, cpu()});
    }
    for_each_cell([&](const Draft& draft, const Cell& cell, std::int64_t row) {
      if (draft.reading != Reading::categories) return;
      const Column& column = column_of(draft);
      const auto place =
          std::ranges::lower_bound(column.categories, cell.unescaped()) - column.categories.begin();
      storage::address<std::int32_t>(column.values)[row] =
          is_empty(cell.text, options_.missing) ? -1 : static_cast<std::int32_t>(place);
    });
  }

  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  Grid& grid_;
  const CsvOptions& options_;
  /// One for each column of the grid.
  std::vector<Draft> drafts_;
  Table table_;
};

}  // namespace

Table read_columns(Grid grid, const CsvOptions& options) { return ColumnBuilder(grid, options).build(); }

}  // namespace reel::io::csv
