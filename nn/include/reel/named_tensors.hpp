#pragma once

#include <functional>
#include <map>
#include <string>

#include <reel/tensor.hpp>

namespace reel {

/// Tensors by name: a module's state, or the contents of a file.
using NamedTensors = std::map<std::string, Tensor, std::less<>>;

}  // namespace reel
