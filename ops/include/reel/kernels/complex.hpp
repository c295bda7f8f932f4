#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (re, im), of one shape and dtype -> complex.
struct REEL_API Complex {
  static constexpr std::string_view name = "complex";
  static TensorSpec infer(Inputs inputs);
};

/// (z) -> a view of its real or its imaginary parts.
struct REEL_API ComplexPart {
  static constexpr std::string_view name = "complex_part";
  bool imaginary = false;

  /// The view, of which no tape knows.
  Tensor of(const Tensor& z) const;
};

/// What `view_as_real` records.
struct ViewAsReal {
  static constexpr std::string_view name = "view_as_real";
};

/// What `view_as_complex` records.
struct ViewAsComplex {
  static constexpr std::string_view name = "view_as_complex";
};

}  // namespace reel::kernels
