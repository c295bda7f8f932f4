#pragma once

#include <optional>

#include <reel/generator.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How `dropout` draws its mask.
struct DropoutOptions {
  /// The shape of the mask, which must broadcast to that of `x`: along an axis of size 1, elements are kept
  /// or dropped together. By default the shape of `x`.
  std::optional<Shape> noise_shape{};
  /// By default the thread's default generator.
  Generator* generator = nullptr;
};

/// `x` with each element set to 0 with probability `rate`, from 0 to 1, and the others divided by `1 - rate`.
/// A rate of 0 draws nothing from the generator.
REEL_API Tensor dropout(const Tensor& x, double rate, const DropoutOptions& options = {});

}  // namespace reel
