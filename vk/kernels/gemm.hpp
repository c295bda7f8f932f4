#pragma once

#include <cstdint>

#include <reel/kernels/epilogue.hpp>

#include "launch.hpp"

namespace reel::vk {

/// How an operand of a product lies in memory.
struct GemmOperand {
  /// Whether its neighbours in memory are steps of the depth, rather than rows of a or columns of b.
  bool along_depth = false;
  /// Whether each aligned four of those are one aligned vec4.
  bool packed = false;
};

/// A batch of products [m, k] x [k, n], for a shader that ends in spirv/gemm.glsl.
struct Gemm {
  std::int64_t batches = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  /// Whether the result is [m, batches, n] rather than [batches, m, n].
  bool interleaved = false;
  GemmOperand a{};
  GemmOperand b{};
  /// Whether the shader is the `_dots` variant.
  bool dots = false;
  kernels::Epilogue epilogue{};

  /// Whether tiles would be mostly empty, or not worth compiling.
  bool is_thin() const noexcept;
};

/// Gives what spirv/epilogue.glsl declares. The shader's own constants come first.
Launch& add_epilogue(Launch& launch, const kernels::Epilogue& epilogue);

/// Ends a launch that has been given all that comes before gemm.glsl. `bias`, if any, and `y` are dense.
void multiply(Launch& launch, const Gemm& gemm, const Tensor& bias, const Tensor& y);

}  // namespace reel::vk
