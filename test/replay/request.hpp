#pragma once

#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <reel/tensor.hpp>

namespace reel::replay {

using Json = nlohmann::json;
using Tensors = std::vector<Tensor>;
using NamedInputs = std::map<std::string, Tensor>;

/// One call of a TensorFlow.js kernel. An attribute that is null counts as absent.
struct Request {
  /// An input; undefined if it is absent.
  Tensor operator[](const std::string& name) const;
  /// The inputs "0", "1", ...
  Tensors list() const;
  /// An attribute that is required.
  Json operator()(const std::string& name) const;
  /// An attribute that has a default.
  Json operator()(const std::string& name, const Json& fallback) const;

  std::string kernel;
  NamedInputs inputs;
  Json attributes;
};

/// The dtype with this name.
DType dtype_named(const std::string& name);

}  // namespace reel::replay
