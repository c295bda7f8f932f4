// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// Usage: compat-api cpu VERSION FIXTURES SCRATCH, where the folder SCRATCH is replaced; or compat-api vulkan.

#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "areas.hpp"

namespace compat {
namespace {

void run_on_cpu(const std::string& version, const fs::path& fixtures, const fs::path& scratch) {
  EXPECT(reel::version() == version);
  EXPECT(version ==
         printed(REEL_VERSION_MAJOR) + '.' + printed(REEL_VERSION_MINOR) + '.' + printed(REEL_VERSION_PATCH));
  use_tensors();
  use_math_ops();
  use_array_ops();
  use_spatial_ops();
  use_autodiff();
  use_extensions();
  use_layers();
  use_training();
  fs::remove_all(scratch);
  fs::create_directories(scratch);
  use_files(scratch);
  open_checkpoints(fixtures, scratch);
#ifdef COMPAT_XTENSOR
  use_xtensor();
#endif
}

/// False if there is no device, and none is required.
bool run_on_vulkan() {
  const char* wanted = std::getenv("REEL_TEST_VULKAN");  // NOLINT(concurrency-mt-unsafe): there is one thread
  if (reel::vulkan_devices().empty() && (wanted == nullptr || std::string(wanted) != "require")) return false;
#ifdef COMPAT_VULKAN
  use_vulkan();
#endif
  return true;
}

}  // namespace
}  // namespace compat

int main(int argc, char** argv) try {
  constexpr int skipped = 77;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "cpu") {
    compat::run_on_cpu(arguments.at(1), arguments.at(2), arguments.at(3));
  } else if (!compat::run_on_vulkan()) {
    return skipped;
  }
  return compat::failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
