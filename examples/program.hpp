#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

// What the example programs share: flags, the device and the reporting of errors.
namespace example {

/// A file that the program writes unless its path is empty. It is checked before the work begins.
struct Output {
  std::string* path;
  /// What the path must end in.
  std::string extension;
};

/// A flag and the variable that it sets, which holds the default. A name without dashes is positional.
struct Flag {
  std::string name;
  std::variant<int*, std::string*, Output> value;
  std::string help;
  bool required = false;
  /// The lowest number that it takes.
  int least = 1;
};

/// Parses `flags` and also `--device`, `--threads` and `--seed`, and calls `work` with that device as the
/// default. Gives the exit status: after one line on standard error, 2 for a bad flag and 1 for any other
/// error.
int run(int argc, char** argv, const std::string& description, const std::vector<Flag>& flags,
        const std::function<void()>& work);

}  // namespace example
