#pragma once

#include <cstdint>
#include <string_view>

#include <reel/device.hpp>

namespace reel {

/// How products of float32 tensors may be computed. Tensors, weights and sums stay float32 at each level.
enum class Precision : std::uint8_t {
  /// By any float32 method. Winograd's mixes the pixels of a tile, so a huge one under a zero weight costs
  /// its neighbours some digits.
  standard,
  /// By plain sums of products, for masked and causal filters.
  exact,
  /// With operands that may be rounded to bfloat16.
  bfloat16,
  /// With operands that may be rounded to float16, whose largest is 65,504. Training then needs
  /// `nn::StepOptions::loss_scaling`.
  float16,
};

/// The level of this thread's products: that of the innermost `PrecisionScope`, else `standard`.
REEL_API Precision current_precision() noexcept;

/// Sets the level of this thread's products while it lives. The gradient of a product has the level of that
/// product, wherever it is taken.
class REEL_API PrecisionScope {
 public:
  /// Makes `precision` the level.
  [[nodiscard]] explicit PrecisionScope(Precision precision) noexcept;
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;
  ~PrecisionScope();

 private:
  Precision previous_;
};

/// Whether Reel uses matrix units of `device` at that level. Without them, it computes as at `standard`.
REEL_API bool uses_matrix_units(const Device& device, Precision precision);

/// The level called "exact", "bfloat16", "float16", or "standard" or "default".
REEL_API Precision parse_precision(std::string_view name);

}  // namespace reel
