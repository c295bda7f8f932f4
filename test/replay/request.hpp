#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include <reel/tensor.hpp>

/// Declares how the TensorFlow.js kernel `name` maps to public ops. The block that follows sees the request
/// as `r`, and returns the outputs. It maps names and attributes, and computes nothing itself.
#define REEL_REPLAY(name)                                                  \
  std::vector<reel::Tensor> replay_##name(const reel::replay::Request& r); \
  const reel::replay::Registrar registrar_##name(#name, replay_##name);    \
  std::vector<reel::Tensor> replay_##name(const reel::replay::Request& r)

namespace reel::replay {

/// One attribute of a request, which may be absent. Reading an absent one without a default throws.
class Attribute {
 public:
  Attribute(std::string name, const nlohmann::json* value) : name_(std::move(name)), value_(value) {}

  bool present() const { return value_ != nullptr; }
  bool is_text() const;
  bool is_list() const;

  /// Non-finite numbers arrive as text.
  double number() const;
  double number(double fallback) const { return present() ? number() : fallback; }
  std::int64_t integer() const { return static_cast<std::int64_t>(number()); }
  std::int64_t integer(std::int64_t fallback) const { return present() ? integer() : fallback; }
  int axis(int fallback) const { return static_cast<int>(integer(fallback)); }
  bool flag(bool fallback = false) const;
  std::string text(const std::string& fallback = "") const;
  /// A list of integers, or one.
  Dims dims() const;
  Dims dims(const Dims& fallback) const { return present() ? dims() : fallback; }
  /// All axes if absent.
  Axes axes() const { return present() ? Axes(dims()) : Axes::all(); }
  DType dtype(DType fallback = DType::float32) const;
  /// The elements of a list.
  std::vector<Attribute> items() const;

 private:
  const nlohmann::json& value() const;

  std::string name_;
  const nlohmann::json* value_;
};

/// The inputs and attributes of one kernel call.
class Request {
 public:
  Request(const std::map<std::string, Tensor>& inputs, const nlohmann::json& attributes)
      : inputs_(inputs), attributes_(attributes) {}

  /// An input; undefined if it is absent.
  Tensor operator[](const std::string& name) const;
  /// The inputs "0", "1", ...
  std::vector<Tensor> list() const;
  Attribute operator()(const std::string& name) const;

 private:
  const std::map<std::string, Tensor>& inputs_;
  const nlohmann::json& attributes_;
};

using Handler = std::vector<Tensor> (*)(const Request&);

/// Adds a kernel to those that `find_handler` knows.
struct Registrar {
  Registrar(const char* kernel, Handler handler);
};

/// Null for a kernel that has none.
Handler find_handler(const std::string& kernel);

/// The dtype with this name.
DType dtype_named(const std::string& name);

}  // namespace reel::replay
