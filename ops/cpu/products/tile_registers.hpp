#pragma once

#include <array>
#include <cstdint>

#include <reel/detail/platform.hpp>

#include "../backend.hpp"
#include "../simd/rounded.hpp"
#include "matrix_unit.hpp"

// A product with AMX's eight registers of 16 by 16 words: four of sums, two of A, and two of B. The
// instructions are a template parameter, so that tests can run the same logic on a model of them.
namespace reel::cpu_backend {

inline constexpr std::int64_t tile_register_side = 16;
inline constexpr std::int64_t tile_side = 2 * tile_register_side;

/// Strides are in words.
template <class Amx>
void multiply_by_tile_registers(const CpuBackend& backend, const GemmBlock<float>& block) {
  constexpr std::int64_t half = tile_register_side;
  const std::int64_t pitch = block.a_rows[1];
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  alignas(detail::platform::alignment) std::array<float, tile_side * tile_side> sums;
  Amx::configure();
  for (std::int64_t row = 0; row < block.rows; row += tile_side) {
    const float* a = block.a + row * pitch;
    const float* b = block.b;
    for (std::int64_t column = 0; column < block.columns; column += tile_side, b += block.b_panel_stride) {
      Amx::template zero<0>();
      Amx::template zero<1>();
      Amx::template zero<2>();
      Amx::template zero<3>();
      for (std::int64_t k = 0; k < block.depth; k += half) {
        Amx::template load<4>(a + k, pitch);
        Amx::template load<6>(b + k * tile_side, tile_side);
        Amx::template multiply<0, 4, 6>();
        Amx::template load<7>(b + k * tile_side + half, tile_side);
        Amx::template multiply<1, 4, 7>();
        Amx::template load<5>(a + half * pitch + k, pitch);
        Amx::template multiply<2, 5, 6>();
        Amx::template multiply<3, 5, 7>();
      }
      Amx::template store<0>(sums.data(), tile_side);
      Amx::template store<1>(sums.data() + half, tile_side);
      Amx::template store<2>(sums.data() + half * tile_side, tile_side);
      Amx::template store<3>(sums.data() + half * tile_side + half, tile_side);
      backend.loops<RoundedLoops<float>>().store_tile(block, sums.data(), tile_side, row, column);
    }
  }
  Amx::release();
}

/// A block of B fills a quarter of the second-level cache that these processors have.
template <class Amx>
inline constexpr MatrixUnit tile_register_unit{.multiply = multiply_by_tile_registers<Amx>,
                                               .blocking = {.lanes = tile_side,
                                                            .panel = tile_side,
                                                            .block_rows = 2 * tile_side,
                                                            .block_columns = 256,
                                                            .block_elements = 256 << 10},
                                               .pair_step = tile_register_side,
                                               .outruns_winograd = true};

}  // namespace reel::cpu_backend
