#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <reel/reel.hpp>

#include "../support/catch.hpp"
#include "tuning.hpp"

namespace reel::test {

/// Normal numbers on the CPU that depend only on `shape` and `seed`.
Tensor noise(const Shape& shape, std::uint64_t seed = 0);
/// int32 from `low` up to, but without, `high`, likewise.
Tensor whole_noise(const Shape& shape, int low, int high, std::uint64_t seed = 0);

using Operands = const std::vector<Tensor>&;

/// How `op` on `device` differs from `op` on the CPU. A fallback counts as a difference.
std::string against_cpu(const Device& device, Operands inputs, const std::function<Tensor(Operands)>& op,
                        Tolerance tolerance = {1e-4, 1e-5});

/// The gradient with respect to `inputs[which]` of `op`, weighted by noise.
std::function<Tensor(Operands)> gradient_of(std::function<Tensor(Operands)> op, std::size_t which);

}  // namespace reel::test
