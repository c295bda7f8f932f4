#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <reel/io/tfjs.hpp>

#include "support/temporary_folder.hpp"

namespace reel::test::tfjs {

/// The model.json of one of the models that make_cases.js wrote.
std::filesystem::path case_path(const std::string& name);
/// The tensors of that case whose names begin with `prefix`, without it.
NamedTensors case_numbers(const std::string& name, const std::string& prefix, const Device& device = {});
/// The inputs of that case, in the model's order.
std::vector<Tensor> case_inputs(const std::string& name, const io::TfjsModel& model,
                                const Device& device = {});

/// Writes a model.json that has `members` and a manifest of `weights`, which are float32 or int32.
std::filesystem::path write_model(const TemporaryFolder& folder, const std::string& members,
                                  const NamedTensors& weights = {});

/// The `members` of a graph-model with these nodes after the Placeholder "x".
std::string graph(const std::string& nodes);
/// A node, whose `inputs` are names with spaces between.
std::string node(const std::string& name, const std::string& op, const std::string& inputs = "",
                 const std::string& attributes = "");
/// The `members` of a layers-model that is a Sequential.
std::string sequential(const std::string& layers, const std::string& keras_version = "2.15.0");
std::string layer(const std::string& type, const std::string& name, const std::string& options = "");

}  // namespace reel::test::tfjs
