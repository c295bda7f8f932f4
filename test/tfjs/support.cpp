#include "support.hpp"

#include <sstream>

#include <reel/io/tensor_file.hpp>
#include <reel/ops/view.hpp>
#include <reel/storage.hpp>

#include "support/source_folder.hpp"

namespace reel::test::tfjs {

std::filesystem::path case_path(const std::string& name) {
  return source_folder() / "test/tfjs/cases" / name / "model.json";
}

NamedTensors case_numbers(const std::string& name, const std::string& prefix, const Device& device) {
  NamedTensors part;
  for (const auto& [key, value] : io::load(case_path(name).replace_filename("numbers.safetensors"))) {
    if (key.starts_with(prefix))
      part.emplace(key.substr(prefix.size()), device.defined() ? value.to(device) : value);
  }
  return part;
}

std::vector<Tensor> case_inputs(const std::string& name, const io::TfjsModel& model, const Device& device) {
  const NamedTensors given = case_numbers(name, "in/", device);
  std::vector<Tensor> inputs;
  for (const io::TfjsInput& input : model.inputs()) inputs.push_back(given.at(input.name));
  return inputs;
}

std::filesystem::path write_model(const TemporaryFolder& folder, const std::string& members,
                                  const NamedTensors& weights) {
  std::ostringstream json;
  json << '{' << members << R"(, "weightsManifest": [{"paths": ["weights.bin"], "weights": [)";
  std::string bytes;
  const char* comma = "";
  for (const auto& [name, value] : weights) {
    json << std::exchange(comma, ",") << R"({"name": ")" << name << R"(", "dtype": ")" << value.dtype()
         << R"(", "shape": )" << value.shape() << '}';
    bytes.append(storage::address<char>(contiguous(value)), static_cast<std::size_t>(value.size()) * 4);
  }
  folder.write("weights.bin", bytes);
  return folder.write("model.json", json.str() + "]}]}");
}

std::string graph(const std::string& nodes) {
  return R"("modelTopology": {"node": [{"name": "x", "op": "Placeholder"})" + nodes + "]}";
}

std::string node(const std::string& name, const std::string& op, const std::string& inputs,
                 const std::string& attributes) {
  std::istringstream words(inputs);
  std::string list;
  for (std::string word; words >> word;) list += (list.empty() ? "\"" : ", \"") + word + '"';
  return R"(, {"name": ")" + name + R"(", "op": ")" + op + R"(", "input": [)" + list + R"(], "attr": {)" +
         attributes + "}}";
}

std::string sequential(const std::string& layers, const std::string& keras_version) {
  return R"("modelTopology": {"keras_version": ")" + keras_version +
         R"(", "model_config": {"class_name": "Sequential", "config": {"layers": [)" + layers.substr(1) +
         "]}}}";
}

std::string layer(const std::string& type, const std::string& name, const std::string& options) {
  return R"(,{"class_name": ")" + type + R"(", "config": {"name": ")" + name + '"' +
         (options.empty() ? "" : ", ") + options + "}}";
}

}  // namespace reel::test::tfjs
