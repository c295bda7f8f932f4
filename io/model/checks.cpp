#include "checks.hpp"

#include <algorithm>

namespace reel::io {

void check_supported(const std::set<std::string>& names) {
  std::string list;
  for (const std::string& name : names) detail::add_to_list(list, name);
  if (!list.empty()) reject("the model uses what Reel does not support: ", list);
}

bool fits(const Shape& shape, const Shape& expected) {
  return std::ranges::equal(
      shape, expected, [](std::int64_t size, std::int64_t wanted) { return wanted < 0 || size == wanted; });
}

}  // namespace reel::io
