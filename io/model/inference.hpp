#pragma once

#include <functional>
#include <span>
#include <vector>

#include <reel/detail/compilation.hpp>
#include <reel/nn/module.hpp>

namespace reel::io {

/// Calls `steps`, the steps of a loaded model that has `variables`. In inference outside any tape it runs
/// their compiled trace instead, unless the data decide a shape or a branch.
std::vector<Tensor> run_model(const detail::Compilation& compilation, std::span<const Variable> variables,
                              std::vector<Tensor> inputs, nn::Mode mode,
                              const std::function<std::vector<Tensor>(std::vector<Tensor>)>& steps);

}  // namespace reel::io
