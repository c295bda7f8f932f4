#include "survey.hpp"

#include <algorithm>
#include <optional>

namespace reel::io::csv {
namespace {

/// Finds the unit that most numbers have, if there is one, by Boyer and Moore's majority vote.
class UnitVote {
 public:
  void add(std::string_view unit) {
    if (lead_ == 0) candidate_ = unit;
    lead_ += unit == candidate_ ? 1 : -1;
  }
  std::string_view winner() const { return lead_ > 0 ? candidate_ : ""; }

 private:
  std::string_view candidate_;
  std::int64_t lead_ = 0;
};

void count_cell(Survey& survey, const Place& cell, const Number& number) {
  const bool is_word = !number.valid() || number.unit != survey.unit;
  ++(is_word ? survey.words : survey.numbers);
  if (is_word && parse_truth(cell.text)) ++survey.truths;
  std::vector<std::string_view>& words = survey.distinct_words;
  if (is_word && words.size() < Survey::many_words && std::ranges::count(words, cell.text) == 0)
    words.push_back(cell.text);
  Place* first = is_word              ? &survey.word
                 : !number.with_comma ? &survey.only_point
                 : !number.with_point ? &survey.only_comma
                 : number.ambiguous() ? &survey.ambiguous
                                      : nullptr;
  if (first != nullptr && !*first) *first = cell;
}

/// Counts the cells under the units that `surveys` have, and gives the votes for those.
std::vector<UnitVote> count_cells(const Grid& grid, const CsvOptions& options, std::vector<Survey>& surveys) {
  std::vector<UnitVote> votes(surveys.size());
  grid.for_each_row([&](const Record& row) {
    Cells cells = grid.sheet.cells(row);
    for (std::size_t c = 0; c < surveys.size(); ++c) {
      const std::string_view text = cells.next().text;
      surveys[c].filled = surveys[c].filled || !text.empty();
      const Number number = read_number(text, options);
      if (number.valid()) {
        votes[c].add(number.unit);
      } else if (is_empty(text, options.missing) || (!options.strict && is_missing_number(text))) {
        continue;
      }
      count_cell(surveys[c], {row.line, text}, number);
    }
  });
  return votes;
}

}  // namespace

bool Survey::is_measured() const {
  // Categories may look like whole numbers, as ticket numbers and "2", "3", "5 or more" do. Fractions are
  // measurements.
  const bool fractions = only_point || only_comma;
  const bool few_words = distinct_words.size() < many_words;
  const bool mostly = numbers > words;
  const bool named_unit = !Number{0., 0., unit}.certain();
  if (named_unit) return mostly && fractions;
  return fractions ? mostly || (few_words && numbers >= std::ssize(distinct_words)) : mostly && few_words;
}

Number read_number(std::string_view text, const CsvOptions& options) {
  if (is_empty(text, options.missing)) return {};
  return options.strict ? parse_plain_number(text, options.decimal != 0 ? options.decimal : '.')
                        : parse_number(text);
}

std::vector<Survey> survey_columns(const Grid& grid, const CsvOptions& options) {
  std::vector<Survey> surveys(grid.layout.width);
  const std::vector<UnitVote> votes = count_cells(grid, options, surveys);
  if (std::ranges::all_of(votes, &std::string_view::empty, &UnitVote::winner)) return surveys;
  for (std::size_t c = 0; c < surveys.size(); ++c) surveys[c] = {.unit = votes[c].winner()};
  count_cells(grid, options, surveys);
  return surveys;
}

}  // namespace reel::io::csv
