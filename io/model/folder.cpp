#include "folder.hpp"

#include <algorithm>

#include "../reading.hpp"
#include "../text.hpp"
#include "checks.hpp"

namespace reel::io {

// A download cache may hold the model and its weights as links into one other folder.
ModelFolder::ModelFolder(const std::filesystem::path& model)
    : folder_(model.parent_path()), homes_{real_path(folder_ / ".")} {
  if (const std::filesystem::path real = real_path(model); !real.empty())
    homes_.push_back(real.parent_path());
}

std::filesystem::path ModelFolder::admit(std::string_view kind, const std::string& name) const {
  if (name.empty() || name.find('\0') != std::string::npos || !is_utf8(name))
    reject("a ", kind, " has no valid path");
  const std::filesystem::path relative = path_from_utf8(name).lexically_normal();
  if (relative.has_root_path() || name.starts_with('\\') || name.find(':') != std::string::npos)
    reject("the ", kind, " path '", name, "' is absolute; it must be relative to the model's folder");
  if (*relative.begin() == ".." || name.find("..\\") != std::string::npos)
    reject("the ", kind, " path '", name, "' leaves the model's folder");
  std::filesystem::path path = folder_ / relative;
  const std::filesystem::path real = real_path(path);
  const auto holds = [&](const std::filesystem::path& home) {
    return std::ranges::mismatch(home, real).in1 == home.end();
  };
  if (!real.empty() && std::ranges::none_of(homes_, holds))
    reject("the ", kind, " path '", name, "' leaves the model's folder through a symbolic link");
  return path;
}

void check_is_data(const InputFile& file, std::string_view format) {
  if (is_placeholder(read_start(file, 32))) refuse_format(file, format);
}

}  // namespace reel::io
