#include "layer_list.hpp"

#include <algorithm>
#include <cmath>

namespace reel::io::tfjs {

Json with_nulls(const Dims& sizes) {
  Json list = Json::array();
  for (const std::int64_t size : sizes) list.push_back(size < 0 ? Json() : Json(size));
  return list;
}

LayerList::LayerList(const Tensor& example, bool free_sizes)
    : before(example.shape()), after(example.shape()), any_size(free_sizes) {
  if (example.rank() < 2)
    reject("the example has shape ", example.shape(), "; expected a batch axis and more");
  const bool tokens = dtypes::indices.contains(example.dtype());
  Shape shape = example.shape();
  const int free_axes = !any_size ? 1 : shape.size() - (tokens ? 0 : 1);
  std::fill_n(shape.begin(), free_axes, -1);
  add("InputLayer", {{"batch_input_shape", with_nulls(shape)}, {"dtype", tokens ? "int32" : "float32"}});
}

void LayerList::add(const std::string& type, Named<Json> options, Named<Tensor> weights) {
  const std::string name = layers_.empty() ? "input" : type + "_" + std::to_string(layers_.size());
  Json config = Json::object();
  for (const auto& [key, value] : options) {
    // It would be written as null, which stands for the default.
    if (value.is_number() && !std::isfinite(value.get<double>()))
      reject("JSON cannot hold the number ", value.get<double>());
    config[std::string(key)] = value;
  }
  config["name"] = name;
  layers_.push_back(Json::object({{"class_name", type}, {"config", std::move(config)}}));
  for (const auto& [role, value] : weights) {
    if (value.defined()) weights_.push_back({name + "/" + std::string(role), value});
  }
}

void LayerList::reshape(const Dims& sizes) { add("Reshape", {{"target_shape", with_nulls(sizes)}}); }

void LayerList::write(const std::filesystem::path& path) const {
  const Json topology =
      Json::object({{"class_name", "Sequential"},
                    {"config", Json::object({{"name", "sequential"}, {"layers", layers_}})}});
  write_model(
      path, Json::object({{"format", "layers-model"}, {"generatedBy", "Reel"}, {"modelTopology", topology}}),
      weights_);
}

}  // namespace reel::io::tfjs
