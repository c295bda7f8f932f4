#include "model.hpp"

#include <algorithm>
#include <utility>

#include <reel/backend.hpp>

namespace reel::capi {

Model::Model(Loaded loaded, Device device, Precision precision)
    : loaded_(std::move(loaded)), device_(std::move(device)), precision_(precision) {
  const auto list_inputs = [this](const auto& model) {
    for (const auto& input : model.inputs()) inputs_.push_back({input.name, input.shape, input.dtype});
  };
  std::visit(list_inputs, loaded_);
}

nn::ModuleBase& Model::module() {
  return std::visit([](nn::ModuleBase& model) -> nn::ModuleBase& { return model; }, loaded_);
}

const std::vector<std::string>& Model::outputs() const {
  return std::visit([](const auto& model) -> const std::vector<std::string>& { return model.outputs(); },
                    loaded_);
}

void Model::gather_inputs(const Call& call, reel_tensor* const* handles, std::size_t count,
                          std::span<Tensor> to) const {
  if (count != inputs_.size())
    call.fail("the model takes ", inputs_.size(), " inputs, and was given ", count);
  // An ONNX model moves them itself, and leaves on the host those that are sizes or flags.
  const bool moves = std::holds_alternative<io::TfjsModel>(loaded_);
  std::ranges::transform(call.array(handles, count, "inputs"), to.begin(), [&](const reel_tensor* handle) {
    const Tensor x = tensor_of(call, handle, "an input");
    return moves ? x.to(device_) : x;
  });
}

std::vector<Tensor> Model::forward(std::span<const Tensor> x, nn::Mode mode) const {
  const PrecisionScope scope(precision_);
  return std::visit([&](const auto& model) { return model.forward(std::vector(x.begin(), x.end()), mode); },
                    loaded_);
}

void Model::infer(std::span<const Tensor> x, std::span<Tensor> y) const {
  // Elsewhere a model compiles itself. A trace cannot follow the states of stateful layers.
  const auto* tfjs = std::get_if<io::TfjsModel>(&loaded_);
  const bool traces = device_.backend().pool().reserved() && (tfjs == nullptr || !tfjs->is_stateful());
  if (!traces || !run_traced(x, y)) std::ranges::move(forward(x, nn::inference), y.begin());
}

bool Model::run_traced(std::span<const Tensor> x, std::span<Tensor> y) const {
  const auto trace = [](const void* model, std::span<const Tensor> arguments,
                        std::shared_ptr<const void>* /*form*/) {
    return static_cast<const Model*>(model)->forward(arguments, nn::inference);
  };
  const auto deliver = [](void* to, const void* /*form*/, std::span<Tensor> results) {
    std::ranges::move(results, static_cast<Tensor*>(to));
  };
  return traces_.get().run({x, {}, this, trace, y.data(), deliver});
}

void Model::save(const std::filesystem::path& path) const {
  if (const auto* onnx = std::get_if<io::OnnxModel>(&loaded_)) return io::save_onnx(path, *onnx);
  io::save_tfjs(path, std::get<io::TfjsModel>(loaded_));
}

void Model::reset_states() {
  if (auto* tfjs = std::get_if<io::TfjsModel>(&loaded_)) tfjs->reset_states();
}

}  // namespace reel::capi
