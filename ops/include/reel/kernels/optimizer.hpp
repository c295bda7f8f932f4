#pragma once

#include <array>
#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// The rows of optimizer.def. Their numbers may change from one release to the next.
enum class StepFormula : std::uint8_t {
#define REEL_STEP(Type, ...) Type,
#include <reel/kernels/optimizer.def>
#undef REEL_STEP
};

/// The numbers of one optimizer step. Every row of optimizer.def computes
///
///     g = gradient + l2 weight
///     d = the row's direction
///     weight = decay weight - rate d
struct StepCoefficients {
  double rate = 0;
  double l2 = 0;
  double decay = 1;
  /// Of two running means: how much is kept, and how much of the new term is added. A `rest` is mostly
  /// `1 - beta`, which float32 could not compute accurately.
  double beta1 = 0;
  double rest1 = 1;
  double beta2 = 0;
  double rest2 = 1;
  double scale = 1;
  double epsilon = 0;
};

/// The spec that the inputs of an optimizer step must share.
REEL_API TensorSpec infer_step(std::string_view name, int slots, Inputs inputs);

/// A descriptor for each row: (weight, gradient, slots...) -> (weight, slots...), all of one shape and dtype.
#define REEL_STEP(Type, kernel_name, slot_count, ...)               \
  struct Type {                                                     \
    static constexpr std::string_view name = #kernel_name;          \
    static constexpr bool in_place = true;                          \
    static constexpr StepFormula formula = StepFormula::Type;       \
    static constexpr int slots = slot_count;                        \
    StepCoefficients coefficients{};                                \
    static std::array<TensorSpec, slots + 1> infer(Inputs inputs) { \
      std::array<TensorSpec, slots + 1> specs;                      \
      specs.fill(infer_step(name, slots, inputs));                  \
      return specs;                                                 \
    }                                                               \
  };
#include <reel/kernels/optimizer.def>
#undef REEL_STEP

}  // namespace reel::kernels
