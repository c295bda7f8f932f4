#include "request.hpp"

#include <stdexcept>

#include <nlohmann/json.hpp>

namespace reel::replay {
namespace {

std::map<std::string, Handler>& handlers() {
  static std::map<std::string, Handler> all;
  return all;
}

}  // namespace

const nlohmann::json& Attribute::value() const {
  if (!present()) throw std::runtime_error("the attribute " + name_ + " is missing");
  return *value_;
}

bool Attribute::is_text() const { return present() && value().is_string(); }

bool Attribute::is_list() const { return present() && value().is_array(); }

double Attribute::number() const { return is_text() ? std::stod(text()) : value().get<double>(); }

bool Attribute::flag(bool fallback) const { return present() ? value().get<bool>() : fallback; }

std::string Attribute::text(const std::string& fallback) const {
  return present() ? value().get<std::string>() : fallback;
}

Dims Attribute::dims() const {
  return is_list() ? Dims(value().get<std::vector<std::int64_t>>()) : Dims(integer());
}

DType Attribute::dtype(DType fallback) const { return present() ? dtype_named(text()) : fallback; }

std::vector<Attribute> Attribute::items() const {
  std::vector<Attribute> items;
  for (const nlohmann::json& item : value()) items.emplace_back(name_, &item);
  return items;
}

Tensor Request::operator[](const std::string& name) const {
  const auto found = inputs_.find(name);
  return found != inputs_.end() ? found->second : Tensor();
}

std::vector<Tensor> Request::list() const {
  std::vector<Tensor> tensors;
  while (inputs_.contains(std::to_string(tensors.size())))
    tensors.push_back(inputs_.at(std::to_string(tensors.size())));
  return tensors;
}

Attribute Request::operator()(const std::string& name) const {
  const auto found = attributes_.find(name);
  return {name, found != attributes_.end() && !found->is_null() ? &*found : nullptr};
}

Registrar::Registrar(const char* kernel, Handler handler) {
  if (!handlers().emplace(kernel, handler).second)
    throw std::logic_error(std::string("two handlers for ") + kernel);
}

Handler find_handler(const std::string& kernel) {
  const auto found = handlers().find(kernel);
  return found != handlers().end() ? found->second : nullptr;
}

DType dtype_named(const std::string& name) {
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean, DType::complex64}) {
    if (to_string(dtype) == name) return dtype;
  }
  throw std::runtime_error("there is no dtype " + name);
}

}  // namespace reel::replay
