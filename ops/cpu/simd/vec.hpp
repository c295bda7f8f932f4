#pragma once

// What every file of loops starts from. REEL_ISA names the instruction set that it is being built for.

#include <cstdint>
#include <type_traits>
#include <utility>

#include <xsimd/xsimd.hpp>

#include "isa.hpp"

/// Makes a family's loops for element type T available under this file's instruction set.
#define REEL_EXPORT_LOOPS(Loops, T) template const Loops<T>& Loops<T>::get<Isa::REEL_ISA>()

namespace reel::cpu_backend {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own copy.

using std::int64_t;

template <class T>
using Vec = xsimd::batch<T>;

template <class T>
constexpr int64_t lanes = static_cast<int64_t>(Vec<T>::size);

/// The elements in a line of the cache.
template <class T>
constexpr int64_t line_elements = 64 / int64_t{sizeof(T)};

[[gnu::always_inline]] inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

template <class T>
[[gnu::always_inline]] inline Vec<T> load(const T* from) {
  return Vec<T>::load_unaligned(from);
}

template <class T>
[[gnu::always_inline]] inline void store(T* to, Vec<T> value) {
  value.store_unaligned(to);
}

/// Asks for the line at `address`, which need not exist. Loops that jump about, or that compute between their
/// bursts of reading, stay further ahead with this than the processor does by itself.
[[gnu::always_inline]] inline void prefetch(const void* address) { __builtin_prefetch(address); }

/// The same, but only as far as the second-level cache.
[[gnu::always_inline]] inline void prefetch_far(const void* address) { __builtin_prefetch(address, 0, 2); }

#if defined(__AVX2__) && !defined(__AVX512F__)
[[gnu::always_inline]] inline __m256i first_lanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
#endif

/// The first `count` lanes from memory, or all if there are that many; zeros in the others. Nothing beyond is
/// read.
template <class T>
[[gnu::always_inline]] inline Vec<T> load(const T* from, int64_t count) {
  if (count >= lanes<T>) [[likely]]
    return load(from);
#if defined(__AVX512F__)
  const auto words = static_cast<__mmask16>((1U << static_cast<unsigned>(count) * (sizeof(T) / 4)) - 1);
  return __builtin_bit_cast(Vec<T>, _mm512_maskz_loadu_epi32(words, from));
#elif defined(__AVX2__)
  return __builtin_bit_cast(Vec<T>, _mm256_maskload_ps(reinterpret_cast<const float*>(from),
                                                       first_lanes(count * int64_t{sizeof(T) / 4})));
#else
  T values[lanes<T>] = {};
  for (int64_t i = 0; i < lanes<T> - 1; ++i) values[i] = i < count ? from[i] : T{0};
  return load(values);
#endif
}

/// Writes the first `count` lanes, or all if there are that many.
template <class T>
[[gnu::always_inline]] inline void store(T* to, Vec<T> value, int64_t count) {
  if (count >= lanes<T>) [[likely]]
    return store(to, value);
#if defined(__AVX512F__)
  const auto words = static_cast<__mmask16>((1U << static_cast<unsigned>(count) * (sizeof(T) / 4)) - 1);
  _mm512_mask_storeu_epi32(to, words, __builtin_bit_cast(__m512i, value));
#else
  // AVX2 has a masked store, but it is slower than this on some processors.
  T values[lanes<T>];
  store(values, value);
  for (int64_t i = 0; i < lanes<T> - 1; ++i) {
    if (i < count) to[i] = values[i];
  }
#endif
}

/// `value` in its first `count` lanes, and `filler` in the others.
template <class T>
[[gnu::always_inline]] inline Vec<T> keep_first(Vec<T> value, int64_t count, T filler) {
  if (count >= lanes<T>) [[likely]]
    return value;
  static constexpr T numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return xsimd::select(load(numbers) < Vec<T>(static_cast<T>(count)), value, Vec<T>(filler));
}

/// `x`, but at most or at least `bound`. NaN stays NaN, which on x86 takes this order of the operands.
template <bool Upper, class V>
[[gnu::always_inline]] inline V bounded(V x, V bound) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<V, Vec<float>>)
    return Upper ? _mm512_min_ps(bound, x) : _mm512_max_ps(bound, x);
#elif defined(__AVX2__)
  if constexpr (std::is_same_v<V, Vec<float>>)
    return Upper ? _mm256_min_ps(bound, x) : _mm256_max_ps(bound, x);
#endif
  return xsimd::select(Upper ? x > bound : x < bound, bound, x);
}

template <class V>
[[gnu::always_inline]] inline V clamped(V x, V low, V high) {
  return bounded<true>(bounded<false>(x, low), high);
}

/// The compiler's own vector type, which it can shuffle in any way.
template <class T>
struct Native {
  using Type [[gnu::vector_size(sizeof(Vec<T>))]] = T;
};

/// Lane i of the result is lane `pick(i)` of `a` and then `b`.
template <class T, class Pick>
[[gnu::always_inline]] inline Vec<T> shuffle(Vec<T> a, Vec<T> b, Pick /*pick*/) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
    using Type = typename Native<T>::Type;
    return __builtin_bit_cast(Vec<T>, __builtin_shufflevector(__builtin_bit_cast(Type, a),
                                                              __builtin_bit_cast(Type, b), Pick()(Lane)...));
  }(std::make_integer_sequence<int, lanes<T>>());
}

/// Folds the lanes with `combine`, which takes registers, in a fixed tree.
template <class T, int Half = lanes<T> / 2, class Combine>
[[gnu::always_inline]] inline T fold_lanes(Vec<T> value, const Combine& combine) {
  if constexpr (Half == 0) {
    return __builtin_bit_cast(typename Native<T>::Type, value)[0];
  } else {
    return fold_lanes<T, Half / 2>(combine(value, shuffle<T>(value, value, [](int i) { return i ^ Half; })),
                                   combine);
  }
}

template <class T>
[[gnu::always_inline]] inline T sum_lanes(Vec<T> value) {
  return fold_lanes<T>(value, [](Vec<T> a, Vec<T> b) { return a + b; });
}

/// The sum of `term(i, count)` over the registers of `n` elements, where `count` of them are left. Short
/// blocks are summed in T and their sums in double, so the error does not grow with `n`.
template <class T, class Term>
[[gnu::always_inline]] inline T sum_terms(int64_t n, const Term& term) {
  constexpr int64_t block = 64 * lanes<T>;
  double total = 0;
  for (int64_t start = 0; start < n; start += block) {
    const int64_t end = lesser(n, start + block);
    Vec<T> sum(T{0});
    for (int64_t i = start; i < end; i += lanes<T>) sum += keep_first<T>(term(i, n - i), n - i, 0);
    total += sum_lanes<T>(sum);
  }
  return static_cast<T>(total);
}

}  // namespace
}  // namespace reel::cpu_backend

#if defined(__aarch64__) && !defined(__ARM_FEATURE_SVE)
// For float32, xsimd refines an estimate, as 32-bit Arm must: 6 / 3 need not be 2, and the root of infinity
// is NaN. These replace its kernels, so that its other functions divide and take roots exactly too.
namespace xsimd::kernel {

template <>
inline batch<float> div<default_arch>(const batch<float>& a, const batch<float>& b,
                                      requires_arch<neon> /*arch*/) noexcept {
  return vdivq_f32(a, b);
}

template <>
inline batch<float> sqrt<default_arch>(const batch<float>& x, requires_arch<neon> /*arch*/) noexcept {
  return vsqrtq_f32(x);
}

}  // namespace xsimd::kernel
#endif
