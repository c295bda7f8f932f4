#pragma once

#include <array>
#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// A cell of cells.def, run over a whole sequence:
///
///     (x [steps, batch, gates * units], weights [gates * units, units], bias [gates * units]?, h, carry)
///         -> (y [steps, batch, units], h, carry, saved [steps, batch, 5 * units])
///
/// `x` is what the inputs give to the gates, and each step adds `h weights^T + bias`. `h` and `carry` are
/// `[batch, units]`, and there is at least one step.
struct REEL_API Recurrence {
  static constexpr std::string_view name = "recurrence";
  enum class Cell : std::uint8_t { lstm, gru };

  Cell cell = Cell::lstm;
  /// Whether it goes from the last step to the first.
  bool reverse = false;
  /// Without this `saved` is empty, and there can be no gradient.
  bool saves = true;

  constexpr std::int64_t gates() const noexcept { return cell == Cell::lstm ? 4 : 3; }
  /// Where in a sequence of `steps` the cell is on its turn `turn`.
  constexpr std::int64_t position(std::int64_t turn, std::int64_t steps) const noexcept {
    return reverse ? steps - 1 - turn : turn;
  }
  std::array<TensorSpec, 4> infer(Inputs inputs) const;
};

/// (the inputs of `forward`, saved, dy?, dh?, dcarry?) -> (gates [steps, batch, 4 * units], dh, dcarry): the
/// `Slopes` of each step, and the gradients of the first state. `saved` follows from the inputs, so it has no
/// gradient of its own.
struct REEL_API RecurrenceGrad {
  static constexpr std::string_view name = "recurrence_grad";
  Recurrence forward;
  std::array<TensorSpec, 3> infer(Inputs inputs) const;
};

}  // namespace reel::kernels

namespace reel::detail {

/// Runs `kernel`, saving only if a tape is recording. Gives y, h and the carry.
REEL_API std::array<Tensor, 3> recur(kernels::Recurrence kernel, const Tensor& x, const Tensor& weights,
                                     const Tensor& bias, const Tensor& h, const Tensor& carry);

}  // namespace reel::detail
