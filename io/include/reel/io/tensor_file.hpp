#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include <reel/io/safetensors.hpp>
#include <reel/named_tensors.hpp>

namespace reel::io {

/// Writes tensors in the format that the extension names: `.safetensors`, `.npz`, or for exactly one tensor
/// `.npy`. Any other is refused.
REEL_API void save(const std::filesystem::path& path, const NamedTensors& tensors);

/// Reads the tensors in a safetensors, .npz, .npy, IDX, PNG or JPEG file, whatever it is called. The last
/// four hold one tensor, whose name is empty. A Hugging Face `NAME.index.json` gives those of its safetensors
/// shards.
REEL_API NamedTensors load(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same, from a file's bytes, which are not needed afterwards.
REEL_API NamedTensors load(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// A file's tensors, and what else it says.
struct Contents {
  /// What `load` gives.
  NamedTensors tensors{};
  /// Each tensor's type in the file, by its NumPy or PyTorch name, such as "uint16".
  std::map<std::string, std::string> stored_dtypes{};
  /// Only safetensors has any.
  Metadata metadata{};
};

/// Like `load`, for tools that show or convert files.
REEL_API Contents load_contents(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same, from a file's bytes.
REEL_API Contents load_contents(std::span<const std::byte> bytes, const LoadOptions& options = {});

}  // namespace reel::io
