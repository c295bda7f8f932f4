#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include <reel/io/onnx.hpp>
#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(onnx) {
  namespace io = reel::io;
  using compat::has, reel::Tensor;
  const Tensor x = reel::tensor({{1.F, 2.F}});
  const reel::nn::Linear layer(2, 3);
  io::save_onnx(folder / "layer.onnx", layer, x);
  io::OnnxModel model = io::load_onnx(folder / "layer.onnx");
  EXPECT(has(model(x), layer(x).to_vector<double>()));
  EXPECT(model.inputs()[0].name == "input" && model.inputs()[0].dtype == reel::DType::float32 &&
         model.inputs()[0].shape == reel::Shape{-1, 2});
  EXPECT(model.outputs() == std::vector<std::string>{"output"} && model.values().back() == "output");
  EXPECT(model.clone().parameters().size() == 2 && model.state().contains("weight"));
  model.to(reel::cpu());
  io::save_onnx(folder / "again.onnx", model);
  io::save_onnx(folder / "again.onnx", model, {.external_data = true});

  const auto both = [](const std::vector<Tensor>& in) { return std::vector{in[0] + in[1], -in[0]}; };
  io::save_onnx(folder / "both.onnx", both, {x, x},
                {.inputs = {"a", "b"},
                 .outputs = {"sum", "minus"},
                 .free_batch = false,
                 .metadata = {{"k", "v"}},
                 .external_data = false});
  std::ifstream file(folder / "both.onnx", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const io::OnnxModel cut =
      io::load_onnx(std::as_bytes(std::span(bytes)), {.device = reel::cpu(),
                                                      .limits = {.max_nodes = 10, .max_loop_turns = 10},
                                                      .outputs = {"sum"},
                                                      .inputs = {"b"},
                                                      .data_folder = folder});
  const reel::NamedTensors named{{"a", x}, {"b", x}};
  EXPECT(has(cut(named).at("sum"), {2, 4}) && cut.metadata().at("k") == "v");
  EXPECT(has(cut(cut.order_inputs(named), reel::nn::training)[0], {2, 4}));
}

}  // namespace
