// Runs an ONNX or TensorFlow.js model on the tensors in a file, and can fine-tune it first.

#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "program.hpp"

namespace {

namespace io = reel::io;
namespace nn = reel::nn;
using reel::Tensor;

struct Flags {
  std::filesystem::path model;
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path gradients;
  std::filesystem::path save;
  std::string start_at;
  std::string end_at;
  int sgd_steps = 0;
};

bool is_float(reel::DType dtype) { return reel::dtypes::differentiable.contains(dtype); }

// A file with one tensor suits a model with one input, whatever the tensor is called.
std::vector<Tensor> read_inputs(const auto& model, const std::filesystem::path& path) {
  const reel::NamedTensors file = io::load(path);
  if (file.size() == 1 && model.inputs().size() == 1) return {file.begin()->second};
  return model.order_inputs(file);
}

// The model is called without nn::training, so it drops nothing out and keeps its moving statistics.
Tensor mean_squares(const auto& model, const std::vector<Tensor>& inputs) {
  Tensor total = reel::zeros({});
  for (const Tensor& output : model(inputs)) {
    if (is_float(output.dtype())) total += mean(square(cast(output, reel::DType::float32)));
  }
  return total;
}

// Draws every output towards zero.
void fine_tune(const auto& model, const std::vector<Tensor>& inputs, int steps) {
  model.set_trainable(true);
  nn::Sgd sgd(model.parameters(), {.learning_rate = 0.01});
  while (sgd.steps() < steps) sgd.minimize([&] { return mean_squares(model, inputs); });
}

reel::NamedTensors gradients(const auto& model, const std::vector<Tensor>& inputs) {
  reel::GradientTape tape;
  std::vector<std::string> names;
  std::vector<reel::Source> sources;
  const auto watch = [&](const std::string& name, const auto& source) {
    if (!is_float(source.dtype())) return;
    names.push_back(name);
    tape.watch(sources.emplace_back(source));
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) watch(model.inputs()[i].name, inputs[i]);
  for (const auto& [name, variable] : model.named_variables()) watch(name, variable);
  reel::NamedTensors named;
  for (const Tensor& gradient :
       tape.gradients(mean_squares(model, inputs), sources, {.unconnected = reel::Unconnected::zeros}))
    named.emplace(names[named.size()], gradient);
  return named;
}

void save(const std::filesystem::path& path, const io::OnnxModel& model) { io::save_onnx(path, model); }
void save(const std::filesystem::path& path, const io::TfjsModel& model) { io::save_tfjs(path, model); }

void predict(const auto& model, const Flags& flags) {
  const std::vector<Tensor> inputs = read_inputs(model, flags.input);
  if (flags.sgd_steps > 0) fine_tune(model, inputs, flags.sgd_steps);
  if (!flags.save.empty()) save(flags.save, model);
  if (!flags.gradients.empty()) io::save(flags.gradients, gradients(model, inputs));

  reel::NamedTensors results;
  for (const Tensor& output : model(inputs)) {
    const std::size_t i = results.size();
    std::cout << i << ": " << model.outputs()[i] << ", " << output.dtype() << ' ' << output.shape() << '\n';
    results.emplace(std::to_string(i), output);
  }
  io::save(flags.output, results);
}

void load_and_predict(const Flags& flags) {
  const std::vector<std::string> outputs = example::items(flags.end_at);
  const std::vector<std::string> inputs = example::items(flags.start_at);
  if (flags.model.extension() == ".onnx")
    return predict(io::load_onnx(flags.model, {.outputs = outputs, .inputs = inputs}), flags);
  predict(io::load_tfjs(flags.model, {.outputs = outputs, .inputs = inputs}), flags);
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return example::run(
      argc, argv, "Runs an ONNX or TensorFlow.js model.",
      {{"model", &flags.model, "The .onnx file, or the model.json", true},
       {"--input", &flags.input, "A file with a tensor for each input, under its name or key", true},
       {"--output", example::Output{&flags.output, ""}, "The file for the outputs, which are named 0, 1, ...",
        true},
       {"--gradients", example::Output{&flags.gradients, ""},
        "The file for the gradients of the outputs' mean squares, by input and weight"},
       {"--start-at", &flags.start_at, "Values, layers or nodes that become the inputs: a,b"},
       {"--end-at", &flags.end_at, "Values, layers or nodes that become the outputs: a,b"},
       {"--sgd-steps", &flags.sgd_steps, "First take this many steps that shrink the outputs", false, 0},
       {"--save", &flags.save, "Write the model, after those steps, to this file in its own format"}},
      [&] { load_and_predict(flags); });
}
