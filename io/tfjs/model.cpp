#include <reel/io/tfjs.hpp>

#include <algorithm>

#include <nlohmann/json.hpp>

#include <reel/default_device.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/cast.hpp>

#include "../model/inference.hpp"
#include "../reading.hpp"
#include "definition.hpp"

namespace reel::io {

namespace {

namespace fs = std::filesystem;

tfjs::Json read_document(const InputFile& file, const Limits& limits) {
  const fs::path& path = file.path();
  const std::string start = read_start(file, 4096);
  const std::size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == std::string::npos || start[first] != '{') refuse_format(file, "a TensorFlow.js model.json");
  check_header_size(path, file.size(), limits);
  const std::string text = read_all(file);
  check_json_tree(path, text, limits);
  return tfjs::parse_json(text);
}

/// Without `shards`, those are files beside `file`.
std::shared_ptr<tfjs::Definition> define(const InputFile& file, const TfjsShards* shards,
                                         const TfjsOptions& options) try {
  const fs::path& path = file.path();
  auto model =
      std::make_shared<tfjs::Definition>(std::make_shared<tfjs::Json>(read_document(file, options.limits)));
  const tfjs::Field document(&model->document, "the model");
  const tfjs::Field topology = document["modelTopology"];
  if (!topology.is_object()) refuse(path, "it is not a TensorFlow.js model.json: it has no modelTopology");
  model->weights = tfjs::read_weights(path, document["weightsManifest"], shards);
  (topology["node"].present() ? tfjs::compile_graph : tfjs::compile_layers)(*model, options);
  return model;
} catch (const InvalidArgument& error) {
  refuse(file.path(), error.what());
}

void check_shape(const TfjsInput& input, const Shape& shape) {
  if (input.shape && !fits(shape, *input.shape))
    detail::fail("TfjsModel", "input '", input.name, "' has shape ", shape, "; expected ", *input.shape);
}

}  // namespace

TfjsModel::TfjsModel(const std::shared_ptr<tfjs::Definition>& definition, const Device& device)
    : definition_(definition), states_(definition_->states) {
  for (tfjs::Weight& weight : definition->weights)
    variables_.push_back(variable_for(weight.name, weight.role, weight.value, device));
}

const tfjs::Definition& TfjsModel::definition() const {
  if (definition_ == nullptr) detail::fail("TfjsModel", "the model was moved from");
  return *definition_;
}

const std::vector<TfjsInput>& TfjsModel::inputs() const { return definition().inputs; }

const std::vector<std::string>& TfjsModel::outputs() const { return definition().outputs; }

std::vector<Tensor> TfjsModel::order_inputs(const NamedTensors& named) const {
  // A key can be another input's name, so all go by their names if they can, and else by their keys first.
  const bool by_name =
      std::ranges::all_of(inputs(), [&](const TfjsInput& input) { return named.contains(input.name); });
  std::vector<Tensor> tensors;
  for (const TfjsInput& input : inputs()) {
    const bool by_key = !by_name && !input.key.empty() && named.contains(input.key);
    const auto found = named.find(by_key ? input.key : input.name);
    if (found == named.end()) {
      detail::fail("TfjsModel", "there is no tensor for the input '", input.name, "'",
                   input.key.empty() || input.key == input.name ? "" : ", also called '" + input.key + "'");
    }
    tensors.push_back(found->second);
  }
  return tensors;
}

std::vector<Tensor> TfjsModel::forward(std::vector<Tensor> tensors, nn::Mode mode) const {
  if (tensors.size() != inputs().size())
    detail::fail("TfjsModel", "the model takes ", inputs().size(), " inputs, and was given ", tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    check_shape(inputs()[i], tensors[i].shape());
    tensors[i] = cast(std::move(tensors[i]), inputs()[i].dtype);
  }
  // What a step makes from nothing goes where the rest is.
  const auto weight = std::ranges::find_if(variables_, &Variable::defined);
  const DeviceScope scope(weight != variables_.end() ? weight->device()
                          : tensors.empty()          ? default_device()
                                                     : tensors[0].device());
  const auto steps = [&](std::vector<Tensor> x) {
    tfjs::Call call{std::move(x), {}, mode, variables_, states_};
    return definition().program(call);
  };
  // A trace cannot follow the states of stateful layers.
  return states_.empty() ? run_model(traces_.get(), variables_, std::move(tensors), mode, steps)
                         : steps(std::move(tensors));
}

Tensor TfjsModel::forward(Tensor x, nn::Mode mode) const {
  if (outputs().size() != 1)
    detail::fail("TfjsModel", "the model has ", outputs().size(),
                 " outputs; call it with a vector of tensors");
  std::vector<Tensor> tensors;
  tensors.push_back(std::move(x));
  return forward(std::move(tensors), mode)[0];
}

void TfjsModel::members(nn::Visitor& visit) {
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const tfjs::Weight& weight = definition_->weights[i];
    list_weight(visit, weight.name, weight.role, variables_[i]);
  }
}

void TfjsModel::reset_states() { std::ranges::fill(states_, Tensor()); }

TfjsModel load_tfjs(const fs::path& path, const TfjsOptions& options) {
  const NoGrad no_grad;
  return {define(InputFile(path), nullptr, options), detail::device_or_default(options.device)};
}

TfjsModel load_tfjs(std::span<const std::byte> json, const TfjsShards& shards, const TfjsOptions& options) {
  const NoGrad no_grad;
  return {define(InputFile(json, "(a model in memory)"), &shards, options),
          detail::device_or_default(options.device)};
}

void save_tfjs(const fs::path& path, const TfjsModel& model) {
  const NoGrad no_grad;
  std::vector<tfjs::Weight> weights = model.definition().weights;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (model.variables_[i].defined()) weights[i].value = model.variables_[i].value();
  }
  tfjs::write_model(path, model.definition().document, std::move(weights));
}

}  // namespace reel::io
