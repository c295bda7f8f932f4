#pragma once

#include <cstdint>

// How the instructions that multiply bfloat16 make a tile of a product. The instructions are template
// parameters, so that tests can run the same logic on a model of them.
//
// An operand is made of *pairs*: 32-bit words that each hold two bfloat16 of different depths. A tile of A is
// `[tile_size, pairs]`, one of B is `[pairs, tile_size]`, and their sums are `[tile_size, tile_size]`.
namespace reel::cpu_backend {

inline constexpr std::int64_t tile_size = 32;
/// The number of pairs is a multiple of this: the words in a row of an AMX register.
inline constexpr std::int64_t pair_step = 16;

using TileProduct = void (*)(const std::uint32_t* a, const std::uint32_t* b, std::int64_t pairs, float* sums);

/// With AMX's eight registers of 16 by 16 words: four of sums, two of A, and two of B. Strides are in words.
template <class Amx>
void multiply_by_tile_registers(const std::uint32_t* a, const std::uint32_t* b, std::int64_t pairs,
                                float* sums) {
  constexpr std::int64_t half = tile_size / 2;
  Amx::template zero<0>();
  Amx::template zero<1>();
  Amx::template zero<2>();
  Amx::template zero<3>();
  for (std::int64_t k = 0; k < pairs; k += pair_step) {
    Amx::template load<4>(a + k, pairs);
    Amx::template load<6>(b + k * tile_size, tile_size);
    Amx::template multiply<0, 4, 6>();
    Amx::template load<7>(b + k * tile_size + half, tile_size);
    Amx::template multiply<1, 4, 7>();
    Amx::template load<5>(a + half * pairs + k, pairs);
    Amx::template multiply<2, 5, 6>();
    Amx::template multiply<3, 5, 7>();
  }
  Amx::template store<0>(sums, tile_size);
  Amx::template store<1>(sums + half, tile_size);
  Amx::template store<2>(sums + half * tile_size, tile_size);
  Amx::template store<3>(sums + half * tile_size + half, tile_size);
}

/// With AVX512-BF16, whose registers have 16 words: eight rows of two at a time.
template <class Avx>
void multiply_by_vector_registers(const std::uint32_t* a, const std::uint32_t* b, std::int64_t pairs,
                                  float* sums) {
  constexpr std::int64_t half = tile_size / 2;
  constexpr std::int64_t rows = 8;
  for (std::int64_t first = 0; first < tile_size; first += rows, a += rows * pairs) {
    typename Avx::Register totals[rows][2];  // NOLINT(modernize-avoid-c-arrays): see isa.hpp.
#pragma GCC unroll 8
    for (auto& row : totals) row[0] = row[1] = Avx::broadcast(0);
    for (std::int64_t k = 0; k < pairs; ++k) {
      const auto left = Avx::load(b + k * tile_size);
      const auto right = Avx::load(b + k * tile_size + half);
#pragma GCC unroll 8
      for (std::int64_t r = 0; r < rows; ++r) {
        const auto pair = Avx::broadcast(a[r * pairs + k]);
        totals[r][0] = Avx::multiply(totals[r][0], pair, left);
        totals[r][1] = Avx::multiply(totals[r][1], pair, right);
      }
    }
#pragma GCC unroll 8
    for (std::int64_t r = 0; r < rows; ++r) {
      Avx::store(sums + (first + r) * tile_size, totals[r][0]);
      Avx::store(sums + (first + r) * tile_size + half, totals[r][1]);
    }
  }
}

}  // namespace reel::cpu_backend
