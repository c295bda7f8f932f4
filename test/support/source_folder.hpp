#pragma once

#include <filesystem>

namespace reel::test {

/// The root of the checkout that the tests were built from.
std::filesystem::path source_folder();

}  // namespace reel::test
