#include <reel/io/pipeline_cache.hpp>

#include <reel/io/file.hpp>

#include "system.hpp"

namespace reel::io {

std::vector<std::byte> load_pipeline_cache(const std::filesystem::path& path) {
  // Far beyond any cache, so that a wrong path costs no memory.
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 30U;
  try {
    const InputFile file(path);
    if (file.size() > most_bytes) return {};
    std::vector<std::byte> cache(static_cast<std::size_t>(file.size()));
    file.read(0, cache.data(), cache.size());
    return cache;
  } catch (const FileError&) {
    return {};
  }
}

void save_pipeline_cache(const std::filesystem::path& path, std::span<const std::byte> cache) {
  if (!cache.empty()) replace_file(path, cache);
}

}  // namespace reel::io
