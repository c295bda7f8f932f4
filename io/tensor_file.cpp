#include <reel/io/tensor_file.hpp>

#include <reel/io/numpy.hpp>

#include "formats.hpp"
#include "reading.hpp"

namespace reel::io {
namespace {

Contents read_any_format(const InputFile& file, const LoadOptions& options) {
  const std::string start = read_start(file, 64);
  if (is_npy(start)) return read_npy(file, options);
  // Before the other marks, which the length of its header can imitate.
  if (is_safetensors(start)) return read_safetensors(file, options);
  if (is_npz(start)) return read_npz(file, options);
  if (is_image(start)) return read_image(file, options);
  if (is_idx(start)) return read_idx(file, options);

  // The reader of the format that the name promises can best say what is wrong.
  const std::string extension = extension_of(file.path());
  if (extension == ".safetensors") return read_safetensors(file, options);
  if (extension == ".npy") return read_npy(file, options);
  if (extension == ".npz") return read_npz(file, options);
  if (extension == ".json" && extension_of(file.path().stem()) == ".index")
    return read_safetensors_index(file, options);
  refuse_format(file, "a safetensors, NumPy, IDX, PNG or JPEG file");
}

}  // namespace

void save(const std::filesystem::path& path, const NamedTensors& tensors) {
  const std::string extension = extension_of(path);
  if (extension == ".safetensors") return save_safetensors(path, tensors);
  if (extension == ".npz") return save_npz(path, tensors);
  if (extension != ".npy")
    refuse(path, "the extension names no format that Reel writes; use .safetensors, .npz or .npy");
  if (tensors.size() != 1) refuse(path, "an .npy file holds one tensor, not ", tensors.size(), "; use .npz");
  save_npy(path, tensors.begin()->second);
}

NamedTensors load(const std::filesystem::path& path, const LoadOptions& options) {
  return load_contents(path, options).tensors;
}

NamedTensors load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return load_contents(bytes, options).tensors;
}

Contents load_contents(const std::filesystem::path& path, const LoadOptions& options) {
  return read_any_format(InputFile(path), options);
}

Contents load_contents(std::span<const std::byte> bytes, const LoadOptions& options) {
  return read_any_format(InputFile(bytes), options);
}

}  // namespace reel::io
