#include "elementwise.hpp"

// With sanitizers, GCC warns about xsimd's reduction of large angles.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "../formulas.hpp"
#include "exponential.hpp"

namespace reel::cpu_backend {
namespace {

/// The formula prelude for registers of float32.
namespace prelude {

using V = Vec<float>;
using xsimd::abs, xsimd::ceil, xsimd::floor, xsimd::select, xsimd::sqrt;
using xsimd::acos, xsimd::asin, xsimd::atan, xsimd::atanh, xsimd::cos, xsimd::cosh, xsimd::sin, xsimd::sinh,
    xsimd::tan;
using xsimd::erf, xsimd::log, xsimd::log1p, xsimd::asinh;

inline V truth(V::batch_bool_type condition) { return select(condition, V(1), V(0)); }
inline V divide(V a, V b) { return a / b; }
inline V::batch_bool_type is_nan(V x) { return !(x == x); }  // NOLINT(misc-redundant-expression)
inline V::batch_bool_type is_inf(V x) { return abs(x) == V(__builtin_inff()); }
inline V round_even(V x) { return xsimd::nearbyint(x); }

/// Lane by lane, for the functions whose exact cases matter more than their speed: 2^3 must be 8.
template <float (*Function)(float, float)>
V each_lane(const V& a, const V& b) {
  float left[lanes<float>];
  float right[lanes<float>];
  store(left, a);
  store(right, b);
  for (int64_t i = 0; i < lanes<float>; ++i) left[i] = Function(left[i], right[i]);
  return load(left);
}

// Objects, unlike functions, hide the xsimd functions of the same name from argument-dependent lookup.
constexpr auto acosh = [](V x) { return select(x < V(1), V(__builtin_nanf("")), xsimd::acosh(x)); };
constexpr auto pow = each_lane<::powf>;
constexpr auto atan2 = each_lane<::atan2f>;
constexpr auto floor_divide = each_lane<real_floor_divide<float>>;
constexpr auto floor_mod = each_lane<real_floor_mod<float>>;

// The formulas' constants have the digits that double needs.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"
#define REEL_ROW REEL_DEFINE_FORMULA
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
#pragma GCC diagnostic pop

}  // namespace prelude

template <class Formula>
void map(const MapOperand<float>* operands, float* out, int64_t rows, int64_t length, int64_t out_stride) {
  using T = Vec<float>;
  constexpr int arity = Formula::arity;
  for (int64_t r = 0; r < rows; ++r, out += out_stride) {
    // An operand that stands still along the row is read from a register's worth of copies.
    float copies[arity][lanes<float>];
    const float* next[arity];
    int64_t advance[arity];
#pragma GCC unroll 4
    for (int k = 0; k < arity; ++k) {
      next[k] = operands[k].data + r * operands[k].row_stride;
      advance[k] = operands[k].step * lanes<float>;
      if (advance[k] != 0) continue;
      store(copies[k], T(*next[k]));
      next[k] = copies[k];
    }
    const auto compute = [&](int64_t i, int64_t count) __attribute__((always_inline)) {
      T values[4] = {};
#pragma GCC unroll 4
      for (int k = 0; k < arity; ++k) {
        values[k] = load(next[k], count);
        next[k] += advance[k];
      }
      store(out + i, Formula::template compute<T>(values[0], values[1], values[2], values[3]), count);
    };
    int64_t i = 0;
    if constexpr (Formula::cheap) {  // Counting would cost as much as the formula.
      for (; i + 4 * lanes<float> <= length; i += 4 * lanes<float>) {
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) compute(i + j * lanes<float>, lanes<float>);
      }
    }
    for (; i < length; i += lanes<float>) compute(i, length - i);
  }
}

template <class Formula>
constexpr MapLoop<float> loop_of() {
  if constexpr (Formula::takes_reals) return map<Formula>;
  return nullptr;
}

constexpr MapLoop<float> row_loops[] = {
#define REEL_ROW(Type, ...) loop_of<prelude::Type>(),
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
};

}  // namespace

template <class T>
template <Isa>
const ElementwiseLoops<T>& ElementwiseLoops<T>::get() {
  static constexpr ElementwiseLoops loops{row_loops};
  return loops;
}

REEL_EXPORT_LOOPS(ElementwiseLoops, float);

}  // namespace reel::cpu_backend
