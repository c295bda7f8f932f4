// Usage: compat-later SCRATCH, where the folder SCRATCH is replaced. Makes the calls of every COMPAT_CALLS
// block.

#include <exception>
#include <string>
#include <vector>

#include "calls.hpp"

int main(int argc, char** argv) try {
  const compat::fs::path scratch = std::vector<std::string>(argv, argv + argc).at(1);
  compat::fs::remove_all(scratch);
  EXPECT(!compat::areas().empty());
  for (const auto& [name, calls] : compat::areas()) {
    compat::fs::create_directories(scratch / name);
    calls(scratch / name);
  }
  return compat::failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
