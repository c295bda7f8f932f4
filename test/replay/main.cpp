// Answers kernel calls in TensorFlow.js's terms with the ops of the graph importer: one JSON request a line
// on standard input, and one JSON reply a line on standard output. docs/testing.md has the format.

#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <reel/gradient_tape.hpp>
#include <reel/open_device.hpp>
#include <reel/ops.hpp>

#include "../../io/tfjs/definition.hpp"
#include "base64.hpp"
#include "kernels.hpp"

namespace reel::replay {
namespace {

Tensor decode(const Json& json) {
  const std::vector<std::byte> bytes = from_base64(json.at("data").get<std::string>());
  const Shape shape = json.at("shape").get<std::vector<std::int64_t>>();
  return visit(dtype_named(json.at("dtype")), [&]<class T>(T) {
    return from_values(std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)), shape);
  });
}

Json encode(const Tensor& tensor) {
  const auto count = static_cast<std::size_t>(tensor.size());
  std::vector<std::byte> bytes(count * size_of(tensor.dtype()));
  visit(tensor.dtype(),
        [&]<class T>(T) { tensor.copy_to(std::span(reinterpret_cast<T*>(bytes.data()), count)); });
  return {{"dtype", to_string(tensor.dtype())},
          {"shape", std::vector<std::int64_t>(tensor.shape().begin(), tensor.shape().end())},
          {"data", to_base64(bytes)}};
}

Json encode(const std::vector<std::string>& names, const std::vector<Tensor>& tensors) {
  Json json = Json::object();
  for (std::size_t i = 0; i < names.size(); ++i) json[names[i]] = encode(tensors[i]);
  return json;
}

Json answer(const Json& request) {
  NamedInputs inputs;
  for (const auto& input : request.at("inputs").items()) inputs[input.key()] = decode(input.value());
  auto names = request.value("wrt", std::vector<std::string>());
  std::vector<Tensor> sources;
  GradientTape outer;
  GradientTape inner;
  for (const std::string& name : names) {
    sources.push_back(inputs.at(name));
    outer.watch(sources.back());
    inner.watch(sources.back());
  }

  const std::vector<Tensor> outputs =
      run_kernel({request.at("kernel"), inputs, request.value("attrs", Json::object())});
  Json reply{{"outputs", Json::array()}};
  for (const Tensor& output : outputs) reply["outputs"].push_back(encode(output));
  if (!request.contains("dy")) return reply;

  const Tensor dy = decode(request["dy"]);
  outer.watch(dy);
  const std::vector<Tensor> gradients = inner.gradients(outputs.at(0), sources, {dy, Unconnected::zeros});
  reply["grads"] = encode(names, gradients);
  if (!request.contains("v")) return reply;

  std::vector<Tensor> directions;
  directions.reserve(names.size());
  for (const std::string& name : names) directions.push_back(decode(request["v"].at(name)));
  names.emplace_back("dy");
  sources.push_back(dy);
  std::vector<Tensor> second(sources.size());
  outer.backward(gradients, directions, std::vector<Source>(sources.begin(), sources.end()), second,
                 Unconnected::zeros);
  reply["grads2"] = encode(names, second);
  return reply;
}

Json serve(const Json& request, const Device& device) {
  const std::int64_t before = device.stats().fallbacks;
  Json reply;
  try {
    reply = answer(request);
    device.synchronize();
  } catch (const Error& error) {
    reply = {{"error", error.what()}};
  } catch (const io::Unsupported&) {
    return {{"unsupported", true}};
  }
  reply["fallbacks"] = device.stats().fallbacks - before;
  return reply;
}

}  // namespace
}  // namespace reel::replay

int main(int argc, char** argv) try {
  if (argc != 1 && (argc != 3 || std::string_view(argv[1]) != "--device")) {
    std::cerr << "usage: reel-replay [--device cpu|vulkan|vulkan:N] < requests\n";
    return 2;
  }
  const reel::Device device = reel::open_device(argc == 3 ? argv[2] : "cpu");
  const reel::DeviceScope scope(device);
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << reel::replay::serve(nlohmann::json::parse(line), device) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "reel-replay: " << error.what() << '\n';
  return 1;
}
