#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/io/file.hpp>
#include <reel/tensor.hpp>

namespace reel::io {

/// One column of a table: numbers, or categories.
struct Column {
  /// From the header, or else "column 1", "column 2", ... by its place in the file.
  std::string name{};
  /// `[rows]`, on `cpu()`. Numbers are float64, with NaN for an empty cell. Categories are int32 indices into
  /// `categories`, with -1 for an empty cell.
  Tensor values{};
  /// The different texts, sorted; none for numbers. A column of truth values has "false" and "true".
  std::vector<std::string> categories{};
  /// What stands beside each of the numbers in the file, such as "%", "$" or "kg".
  std::string unit{};

  /// Whether the values are indices into `categories`.
  bool is_categorical() const noexcept { return !categories.empty(); }
};

/// Columns of equal length.
struct REEL_API Table {
  /// In the order of the file.
  std::vector<Column> columns{};
  /// For the user: the lines that were left out, and what had to be assumed.
  std::vector<std::string> notes{};

  /// The length of the columns.
  std::int64_t rows() const { return columns.empty() ? 0 : columns.front().values.size(); }
  /// The column with this name, or else the only one that has it in another letter case, or without a "# " in
  /// front.
  const Column& column(std::string_view name) const;
  /// The named columns, or all, side by side: float32 `[rows, columns]` on the thread's default device. A
  /// category is its index, and an empty cell is NaN.
  Tensor matrix(const std::vector<std::string>& names = {}) const;
};

/// How a table is read. What is left unset is found from the file.
struct CsvOptions {
  /// What stands between the cells. A space stands for any run of spaces.
  char separator = 0;
  /// The decimal mark: '.' or ','.
  char decimal = 0;
  /// Whether the table's first row names the columns.
  std::optional<bool> header{};
  /// The lines to leave out, counted from 1.
  std::vector<std::int64_t> skip_lines{};
  /// The columns that are categories, even where they hold numbers.
  std::vector<std::string> categorical{};
  /// More texts that stand for an empty cell.
  std::vector<std::string> missing{};
  /// How much the file may ask for.
  Limits limits{};
  /// The text's encoding, by a name that iconv knows, such as "SHIFT_JIS" or "CP1251". Bytes that are invalid
  /// in it are refused. By default the text is Unicode, or else Windows-1252.
  std::string encoding{};
  /// Whether to read plain RFC 4180 and guess nothing. What is left unset is then UTF-8, a comma, a decimal
  /// point and a header. Every line is a row, and a column holds numbers only if C would read all its cells
  /// so.
  bool strict = false;
};

/// The table in a CSV or TSV file, plain or gzipped, as spreadsheets and scripts of any locale save it. What
/// is ambiguous is refused with its line, its column, and the option that settles it.
REEL_API Table load_csv(const std::filesystem::path& path, const CsvOptions& options = {});
/// The same, from a file's bytes.
REEL_API Table load_csv(std::span<const std::byte> bytes, const CsvOptions& options = {});

}  // namespace reel::io
