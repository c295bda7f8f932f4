#pragma once

#include <string_view>

#include <reel/detail/portability.hpp>

/// The first number of these headers' version.
#define REEL_VERSION_MAJOR 1
/// The second number. It rises when the API gains something.
#define REEL_VERSION_MINOR 1
/// The third number.
#define REEL_VERSION_PATCH 0

namespace reel {

/// The version of the library that is linked, as "major.minor.patch".
REEL_API std::string_view version() noexcept;

}  // namespace reel
