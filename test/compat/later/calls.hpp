#pragma once

#include <map>
#include <string>

#include "../check.hpp"

/// Declares a block of calls that `compat-later` makes. In it, `folder` is an empty folder for its files.
#define COMPAT_CALLS(name)                                                      \
  void use_##name(const compat::fs::path& folder);                              \
  const bool listed_##name = compat::areas().emplace(#name, use_##name).second; \
  void use_##name([[maybe_unused]] const compat::fs::path& folder)

namespace compat {

/// The blocks of calls, by name.
inline std::map<std::string, void (*)(const fs::path&)>& areas() {
  static std::map<std::string, void (*)(const fs::path&)> blocks;
  return blocks;
}

}  // namespace compat
