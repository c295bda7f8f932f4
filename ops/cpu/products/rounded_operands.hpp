#pragma once

#include <cstdint>

#include "../backend.hpp"

// Packs the operands of a product for the backend's matrix unit, and rounds them on the way.
namespace reel::cpu_backend {

/// `pack_panel`, to the unit's `pairs(depth)` rows of pairs.
void pack_rounded_panel(CpuBackend& backend, const float* b, const std::int64_t* offsets, std::int64_t depth,
                        std::int64_t columns, std::int64_t column_stride, float* to, std::int64_t width);

/// The words that `multiply_rounded` needs for blocks of that depth.
std::int64_t rounded_block_space(const MatrixUnit& unit, std::int64_t depth);

/// Multiplies a block whose A is in place, and whose B is in such panels. It has fewer rows than the unit's
/// `block_rows` and a `group`.
void multiply_rounded(CpuBackend& backend, GemmBlock<float> block, float* space);

}  // namespace reel::cpu_backend
