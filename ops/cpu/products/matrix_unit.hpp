#pragma once

#include <cstdint>
#include <string_view>

#include <reel/detail/sizes.hpp>

#include "../simd/gemm.hpp"

namespace reel::cpu_backend {

class CpuBackend;

/// The least size of a product, in each direction, at which a matrix unit repays the packing.
inline constexpr std::int64_t least_rounded_side = 32;

/// A way to multiply bfloat16. Without `multiply` there is none.
struct MatrixUnit {
  /// For a block of the pairs of simd/rounded.hpp, whose depth counts pairs. A's rows are dense and evenly
  /// spaced, and may be read up to a multiple of `blocking.lanes`.
  void (*multiply)(const CpuBackend& backend, const GemmBlock<float>& block) = nullptr;
  GemmBlocking blocking{};
  /// The depth of such a block is a multiple of this.
  std::int64_t pair_step = 1;
  /// Whether a plain convolution on it is faster than Winograd's in float32.
  bool outruns_winograd = false;

  /// The pairs that hold `depth` values, and the zeros after them.
  std::int64_t pairs(std::int64_t depth) const {
    return detail::round_up(detail::ceil_div(depth, 2), pair_step);
  }
};

/// "AMX" or "AVX512-BF16", if the processor has that and `isa` allows it; else empty.
std::string_view matrix_unit_name(Isa isa);
/// The best one that may be used. Only this asks the system for AMX, which makes the process's signal frames
/// larger.
MatrixUnit open_matrix_unit(const CpuBackend& backend);
/// AVX512-BF16, in the tiles of the backend's float32 products.
MatrixUnit vector_unit(const CpuBackend& backend);

}  // namespace reel::cpu_backend
