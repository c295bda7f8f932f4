#include "halves.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using Halves [[gnu::vector_size(sizeof(Vec<float>) / 2)]] = std::uint16_t;
using HalfBits = Native<std::uint32_t>::Type;

/// GCC converts a whole register only by halves.
[[gnu::always_inline]] inline HalfBits zero_extended(Halves halves) {
#if defined(__AVX512F__)
  return __builtin_bit_cast(HalfBits, _mm512_cvtepu16_epi32(__builtin_bit_cast(__m256i, halves)));
#elif defined(__AVX2__)
  return __builtin_bit_cast(HalfBits, _mm256_cvtepu16_epi32(__builtin_bit_cast(__m128i, halves)));
#else
  return __builtin_convertvector(halves, HalfBits);
#endif
}

[[gnu::always_inline]] inline Vec<float> from_float16(Halves halves) {
#if defined(__AVX512F__)
  return _mm512_cvtph_ps(__builtin_bit_cast(__m256i, halves));
#elif defined(__AVX2__)
  return _mm256_cvtph_ps(__builtin_bit_cast(__m128i, halves));
#else
  // The exponent gets float32's bias. A subnormal goes by way of a normal number, which no mode flushes.
  using Floats = Native<float>::Type;
  const HalfBits bits = zero_extended(halves);
  const HalfBits normal = ((bits & 0x7fffU) << 13U) + (112U << 23U);
  const auto subnormal =
      __builtin_bit_cast(HalfBits, __builtin_bit_cast(Floats, normal + (1U << 23U)) - 0x1p-14F);
  const HalfBits exponent = bits & 0x7c00U;
  const HalfBits magnitude = exponent == 0         ? subnormal
                             : exponent == 0x7c00U ? normal + (112U << 23U)
                                                   : normal;
  return __builtin_bit_cast(Vec<float>, magnitude | (bits & 0x8000U) << 16U);
#endif
}

/// As `load` does for floats.
template <bool Brain>
[[gnu::always_inline]] inline Vec<float> load_halves(const std::uint16_t* from, int64_t count) {
  Halves halves{};
  if (count >= lanes<float>) [[likely]] {
    __builtin_memcpy(&halves, from, sizeof(halves));
  } else {
    __builtin_memcpy(&halves, from, static_cast<std::size_t>(count) * sizeof(*from));
  }
  return Brain ? __builtin_bit_cast(Vec<float>, zero_extended(halves) << 16U) : from_float16(halves);
}

/// Calls `f(i, count)` for each register of `n` elements. For whole ones, `count` is a constant.
template <class F>
[[gnu::always_inline]] inline void for_half_registers(int64_t n, const F& f) {
  int64_t i = 0;
  for (; i + lanes<float> <= n; i += lanes<float>) f(i, lanes<float>);
  if (i < n) f(i, n - i);
}

template <bool Brain>
void widen_halves(const std::uint16_t* b, int64_t stride, int64_t lines, int64_t length, float* to) {
  constexpr int64_t lines_ahead =
      16;  // Short lines that lie pages apart are beyond the processor's own prefetching.
  for (int64_t line = 0; line < lines; ++line, b += stride, to += length) {
    const std::uint16_t* later = b + lesser(lines_ahead, lines - 1 - line) * stride;
    for (int64_t i = 0; i < length && length < stride; i += line_elements<std::uint16_t>)
      prefetch_far(later + i);
    for_half_registers(length, [&](int64_t i, int64_t left) __attribute__((always_inline)) {
      store(to + i, load_halves<Brain>(b + i, left), left);
    });
  }
}

/// So many lines are read side by side, for as many independent sums and streams from memory.
constexpr int64_t half_lines = 8;

template <bool Brain>
void dot_half_lines(const float* a, int64_t depth, const std::uint16_t* b, int64_t stride, int64_t columns,
                    float* c) {
  for (int64_t first = 0; first < columns; first += half_lines) {
    const std::uint16_t* lines[half_lines];
    Vec<float> sums[half_lines];
#pragma GCC unroll 8
    for (int64_t j = 0; j < half_lines; ++j) {
      lines[j] = b + lesser(first + j, columns - 1) * stride;
      sums[j] = Vec<float>(0.F);
    }
    for_half_registers(depth, [&](int64_t k, int64_t left) __attribute__((always_inline)) {
      const Vec<float> values = load(a + k, left);
#pragma GCC unroll 8
      for (int64_t j = 0; j < half_lines; ++j)
        sums[j] = xsimd::fma(values, load_halves<Brain>(lines[j] + k, left), sums[j]);
    });
#pragma GCC unroll 8
    for (int64_t j = 0; j < half_lines; ++j) {
      if (first + j < columns) c[first + j] = sum_lanes<float>(sums[j]);
    }
  }
}

template <bool Brain, int64_t Lines>
[[gnu::always_inline]] inline void add_half_lines(const float* a, const std::uint16_t* b, int64_t stride,
                                                  int64_t columns, float* c) {
  for_half_registers(columns, [&](int64_t j, int64_t left) __attribute__((always_inline)) {
    Vec<float> sum(0.F);
#pragma GCC unroll 8
    for (int64_t k = 0; k < Lines; ++k)
      sum = xsimd::fma(Vec<float>(a[k]), load_halves<Brain>(b + k * stride + j, left), sum);
    store(c + j, load(c + j, left) + sum, left);
  });
}

template <bool Brain>
void combine_half_lines(const float* a, int64_t depth, const std::uint16_t* b, int64_t stride,
                        int64_t columns, float* c) {
  for (int64_t j = 0; j < columns; ++j) c[j] = 0;
  int64_t k = 0;
  for (; k + half_lines <= depth; k += half_lines)
    add_half_lines<Brain, half_lines>(a + k, b + k * stride, stride, columns, c);
  for (; k < depth; ++k) add_half_lines<Brain, 1>(a + k, b + k * stride, stride, columns, c);
}

}  // namespace

template <class T>
template <Isa>
const HalfLoops<T>& HalfLoops<T>::get() {
  static constexpr HalfLoops loops{{widen_halves<false>, dot_half_lines<false>, combine_half_lines<false>},
                                   {widen_halves<true>, dot_half_lines<true>, combine_half_lines<true>}};
  return loops;
}

REEL_EXPORT_LOOPS(HalfLoops, float);

}  // namespace reel::cpu_backend
