#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <reel/io/tfjs.hpp>
#include <reel/tensor.hpp>

#include "../model/role.hpp"
#include "json.hpp"

// The files of a model: model.json, and the shards that its `weightsManifest` describes.
namespace reel::io::tfjs {

/// An entry of the manifest.
struct Weight {
  std::string name{};
  Tensor value{};
  /// Set for strings, whose `value` is the bytes that the shard has for them.
  std::optional<Shape> strings{};
  Role role = Role::none;
};

/// Reads a manifest's weights to the CPU, decoded. Those of an optimizer are left out. Without `in_memory`,
/// the shards are files beside `path`.
std::vector<Weight> read_weights(const std::filesystem::path& path, const Field& manifest,
                                 const TfjsShards* in_memory);

/// Writes the weights as one shard, and then `document`, with their manifest, as `path`.
void write_model(const std::filesystem::path& path, Json document, std::vector<Weight> weights);

}  // namespace reel::io::tfjs
