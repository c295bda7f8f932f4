#include <reel/io/tensor_file.hpp>

#include "reading.hpp"

namespace reel::io {

void save(const std::filesystem::path& path, const NamedTensors& tensors) {
  if (path.extension() != ".safetensors") {
    refuse(path,
           "the extension names no format that Reel writes; use .safetensors, or call save_safetensors");
  }
  save_safetensors(path, tensors);
}

NamedTensors load(const std::filesystem::path& path, const LoadOptions& options) {
  return load_safetensors(path, options).tensors;
}

}  // namespace reel::io
