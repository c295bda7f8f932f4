#include "source_folder.hpp"

#include <cstdlib>

namespace reel::test {

std::filesystem::path source_folder() {
  const char* moved = std::getenv("REEL_TEST_FILES");  // NOLINT(concurrency-mt-unsafe)
  return moved != nullptr ? moved : REEL_SOURCE_FOLDER;
}

}  // namespace reel::test
