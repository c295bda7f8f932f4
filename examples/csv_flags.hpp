#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <reel/io/table.hpp>

#include "program.hpp"

namespace example {

/// The flags that settle what a CSV file leaves open.
struct CsvFlags {
  std::string separator;
  std::string decimal;
  std::string header;
  std::string skip_lines;
  std::string categorical;
  std::string missing;
  std::string encoding;
  bool strict = false;

  std::vector<Flag> flags() {
    return {
        {"--separator", &separator, "The character between cells, or tab; by default found"},
        {"--decimal", &decimal, "The decimal mark: a point or a comma; by default found"},
        {"--header", &header, "yes or no: whether the first row names the columns; by default found"},
        {"--skip-lines", &skip_lines, "Lines to leave out, such as 1,2,40"},
        {"--categorical", &categorical, "Columns that are categories though they hold numbers: a,b"},
        {"--missing", &missing, "More texts that stand for an empty cell, such as -99,unknown"},
        {"--encoding", &encoding, "An iconv name, such as CP1251; by default Unicode, or else Windows-1252"},
        {"--strict", &strict, "Read plain RFC 4180, and guess nothing"}};
  }

  reel::io::CsvOptions options() const {
    const auto require = [](bool holds, const char* message) {
      if (!holds) throw std::invalid_argument(message);
    };
    require(separator.size() <= 1 || separator == "tab", "--separator takes one character, or tab");
    require(decimal.size() <= 1, "--decimal takes one character");
    require(header.empty() || header == "yes" || header == "no", "--header takes yes or no");
    reel::io::CsvOptions result{.separator = separator == "tab" ? '\t' : separator[0],
                                .decimal = decimal[0],
                                .categorical = items(categorical),
                                .missing = items(missing),
                                .encoding = encoding,
                                .strict = strict};
    if (!header.empty()) result.header = header == "yes";
    for (const std::string& item : items(skip_lines)) {
      std::istringstream line(item);
      require(line >> result.skip_lines.emplace_back() && line.eof(), "--skip-lines takes numbers");
    }
    return result;
  }
};

}  // namespace example
