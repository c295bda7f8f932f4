#include "request.hpp"

#include <stdexcept>

namespace reel::replay {

Tensor Request::operator[](const std::string& name) const {
  const auto found = inputs.find(name);
  return found != inputs.end() ? found->second : Tensor();
}

Tensors Request::list() const {
  Tensors tensors;
  while (inputs.contains(std::to_string(tensors.size())))
    tensors.push_back(inputs.at(std::to_string(tensors.size())));
  return tensors;
}

Json Request::operator()(const std::string& name) const {
  Json value = (*this)(name, nullptr);
  // Not a `reel::Error`, which would pass for the library's refusal.
  if (value.is_null()) throw std::runtime_error("the attribute " + name + " of " + kernel + " is missing");
  return value;
}

Json Request::operator()(const std::string& name, const Json& fallback) const {
  const auto found = attributes.find(name);
  return found != attributes.end() && !found->is_null() ? *found : fallback;
}

DType dtype_named(const std::string& name) {
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean, DType::complex64}) {
    if (to_string(dtype) == name) return dtype;
  }
  throw std::runtime_error("there is no dtype " + name);
}

}  // namespace reel::replay
