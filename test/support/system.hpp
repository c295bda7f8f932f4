#pragma once

#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace reel::test {

#if defined(_WIN32)
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

/// Sets an environment variable, or with "" takes it away.
inline void set_environment(const char* name, const char* value) {
#if defined(_WIN32)
  _putenv_s(name, value);
#else
  *value == '\0' ? unsetenv(name) : setenv(name, value, 1);
#endif
}

/// Makes a symbolic link. Only on Windows, which lets few users do that, may it give false.
inline bool make_link(const std::filesystem::path& target, const std::filesystem::path& link) {
#if defined(_WIN32)
  std::error_code error;
  std::filesystem::create_symlink(target, link, error);
  return !error;
#else
  std::filesystem::create_symlink(target, link);
  return true;
#endif
}

}  // namespace reel::test
