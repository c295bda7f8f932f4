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

/// A device with these knobs, and with the arithmetic and the checks that `REEL_VK_TUNING` asks for.
Device tuned(vk::Tuning tuning, const VulkanOptions& options = {});

using Operands = const std::vector<Tensor>&;
using Op = std::function<Tensor(Operands)>;

/// How `op` on `device` differs from `op` on the CPU. A fallback counts as a difference.
std::string against_cpu(const Device& device, Operands inputs, const Op& op,
                        Tolerance tolerance = {1e-4, 1e-5});

/// The gradient with respect to `inputs[which]` of `op`, weighted by noise.
Op gradient_of(Op op, std::size_t which);

/// Checks the value of `op`, and the gradient of each of the first `differentiated` inputs.
void check_against_cpu(const Device& device, Operands inputs, const Op& op, std::size_t differentiated = 0);

}  // namespace reel::test
