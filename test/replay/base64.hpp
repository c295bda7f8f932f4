#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reel::replay {

std::string to_base64(std::span<const std::byte> bytes);
std::vector<std::byte> from_base64(std::string_view text);

}  // namespace reel::replay
