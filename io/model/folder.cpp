#include "folder.hpp"

#include <algorithm>
#include <system_error>

#include "../reading.hpp"
#include "checks.hpp"

namespace reel::io {

// A download cache may hold the model and its weights as links into one other folder.
ModelFolder::ModelFolder(const std::filesystem::path& model)
    : folder_(model.parent_path()), homes_{resolved(folder_ / ".")} {
  if (const std::filesystem::path real = resolved(model); !real.empty()) homes_.push_back(real.parent_path());
}

std::filesystem::path ModelFolder::admit(std::string_view kind, const std::string& name) const {
  const std::filesystem::path relative = std::filesystem::path(name).lexically_normal();
  if (name.empty() || name.find('\0') != std::string::npos) reject("a ", kind, " has no valid path");
  if (relative.has_root_path() || name.starts_with('\\') || name.find(':') != std::string::npos)
    reject("the ", kind, " path '", name, "' is absolute; it must be relative to the model's folder");
  if (*relative.begin() == ".." || name.find("..\\") != std::string::npos)
    reject("the ", kind, " path '", name, "' leaves the model's folder");
  std::filesystem::path path = folder_ / relative;
  const std::filesystem::path real = resolved(path);
  const auto holds = [&](const std::filesystem::path& home) {
    return std::ranges::mismatch(home, real).in1 == home.end();
  };
  if (!real.empty() && std::ranges::none_of(homes_, holds))
    reject("the ", kind, " path '", name, "' leaves the model's folder through a symbolic link");
  return path;
}

std::filesystem::path ModelFolder::resolved(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

void check_is_data(const InputFile& file, std::string_view format) {
  const std::string start = read_start(file, 32);
  for (const char* mark : {"version https://git-lfs", "<!DOCTYPE", "<!doctype", "<html"}) {
    if (start.starts_with(mark)) refuse_format(file, format);
  }
}

}  // namespace reel::io
