#include "grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "../reading.hpp"
#include "../text.hpp"
#include "cell.hpp"

namespace reel::io::csv {
namespace {

/// Writes the notes on the lines that are left out. Neighbours that have one role share a note.
class OmissionNotes {
 public:
  explicit OmissionNotes(std::vector<std::string>& notes) : notes_(notes) {}

  /// Call it for each record in order, and then `finish`.
  void add(const Record& record, Role role) {
    if (role != role_) {
      finish();
      first_ = record;
      role_ = role;
    }
    last_line_ = record.line;
  }

  void finish() {
    // Beyond these, one note lists the lines.
    constexpr int most_in_full = 20;
    const std::string_view what = name_of(role_);
    if (what.empty()) return;
    const bool several = last_line_ > first_.line;
    if (++count_ <= most_in_full) {
      notes_.push_back(detail::join({"line ", first_.line, ": left out as ", what,
                                     several ? detail::join({", down to line ", last_line_}) : "",
                                     role_ == Role::blank ? "" : ": " + quote(first_.text)}));
      return;
    }
    if (count_ == most_in_full + 1) notes_.emplace_back("also left out:");
    notes_.back() += detail::join({count_ == most_in_full + 1 ? " line " : ", line ", first_.line,
                                   several ? detail::join({" to ", last_line_}) : ""});
  }

 private:
  static std::string_view name_of(Role role) {
    switch (role) {
      case Role::title:
        return "a title";
      case Role::repeated_header:
        return "a repeated header";
      case Role::comment:
        return "a comment";
      case Role::blank:
        return "a blank line";
      case Role::empty_row:
        return "a row without any value";
      case Role::totals:
        return "a row of totals";
      case Role::footnote:
        return "a footnote";
      case Role::row:
      case Role::header:
        break;
    }
    return {};
  }

  std::vector<std::string>& notes_;
  Role role_ = Role::row;
  Record first_;
  std::int64_t last_line_ = 0;
  std::int64_t count_ = 0;
};

/// Whether the last row is labelled as a total, and one of its numbers is the sum of those above.
bool has_totals(const Grid& grid) {
  constexpr auto labels = std::to_array<std::string_view>({"total", "totals", "grand total", "sum", "summe",
                                                           "gesamt", "gesamtergebnis", "totaal", "totale",
                                                           "somme", "suma", "Итого", "合計", "合计"});
  const Record& last = grid.layout.last;
  bool labelled = false;
  for (Cells cells = grid.sheet.cells(last); !cells.done();) {
    const std::string text = lower(cells.next().text);
    labelled = labelled || std::ranges::count(labels, text.substr(0, text.find(':'))) > 0;
  }
  if (!labelled || !last.fits(grid.layout.width)) return false;

  // For each column and each decimal mark.
  std::vector<std::array<double, 2>> totals(grid.layout.width);
  std::vector<std::array<double, 2>> sums(grid.layout.width);
  std::int64_t rows = 0;
  grid.for_each_row([&](const Record& record) {
    ++rows;
    Cells cells = grid.sheet.cells(record);
    for (std::array<double, 2>& sum : record.line == last.line ? totals : sums) {
      const Number number = parse_number(cells.next().text);
      sum = {sum[0] + number.with_point.value_or(0), sum[1] + number.with_comma.value_or(0)};
    }
  });
  for (std::size_t i = 0; rows > 2 && i < 2 * totals.size(); ++i) {
    const double total = totals[i / 2][i % 2];
    if (std::abs(sums[i / 2][i % 2] - total) < 1e-3 * std::abs(total)) return true;
  }
  return false;
}

}  // namespace

Role Grid::role_of(const Record& record) const {
  const std::optional<Record>& header = layout.header;
  if (header && record.line == header->line) return Role::header;
  if (sheet.dialect.strict) return Role::row;
  if (record.blank) return record.cells > 1 ? Role::empty_row : Role::blank;
  if (record.line < layout.top) return Role::title;
  if (record.line > layout.last.line) return layout.is_comment(record) ? Role::comment : Role::footnote;
  if (header && layout.width > 1 && trim(record.text) == trim(header->text)) return Role::repeated_header;
  if (layout.is_comment(record)) return Role::comment;
  return ends_in_totals && record.line == layout.last.line ? Role::totals : Role::row;
}

Grid find_grid(const Sheet& sheet, const CsvOptions& options) {
  Grid grid{sheet, find_layout(sheet, options)};
  const TableLayout& layout = grid.layout;
  grid.notes = layout.notes;
  grid.ends_in_totals = has_totals(grid);

  OmissionNotes omissions(grid.notes);
  for (RecordReader reader(sheet); const std::optional<Record> record = reader.next();) {
    const Role role = grid.role_of(*record);
    // Around the table, a blank line cannot be a row.
    if (role == Role::blank && (record->line < layout.top || record->line > layout.last.line)) continue;
    omissions.add(*record, role);
    if (role != Role::row) continue;
    if (options.strict ? record->cells != layout.width : !record->fits(layout.width))
      refuse_length(sheet, *record, options.strict ? "the first has " : "most have ", layout.width);
    ++grid.rows;
  }
  omissions.finish();
  if (grid.rows == 0) refuse(sheet.path, "it has no rows below its header, in line ", layout.top);
  return grid;
}

}  // namespace reel::io::csv
