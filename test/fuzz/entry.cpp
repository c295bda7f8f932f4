// libFuzzer's entry points. REEL_FUZZ_TARGET names the target, whose seeds are written to the folder
// REEL_FUZZ_SEEDS if that is set. Without a target, the program lists them.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "targets.hpp"

namespace {

namespace fuzz = reel::test::fuzz;

fuzz::Target target;

const reel::test::TemporaryFolder& folder() {
  static const reel::test::TemporaryFolder scratch;
  return scratch;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::vector<fuzz::Target> targets = fuzz::targets();
  const char* name = std::getenv("REEL_FUZZ_TARGET");
  const auto found = std::ranges::find(targets, name != nullptr ? name : "", &fuzz::Target::name);
  if (found == targets.end()) {
    for (const fuzz::Target& known : targets) std::cout << known.name << '\n';
    std::exit(name != nullptr ? 2 : 0);
  }
  target = *found;
  if (const char* seeds = std::getenv("REEL_FUZZ_SEEDS")) {
    int count = 0;
    for (const std::string& seed : target.seeds(folder()))
      std::ofstream(std::filesystem::path(seeds) / ("seed-" + std::to_string(++count)), std::ios::binary)
          << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::accepts(target, {reinterpret_cast<const char*>(data), size}, folder());
  return 0;
}
