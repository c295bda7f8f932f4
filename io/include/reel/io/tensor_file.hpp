#pragma once

#include <filesystem>

#include <reel/io/safetensors.hpp>
#include <reel/named_tensors.hpp>

namespace reel::io {

/// Writes tensors in the format that the extension names: `.safetensors`. Any other is refused.
void save(const std::filesystem::path& path, const NamedTensors& tensors);

/// Reads the tensors in a safetensors file, whatever it is called.
NamedTensors load(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace reel::io
