#include "random.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// A lane has one word of a block in its lower half. What is in the upper half does not matter.
using Wide = Native<std::uint64_t>::Type;
constexpr int wide_lanes = static_cast<int>(lanes<std::uint64_t>);
constexpr std::uint64_t lower_half = 0xFFFFFFFFU;

/// The whole products of the lanes' lower halves.
[[gnu::always_inline]] inline Wide widening_product(Wide a, std::uint64_t factor) {
  const Wide b = Wide{} + factor;
#if defined(__AVX512F__)
  return __builtin_bit_cast(Wide,
                            _mm512_mul_epu32(__builtin_bit_cast(__m512i, a), __builtin_bit_cast(__m512i, b)));
#elif defined(__AVX2__)
  return __builtin_bit_cast(Wide,
                            _mm256_mul_epu32(__builtin_bit_cast(__m256i, a), __builtin_bit_cast(__m256i, b)));
#elif defined(__SSE2__)
  return __builtin_bit_cast(Wide,
                            _mm_mul_epu32(__builtin_bit_cast(__m128i, a), __builtin_bit_cast(__m128i, b)));
#else
  return (a & lower_half) * b;
#endif
}

/// The lanes of `a` and `b` in turn, from their lane `First` on.
template <int First>
[[gnu::always_inline]] inline Vec<std::uint64_t> interleave(Wide a, Wide b) {
  using Words = Vec<std::uint64_t>;
  return shuffle<std::uint64_t>(__builtin_bit_cast(Words, a), __builtin_bit_cast(Words, b),
                                [](int i) { return First + i / 2 + i % 2 * wide_lanes; });
}

void philox_words(std::uint64_t key, std::uint64_t draw, std::uint64_t first, int64_t blocks,
                  std::uint32_t* to) {
  constexpr int chains = 2;  // Independent ones, to hide the latency of a multiplication.
  static_assert(philox_batch % (chains * wide_lanes) == 0);
  Wide index{};
  for (int i = 0; i < wide_lanes; ++i) index[i] = first + static_cast<std::uint64_t>(i);
  for (int64_t done = 0; done < blocks; done += int64_t{chains} * wide_lanes) {
    Wide w[chains][4];
#pragma GCC unroll 2
    for (Wide* block : w) {
      block[0] = index;
      block[1] = index >> 32U;
      block[2] = Wide{} + draw;
      block[3] = Wide{} + (draw >> 32U);
      index += wide_lanes;
    }
#pragma GCC unroll 10
    for (std::uint64_t round = 0; round < 10; ++round) {
#pragma GCC unroll 2
      for (Wide* block : w) {
        const Wide low = widening_product(block[0], 0xD2511F53);
        const Wide high = widening_product(block[2], 0xCD9E8D57);
        block[0] = (high >> 32U) ^ block[1] ^ (key + round * 0x9E3779B9U);
        block[1] = high;
        block[2] = (low >> 32U) ^ block[3] ^ ((key >> 32U) + round * 0xBB67AE85U);
        block[3] = low;
      }
    }
#pragma GCC unroll 2
    for (const Wide* block : w) {
      const Wide early = (block[0] & lower_half) | block[1] << 32U;
      const Wide late = (block[2] & lower_half) | block[3] << 32U;
      const Vec<std::uint64_t> halves[] = {interleave<0>(early, late),
                                           interleave<wide_lanes / 2>(early, late)};
      __builtin_memcpy(to, halves, sizeof(halves));
      to += int64_t{4} * wide_lanes;
    }
  }
}

template <class T>
void drop_elements(const std::uint32_t* words, std::uint32_t threshold, T factor, const T* x, int64_t count,
                   T* y) {
  int64_t i = 0;
  if constexpr (std::is_same_v<T, float>) {
    using Bits = Native<std::int32_t>::Type;
    for (; i + lanes<T> <= count; i += lanes<T>) {
      const auto tops =
          __builtin_bit_cast(Bits, __builtin_bit_cast(Native<std::uint32_t>::Type, load(words + i)) >> 8U);
      const Bits kept = tops >= static_cast<std::int32_t>(threshold);
      store(y + i, __builtin_bit_cast(Vec<T>, __builtin_bit_cast(Bits, load(x + i) * factor) & kept));
    }
  }
  for (; i < count; ++i) y[i] = words[i] >> 8U >= threshold ? x[i] * factor : T{0};
}

}  // namespace

template <class T>
template <Isa>
const RandomLoops<T>& RandomLoops<T>::get() {
  static constexpr RandomLoops loops{philox_words, drop_elements<T>};
  return loops;
}

REEL_EXPORT_LOOPS(RandomLoops, float);
REEL_EXPORT_LOOPS(RandomLoops, double);

}  // namespace reel::cpu_backend
