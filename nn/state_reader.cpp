#include "state_reader.hpp"

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/create.hpp>

namespace reel::nn {

using detail::join;

Tensor entry(std::int64_t value) { return tensor(value, {.device = cpu()}); }

Tensor entry(std::uint64_t value) { return entry(static_cast<std::int64_t>(value)); }

Tensor entry(double value) { return tensor(value, {.device = cpu()}); }

void add_under(NamedTensors& state, std::string_view prefix, const NamedTensors& part) {
  for (const auto& [name, value] : part) state[join({prefix, name})] = value;
}

NamedTensors entries_under(const NamedTensors& state, std::string_view prefix) {
  NamedTensors part;
  for (auto it = state.lower_bound(prefix); it != state.end() && it->first.starts_with(prefix); ++it)
    part.emplace(it->first.substr(prefix.size()), it->second);
  return part;
}

const Tensor& StateReader::tensor(const std::string& name, const Shape& shape) {
  const auto found = state_.find(name);
  if (found == state_.end() || !found->second.defined()) refuse("missing: " + name);
  if (found->second.shape() != shape)
    refuse(join({"wrong shape: ", name, " is ", found->second.shape(), " instead of ", shape}));
  taken_.insert(found->first);
  return found->second;
}

std::uint64_t StateReader::bits(const std::string& name) {
  const Tensor& value = tensor(name, {});
  if (value.dtype() != DType::int64) refuse(join({name, " is ", value.dtype(), " instead of int64"}));
  return static_cast<std::uint64_t>(value.item<std::int64_t>());
}

std::int64_t StateReader::count(const std::string& name) {
  const auto value = static_cast<std::int64_t>(bits(name));
  // The upper limit leaves room to go on counting.
  if (value < 0 || value > std::int64_t{1} << 62U) refuse(join({name, " is ", value, ", which is no count"}));
  return value;
}

void StateReader::finish() const {
  for (const auto& [name, value] : state_) {
    if (!taken_.contains(name)) refuse("unexpected: " + name);
  }
}

void StateReader::refuse(const std::string& why) const {
  detail::fail("load_state", "the state does not fit ", owner_, "; ", why);
}

}  // namespace reel::nn
