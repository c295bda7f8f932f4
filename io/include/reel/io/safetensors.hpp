#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include <reel/io/file.hpp>
#include <reel/named_tensors.hpp>

namespace reel::io {

/// The free text that a safetensors file can carry.
using Metadata = std::map<std::string, std::string>;

/// All that is in a safetensors file.
struct Safetensors {
  /// By name.
  NamedTensors tensors{};
  /// Empty if the file has none.
  Metadata metadata{};
};

/// Reads a safetensors file. I8, I16 and U16 become int32; U32 and U64 become int64; 8-bit floats become
/// float16, or bfloat16 for F8_E8M0.
REEL_API Safetensors load_safetensors(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same, from a file's bytes.
REEL_API Safetensors load_safetensors(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// Writes tensors of any device and layout as a safetensors file. Whatever happens, `path` holds either its
/// old contents or all of the new.
REEL_API void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                               const Metadata& metadata = {});

}  // namespace reel::io
