#pragma once

#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// The axes that a reduction removes.
struct REEL_API ReducedAxes {
  /// Bit i stands for axis i.
  unsigned mask = 0;
  bool keep_dims = false;

  bool contains(int axis) const noexcept { return ((mask >> static_cast<unsigned>(axis)) & 1U) != 0; }
  /// The shape of the result for an input of `shape`.
  Shape result(const Shape& shape) const;
  /// `shape` with size 1 along these axes.
  Shape kept(const Shape& shape) const { return ReducedAxes{mask, true}.result(shape); }
  /// How many elements go into each one of the result.
  std::int64_t count(const Shape& shape) const;
  bool operator==(const ReducedAxes&) const = default;
};

/// (x) -> the sum over `axes`, divided by `divisor`, which is 1 for int32. Bools are counted, in int32.
struct REEL_API Sum {
  static constexpr std::string_view name = "sum";
  ReducedAxes axes;
  double divisor = 1;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const Sum&) const = default;
};

/// (x) -> the product over `axes`.
struct REEL_API Prod {
  static constexpr std::string_view name = "prod";
  ReducedAxes axes;
  TensorSpec infer(Inputs inputs) const;
};

/// (x) -> the greatest over `axes`.
struct REEL_API Max {
  static constexpr std::string_view name = "max";
  ReducedAxes axes;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const Max&) const = default;
};

/// (x) -> the least over `axes`.
struct REEL_API Min {
  static constexpr std::string_view name = "min";
  ReducedAxes axes;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const Min&) const = default;
};

/// (x) -> the int32 index of the first greatest element along `axis`, or of the first NaN.
struct REEL_API ArgMax {
  static constexpr std::string_view name = "argmax";
  int axis = 0;
  bool keep_dims = false;
  TensorSpec infer(Inputs inputs) const;
};

/// (x) -> the int32 index of the first least element along `axis`, or of the first NaN.
struct REEL_API ArgMin {
  static constexpr std::string_view name = "argmin";
  int axis = 0;
  bool keep_dims = false;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
