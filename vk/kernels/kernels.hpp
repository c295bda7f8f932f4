#pragma once

#include <span>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>

#include "families.hpp"
#include "launch.hpp"
#include "pieces.hpp"
#include "shaders.hpp"
#include "stretches.hpp"

namespace reel::kernels {
struct Program;
}

namespace reel::vk {

// Each is defined in FAMILY.cpp.
#define REEL_DECLARE(family) void add_##family##_kernels(KernelTable& table);
REEL_FAMILIES(REEL_DECLARE)
#undef REEL_DECLARE

/// What shaders compute with. A float64 call falls back to the CPU.
inline constexpr DTypeSet reals{DType::float32};
inline constexpr DTypeSet numbers{DType::float32, DType::int32};
/// What shaders can move as plain bytes.
inline constexpr DTypeSet movable{DType::boolean, DType::uint8,   DType::int32,
                                  DType::int64,   DType::float16, DType::bfloat16,
                                  DType::float32, DType::float64, DType::complex64};

/// Whether `dtype` is float32 rather than int32. Throws for any other.
inline bool is_real(std::string_view op, DType dtype) {
  if (!numbers.contains(dtype))
    detail::fail(op, "a shader cannot compute with ", dtype, "; expected float32 or int32");
  return dtype == DType::float32;
}

/// A dense tensor that is not yet written, on the device of `beside`.
inline Tensor scratch(std::string_view op, const Tensor& beside, const TensorSpec& spec) {
  return storage::allocate(storage::backend(beside), spec, op);
}

/// For a shader that includes spirv/common/last_axis.glsl.
inline Fold last_axis_fold(std::int64_t rows, std::int64_t columns, bool spreads = true) {
  return {.rows = rows, .length = ceil_div(columns, 4), .adjacent = true, .spreads = spreads};
}

/// Fills the dense tensor `y` with the elements of `x` that `walk` visits.
void copy_along(std::string_view op, const Tensor& x, const Walk<1>& walk, const Tensor& y);
/// `Backend::copy`, by a shader.
void copy_strided(const Tensor& from, const Tensor& to);

/// Does the work of `kernels::Fused`.
void run_program(const kernels::Program& program, Inputs inputs, std::span<const Tensor> outputs);

/// What spirv/reduce.comp computes.
enum class Reduction : std::uint8_t { sum, max, min, product };

/// For each step of `kept`, through x and y, folds the elements that `reduced` visits from there.
void reduce_along(std::string_view op, Reduction reduction, const Tensor& x, const Walk<2>& kept,
                  const Walk<1>& reduced, const Tensor& y, double divisor = 1);

}  // namespace reel::vk
