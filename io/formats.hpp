#pragma once

#include <string_view>

#include <reel/io/tensor_file.hpp>

#include "system.hpp"

// For each format of tensors: whether a file that begins with `start` is one, and its reader.
namespace reel::io {

bool is_safetensors(std::string_view start);
Contents read_safetensors(const InputFile& file, const LoadOptions& options);
/// An index is known by its name.
Contents read_safetensors_index(const InputFile& file, const LoadOptions& options);

bool is_npy(std::string_view start);
Contents read_npy(const InputFile& file, const LoadOptions& options);

bool is_npz(std::string_view start);
Contents read_npz(const InputFile& file, const LoadOptions& options);

bool is_idx(std::string_view start);
Contents read_idx(const InputFile& file, const LoadOptions& options);

bool is_image(std::string_view start);
Contents read_image(const InputFile& file, const LoadOptions& options);

}  // namespace reel::io
