#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <reel/open_device.hpp>

// What the example programs share: flags, the device, Ctrl-C and the reporting of errors.
namespace example {

/// Arguments are in UTF-8, which on Windows a `path` takes only as `char8_t`.
inline std::filesystem::path path_of(const std::string& argument) {
  return reinterpret_cast<const char8_t*>(argument.c_str());
}
inline std::string text_of(const std::filesystem::path& path) {
  return reinterpret_cast<const char*>(path.u8string().c_str());
}

/// A file that the program writes unless its path is empty. It is checked before the work begins.
struct Output {
  std::filesystem::path* path;
  /// What the path must end in.
  std::string extension;
};

/// A flag and the variable that it sets, which holds the default. A name without dashes is positional.
struct Flag {
  std::string name;
  std::variant<bool*, int*, std::string*, std::filesystem::path*, Output> value;
  std::string help;
  bool required = false;
  /// The lowest number that it takes.
  int least = 1;
};

/// What `--device`, `--threads` and `--seed` say. Every program takes them, and `--precision`.
struct Settings {
  using Opener = std::function<reel::Device(std::string_view, const reel::DeviceOptions&)>;

  std::string device = "best";
  int threads = 0;
  std::uint32_t seed = 0;

  /// The device that they ask `open` for.
  reel::Device open_device(const Opener& open = reel::open_device) const;
};

/// A flag that the program cannot take.
struct BadFlag : std::invalid_argument {
  BadFlag(const std::string& flag, const std::string& why) : std::invalid_argument(flag + ": " + why) {}
};

/// Parses `flags` and the settings, and gives the exit status of `work`. After one line on standard error,
/// that is 2 for a bad flag and 1 for any other error.
int launch(int argc, char** argv, const std::string& description, const std::vector<Flag>& flags,
           const std::function<int(const Settings&)>& work);

/// The same for `work` that wants the seed set and the device as the default. A last line names the device.
int run(int argc, char** argv, const std::string& description, const std::vector<Flag>& flags,
        const std::function<void()>& work);

/// From now on the first Ctrl-C, or request to terminate, does not end the program. The function says whether
/// one has come.
std::function<bool()> catch_interrupts();

/// The items of a list such as "a,b,c".
inline std::vector<std::string> items(const std::string& list) {
  std::vector<std::string> result;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) result.push_back(item);
  return result;
}

}  // namespace example
