#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "dispatch.hpp"

// Reading and rewriting SPIR-V modules.
namespace reel::vk {

/// `shader` with the execution mode SignedZeroInfNanPreserve, without which a driver may compile as if there
/// were no NaN or infinity. It is added at run time because a module that has it fails on devices that lack
/// it.
std::vector<std::uint32_t> with_special_values(Shader shader);

/// `shader` with `constants[i]` as the default of its specialization constant i, which has 32 bits.
std::vector<std::uint32_t> with_defaults(Shader shader, std::span<const std::uint32_t> constants);

/// `shader` without the decorations that `precise` leaves. MoltenVK turns each operation that has one into a
/// call that may not be optimized. They are not needed where Metal compiles without fast math, which then
/// reorders nothing; and by default MoltenVK does so for a module `with_special_values`.
std::vector<std::uint32_t> without_precise(Shader shader);

/// `shader` with `a * (1 / b)` for each division of floats, as GPUs compute it.
std::vector<std::uint32_t> with_reciprocals(Shader shader);

/// The word of the fault buffer that `with_bounds_checks` writes. It also writes the next.
inline constexpr std::uint32_t overrun_word = 4;

/// A built-in `shader` that notes, for an access beyond the end of a binding, that binding's number plus one.
std::vector<std::uint32_t> with_bounds_checks(Shader shader);

/// One more than the highest binding that `code` declares. Throws under the name `op` if it is not SPIR-V, or
/// uses another descriptor set than 0.
std::size_t declared_bindings(Shader code, std::string_view op);

}  // namespace reel::vk
