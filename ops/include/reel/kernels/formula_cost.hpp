#pragma once

#include <string_view>

namespace reel::kernels {

/// Whether the text of a formula of elementwise.def calls none of the functions that take many instructions.
consteval bool is_arithmetic(std::string_view formula) {
  for (const char* name : {"floor_", "pow", "exp", "log", "sin", "cos", "tan", "erf"}) {
    if (formula.find(name) != std::string_view::npos) return false;
  }
  return true;
}

}  // namespace reel::kernels
