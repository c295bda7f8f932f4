#pragma once

#include <cstdint>
#include <string>

#include <reel/nn/module.hpp>

namespace reel::io {

/// What a weight is to the module.
enum class Role : std::uint8_t {
  none,    ///< No step reads it from a variable.
  buffer,  ///< Not for an optimizer.
  frozen,  ///< A parameter that starts out untrainable.
  trained,
};

/// The variable that holds a weight on `device`; undefined for one without a role, which keeps its `value`.
inline Variable variable_for(const std::string& name, Role role, Tensor& value, const Device& device) {
  if (role == Role::none) return {};
  return Variable(std::exchange(value, {}).to(device), {name, role == Role::trained});
}

/// Lists that variable among a module's members.
inline void list_weight(nn::Visitor& visit, const std::string& name, Role role, Variable& variable) {
  role == Role::buffer ? visit.buffer(name, variable) : visit(name, variable);
}

}  // namespace reel::io
