#include "definition.hpp"

#include <charconv>

namespace reel::io::tfjs {

std::pair<std::string_view, std::size_t> split_index(std::string_view reference) {
  const std::size_t colon = reference.rfind(':');
  if (colon == std::string_view::npos) return {reference, 0};
  std::size_t index = 0;
  const char* end = reference.data() + reference.size();
  const std::from_chars_result result = std::from_chars(reference.data() + colon + 1, end, index);
  if (result.ec != std::errc() || result.ptr != end) return {reference, 0};
  return {reference.substr(0, colon), index};
}

}  // namespace reel::io::tfjs
