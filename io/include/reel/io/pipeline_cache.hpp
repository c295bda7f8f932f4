#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include <reel/detail/portability.hpp>

namespace reel::io {

/// The bytes for `VulkanOptions::pipeline_cache`. A file that is missing or cannot be read gives none.
REEL_API std::vector<std::byte> load_pipeline_cache(const std::filesystem::path& path);

/// Saves what `vulkan_pipeline_cache` gave. The file appears whole or not at all, and an empty cache leaves
/// it as it is. Throws `FileError`.
REEL_API void save_pipeline_cache(const std::filesystem::path& path, std::span<const std::byte> cache);

}  // namespace reel::io
