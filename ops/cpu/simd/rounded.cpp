#include "rounded.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using Pairs = Native<std::uint32_t>::Type;

/// The nearest bfloat16, in the upper half of each lane.
[[gnu::always_inline]] inline Pairs nearest_bfloat16(Vec<float> values) {
  const auto bits = __builtin_bit_cast(Pairs, values);
  const auto is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return (is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16U) & 1U)) & 0xffff0000U;
}

[[gnu::always_inline]] inline void store_pairs(std::uint32_t* to, Vec<float> lower, Vec<float> upper) {
  const Pairs pairs = nearest_bfloat16(upper) | nearest_bfloat16(lower) >> 16U;
  __builtin_memcpy(to, &pairs, sizeof(pairs));
}

[[gnu::always_inline]] inline int64_t lower_depth(int64_t pair) {
  return pair + pair / pair_step * pair_step;
}

/// The register of a line from depth k on.
[[gnu::always_inline]] inline Vec<float> load_depths(const float* line, const int64_t* depths, int64_t k,
                                                     int64_t depth, bool in_order) {
  if (in_order) return load(line + depths[k]);
  float values[lanes<float>];
  for (int64_t i = 0; i < lanes<float>; ++i) values[i] = k + i < depth ? line[depths[k + i]] : 0;
  return load(values);
}

void pack_pair_lines(const float* from, const int64_t* lines, int64_t count, const int64_t* depths,
                     int64_t depth, int64_t pairs, std::uint32_t* to) {
  const auto in_order = [&](int64_t k) {
    if (k + lanes<float> > depth) return false;
    bool all = true;
    for (int64_t i = 1; i < lanes<float>; ++i) all &= depths[k + i] == depths[k] + i;
    return all;
  };
  for (int64_t pair = 0; pair < pairs; pair += lanes<float>) {
    const int64_t k = lower_depth(pair);
    const bool lower_in_order = in_order(k);
    const bool upper_in_order = in_order(k + pair_step);
    for (int64_t i = 0; i < count; ++i) {
      store_pairs(to + i * pairs + pair, load_depths(from + lines[i], depths, k, depth, lower_in_order),
                  load_depths(from + lines[i], depths, k + pair_step, depth, upper_in_order));
    }
  }
  __builtin_memset(to + count * pairs, 0,
                   static_cast<std::size_t>((tile_size - count) * pairs) * sizeof(*to));
}

void pack_pairs_across(const float* from, int64_t count, const int64_t* depths, int64_t depth, int64_t pairs,
                       std::uint32_t* to) {
  for (int64_t pair = 0; pair < pairs; ++pair) {
    for (int64_t i = 0; i < tile_size; i += lanes<float>) {
      const auto at = [&](int64_t k) __attribute__((always_inline)) {
        return k < depth && i < count ? load(from + depths[k] + i, count - i) : Vec<float>(0.F);
      };
      store_pairs(to + pair * tile_size + i, at(lower_depth(pair)), at(lower_depth(pair) + pair_step));
    }
  }
}

void store_tile_sums(const GemmBlock<float>& block, const float* sums, int64_t row, int64_t column) {
  const int64_t columns = lesser(tile_size, block.columns - column);
  for (int64_t r = 0; r < lesser(tile_size, block.rows - row); ++r) {
    float* c = block.c + block.c_rows[row + r] + column;
    const float* addend = block.accumulate ? c : block.bias != nullptr ? block.bias + column : nullptr;
    for (int64_t j = 0; j < columns; j += lanes<float>) {
      const Vec<float> sum = load(sums + r * tile_size + j);
      store(c + j, addend != nullptr ? sum + load(addend + j, columns - j) : sum, columns - j);
    }
  }
}

#if defined(__AVX512F__)
/// In assembly, since a flag for the extension would let the compiler use it anywhere in this folder.
struct Avx512Bf16 {
  using Register = Native<float>::Type;

  [[gnu::always_inline]] static Register load(const std::uint32_t* from) { return _mm512_loadu_ps(from); }
  [[gnu::always_inline]] static Register broadcast(std::uint32_t pair) {
    return _mm512_castsi512_ps(_mm512_set1_epi32(static_cast<int>(pair)));
  }
  [[gnu::always_inline]] static Register multiply(Register sums, Register a, Register b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
  [[gnu::always_inline]] static void store(float* to, Register sums) { _mm512_storeu_ps(to, sums); }
};
constexpr TileProduct vector_tile_product = multiply_by_vector_registers<Avx512Bf16>;
#else
constexpr TileProduct vector_tile_product = nullptr;
#endif

}  // namespace

template <class T>
template <Isa>
const RoundedLoops<T>& RoundedLoops<T>::get() {
  static constexpr RoundedLoops loops{pack_pair_lines, pack_pairs_across, store_tile_sums,
                                      vector_tile_product};
  return loops;
}

REEL_EXPORT_LOOPS(RoundedLoops, float);

}  // namespace reel::cpu_backend
