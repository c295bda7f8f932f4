#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include <reel/named_tensors.hpp>
#include <reel/storage.hpp>

// What the `state` and `load_state` functions of the training kit share.
namespace reel::nn {

/// A number as an entry of a state: an int64 or float64 scalar on `cpu()`.
Tensor entry(std::int64_t value);
Tensor entry(std::uint64_t value);
Tensor entry(double value);

/// Adds the entries of `part` to `state`, with `prefix` before their names.
void add_under(NamedTensors& state, std::string_view prefix, const NamedTensors& part);
/// The entries whose names start with `prefix`, without it.
NamedTensors entries_under(const NamedTensors& state, std::string_view prefix);

/// Takes entries out of a state, and refuses those that are missing, misshapen or left over.
class StateReader {
 public:
  /// `owner` is whose state it should be, as in "the optimizer".
  StateReader(std::string_view owner, const NamedTensors& state) : owner_(owner), state_(state) {}

  bool has(const std::string& name) const { return state_.contains(name); }
  const Tensor& tensor(const std::string& name, const Shape& shape);
  /// An int64 scalar that is not negative.
  std::int64_t count(const std::string& name);
  /// An int64 scalar, as it is.
  std::uint64_t bits(const std::string& name);
  double number(const std::string& name) { return tensor(name, {}).item<double>(); }

  /// Throws if an entry has not been taken.
  void finish() const;
  [[noreturn]] void refuse(const std::string& why) const;

 private:
  std::string_view owner_;
  const NamedTensors& state_;
  std::set<std::string_view> taken_;
};

}  // namespace reel::nn
