#pragma once

#include <string>

#include <reel/io/safetensors.hpp>

namespace reel::io {

/// The key of a checkpoint's metadata that holds `checksum_of` its tensors. `save_safetensors` renews it, so
/// that a program may still edit a checkpoint and save it with the old metadata.
inline constexpr const char* checksum_key = "reel.checkpoint.crc32";

/// The CRC-32 of the names, dtypes, shapes and elements, in decimal. docs/checkpoints.md defines it.
std::string checksum_of(const NamedTensors& tensors);

}  // namespace reel::io
