#include "source_folder.hpp"

namespace reel::test {

std::filesystem::path source_folder() { return REEL_SOURCE_FOLDER; }

}  // namespace reel::test
