// Runs a TensorFlow.js model on the tensors in a file, and can fine-tune it first.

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
  std::string model;
  std::string input;
  std::string output;
  std::string save;
  std::string start_at;
  std::string end_at;
  int sgd_steps = 0;
};

// A file with one tensor suits a model with one input, whatever the tensor is called.
std::vector<Tensor> read_inputs(const io::TfjsModel& model, const std::string& path) {
  const reel::NamedTensors file = io::load(path);
  if (file.size() == 1 && model.inputs().size() == 1) return {file.begin()->second};
  return model.order_inputs(file);
}

// Draws every output towards zero. The model is called without nn::training, so it drops nothing out and
// keeps its moving statistics.
void fine_tune(const io::TfjsModel& model, const std::vector<Tensor>& inputs, int steps) {
  for (const reel::Variable& parameter : model.parameters()) parameter.set_trainable(true);
  nn::Sgd sgd(model.parameters(), {.learning_rate = 0.01});
  while (sgd.steps() < steps) {
    sgd.minimize([&] {
      std::vector<Tensor> terms;
      for (const Tensor& output : model(inputs)) terms.push_back(mean(square(output)));
      return add_n(terms);
    });
  }
}

void predict(const Flags& flags) {
  const io::TfjsModel model = io::load_tfjs(
      flags.model, {.outputs = example::items(flags.end_at), .inputs = example::items(flags.start_at)});
  const std::vector<Tensor> inputs = read_inputs(model, flags.input);
  if (flags.sgd_steps > 0) fine_tune(model, inputs, flags.sgd_steps);
  if (!flags.save.empty()) io::save_tfjs(flags.save, model);

  reel::NamedTensors results;
  for (const Tensor& output : model(inputs)) {
    const std::size_t i = results.size();
    std::cout << i << ": " << model.outputs()[i] << ", " << output.dtype() << ' ' << output.shape() << '\n';
    results.emplace(std::to_string(i), output);
  }
  io::save(flags.output, results);
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return example::run(
      argc, argv, "Runs a TensorFlow.js model.",
      {{"model", &flags.model, "The model.json", true},
       {"--input", &flags.input, "A file with a tensor for each input, under its name or key", true},
       {"--output", example::Output{&flags.output, ""}, "The file for the outputs, which are named 0, 1, ...",
        true},
       {"--start-at", &flags.start_at, "Layers or nodes whose results are the inputs: a,b"},
       {"--end-at", &flags.end_at, "Layers or nodes whose results are the outputs: a,b"},
       {"--sgd-steps", &flags.sgd_steps, "First take this many steps that shrink the outputs", false, 0},
       {"--save", &flags.save, "Write the model, after those steps, as this model.json"}},
      [&] { predict(flags); });
}
