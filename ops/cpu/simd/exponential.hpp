#pragma once

// exp, expm1, tanh and erfc, which most activations are made of. For float32 these take half the instructions
// of xsimd's, in shorter chains and without a branch, and are within a few units in the last place.

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own copy.

/// e^x = 2 half_scale (1 + rest), for x from -87.4 to 88.8.
struct Exponential {
  [[gnu::always_inline]] explicit Exponential(Vec<float> x) {
    using V = Vec<float>;
    // Adding 1.5 * 2^23 rounds to the whole number n, and leaves the exponent of 2^(n - 1) in the lowest
    // bits.
    const V magic(12582912.F + 126);
    const V shifted = xsimd::fma(x, V(1.44269504F), magic);
    const V n = shifted - magic;
    half_scale = __builtin_bit_cast(V, __builtin_bit_cast(Vec<std::int32_t>, shifted) << 23);
    // log(2) in two parts, of which the first makes an exact product. The fit is Moshier's, from Cephes.
    const V r = xsimd::fma(n, V(2.12194440e-4F), xsimd::fma(n, V(-0.693359375F), x));
    const V square = r * r;
    const V low = xsimd::fma(r, V(1.6666665459e-1F), V(5.0000001201e-1F));
    const V middle = xsimd::fma(r, V(8.3334519073e-3F), V(4.1665795894e-2F));
    const V high = xsimd::fma(r, V(1.9875691500e-4F), V(1.3981999507e-3F));
    rest = xsimd::fma(square, xsimd::fma(square, xsimd::fma(square, high, middle), low), r);
  }

  Vec<float> half_scale{};
  Vec<float> rest{};
};

// Objects, unlike functions, hide the xsimd functions of the same name from argument-dependent lookup.

constexpr auto exp = []<class V>(V x) __attribute__((always_inline)) -> V {
  if constexpr (std::is_same_v<V, Vec<float>>) {
    const Exponential e(bounded<false>(bounded<true>(x, V(88.8F)), V(-87.4F)));
    return xsimd::fma(e.rest, V(2.F), V(2.F)) * e.half_scale;
  } else {
    // xsimd's overflows from 709.44 on, and the result only from 709.78.
    const auto large = x > V(700.);
    return xsimd::exp(xsimd::select(large, x - V(1.), x)) * xsimd::select(large, V(2.718281828459045), V(1.));
  }
};

// xsimd's overflows before its result does.
constexpr auto expm1 = []<class V>(V x) __attribute__((always_inline)) -> V {
  if constexpr (std::is_same_v<V, Vec<float>>) {
    const Exponential e(bounded<false>(bounded<true>(x, V(88.8F)), V(-87.4F)));
    const V half = xsimd::fma(e.half_scale, e.rest, e.half_scale - V(0.5F));
    // Halving would lose the sign of a zero, and flush the least numbers.
    return xsimd::select(xsimd::abs(x) < V(1e-20F), x, half + half);
  } else {
    return xsimd::select(x > V(700.), exp(x), xsimd::expm1(x));
  }
};

constexpr auto tanh = []<class V>(V x) __attribute__((always_inline)) -> V {
  if constexpr (std::is_same_v<V, Vec<float>>) {
    const V size = xsimd::abs(x);
    const Exponential e(bounded<true>(size + size, V(20.F)));
    const V half_of_expm1 = xsimd::fma(e.half_scale, e.rest, e.half_scale - V(0.5F));
    return half_of_expm1 / (half_of_expm1 + V(1.F)) | (x ^ size);
  } else {
    return xsimd::tanh(x);
  }
};

constexpr auto erfc = [](Vec<float> x) __attribute__((always_inline)) -> Vec<float> {
  using V = Vec<float>;
  const V size = bounded<true>(xsimd::abs(x), V(10.1F));
  // A minimax fit of erfc(x) e^(x^2) / t, with t = 1 / (1 + 0.4 x), to a relative error of 6e-8.
  const V t = V(1.F) / xsimd::fma(size, V(0.4F), V(1.F));
  const V square = t * t;
  const auto pair = [&](float low, float high) { return xsimd::fma(t, V(high), V(low)); };
  V fit = xsimd::fma(square, V(0.0414351241F), pair(0.0858468457F, -0.141211666F));
  fit = xsimd::fma(square, fit, pair(0.0812523073F, 0.0858184281F));
  fit = xsimd::fma(square, fit, pair(0.202053642F, 0.192750134F));
  fit = xsimd::fma(square, fit, pair(0.225635622F, 0.226419625F));
  // What rounding takes from x^2 would be multiplied by up to 87.
  const V power = size * size;
  const V corrected = xsimd::fnma(xsimd::fms(size, size, power), t, t);
  const Exponential e(bounded<false>(-power, V(-87.4F)));
  const V tail = xsimd::fma(e.rest, V(2.F), V(2.F)) * (fit * corrected) * e.half_scale;
  return xsimd::select(x < V(0.F), V(2.F) - tail, tail);
};

}  // namespace
}  // namespace reel::cpu_backend
