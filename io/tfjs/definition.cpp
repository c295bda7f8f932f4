#include "definition.hpp"

#include <algorithm>
#include <charconv>

namespace reel::io::tfjs {

void check_supported(const std::set<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  if (!list.empty()) reject("the model uses what Reel does not support: ", list);
}

std::pair<std::string_view, std::size_t> split_index(std::string_view reference) {
  const std::size_t colon = reference.rfind(':');
  if (colon == std::string_view::npos) return {reference, 0};
  std::size_t index = 0;
  const char* end = reference.data() + reference.size();
  const std::from_chars_result result = std::from_chars(reference.data() + colon + 1, end, index);
  if (result.ec != std::errc() || result.ptr != end) return {reference, 0};
  return {reference.substr(0, colon), index};
}

bool fits(const Shape& shape, const Shape& expected) {
  return std::ranges::equal(
      shape, expected, [](std::int64_t size, std::int64_t wanted) { return wanted < 0 || size == wanted; });
}

}  // namespace reel::io::tfjs
