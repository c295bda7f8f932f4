#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "../system.hpp"

// The files beside a model that hold its weights.
namespace reel::io {

/// Decides which files a model may name.
class ModelFolder {
 public:
  explicit ModelFolder(const std::filesystem::path& model);

  /// The path of the file `name`. Rejects one that is not in the model's folder or below, and calls it a
  /// `kind`.
  std::filesystem::path admit(std::string_view kind, const std::string& name) const;

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> homes_;
};

/// Refuses what a failed download leaves. Weights have no signature, so it would pass for some.
void check_is_data(const InputFile& file, std::string_view format);

}  // namespace reel::io
