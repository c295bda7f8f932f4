#pragma once

#include <cstdint>

#include <reel/generator.hpp>
#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x) -> x / (1 - rate) where the stream's float32 unit number u[i] is at least `rate`, and 0 elsewhere. It
/// is its own adjoint, so the backward pass draws the same numbers again, and nothing is saved.
struct REEL_API Dropout {
  static constexpr std::string_view name = "dropout";
  static constexpr bool in_place = true;
  double rate = 0;
  RandomStream stream{};

  /// An element is kept if the top 24 bits of its word are at least this.
  std::uint32_t threshold() const;
  /// What it is then multiplied by.
  double factor() const { return rate < 1 ? 1 / (1 - rate) : 0.0; }
  static TensorSpec infer(Inputs inputs);
};

}  // namespace reel::kernels
