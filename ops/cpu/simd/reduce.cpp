#include "reduce.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// For registers and for single values.
template <Fold F>
constexpr auto combine = []<class V>(V a, V b) -> V {
  if constexpr (F == Fold::sum || F == Fold::product) {
    return F == Fold::sum ? a + b : a * b;
  } else {
    const auto first =
        (F == Fold::max ? a >= b : a <= b) || !(a == a);  // NOLINT(misc-redundant-expression): NaN
    if constexpr (std::is_arithmetic_v<V>) {
      return first ? a : b;
    } else {
      return xsimd::select(first, a, b);
    }
  }
};

template <class T, Fold F>
void fold_rows(const T* x, const int64_t* offsets, int64_t rows, int64_t length, T* out) {
  // A few rows at a time: few enough streams for the prefetcher, and `out` stays in the first-level cache.
  constexpr int64_t group = 8;
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t end = lesser(rows, first + group);
    for (int64_t i = 0; i < length; i += lanes<T>) {
      Vec<T> total = load(x + offsets[first] + i, length - i);
      for (int64_t r = first + 1; r < end; ++r)
        total = combine<F>(total, load(x + offsets[r] + i, length - i));
      store(out + i, first == 0 ? total : combine<F>(load(out + i, length - i), total), length - i);
    }
  }
}

template <class T, Fold F>
T fold_run(const T* x, int64_t length) {
  constexpr int64_t width = lanes<T>;
  int64_t i = 1;
  T result = x[0];
  if (length >= width) {
    Vec<T> total = load(x);
    for (i = width; i + 4 * width <= length; i += 4 * width) {
      const Vec<T> low = combine<F>(load(x + i), load(x + i + width));
      total =
          combine<F>(total, combine<F>(low, combine<F>(load(x + i + 2 * width), load(x + i + 3 * width))));
    }
    for (; i + width <= length; i += width) total = combine<F>(total, load(x + i));
    result = fold_lanes<T>(total, combine<F>);
  }
  for (; i < length; ++i) result = combine<F>(result, x[i]);
  return result;
}

template <class Body>
void with_fold(Fold fold, const Body& body) {
  switch (fold) {
    case Fold::sum:
      return body.template operator()<Fold::sum>();
    case Fold::product:
      return body.template operator()<Fold::product>();
    case Fold::max:
      return body.template operator()<Fold::max>();
    case Fold::min:
      return body.template operator()<Fold::min>();
  }
}

template <class T>
void fold_rows_by(Fold fold, const T* x, const int64_t* offsets, int64_t rows, int64_t length, T* out) {
  with_fold(fold, [&]<Fold F> { fold_rows<T, F>(x, offsets, rows, length, out); });
}

template <class T>
void fold_runs_by(Fold fold, const T* x, int64_t rows, int64_t length, T* out) {
  with_fold(fold, [&]<Fold F> {
    for (int64_t r = 0; r < rows; ++r) out[r] = fold_run<T, F>(x + r * length, length);
  });
}

}  // namespace

template <class T>
template <Isa>
const ReduceLoops<T>& ReduceLoops<T>::get() {
  static constexpr ReduceLoops loops{fold_rows_by<T>, fold_runs_by<T>};
  return loops;
}

REEL_EXPORT_LOOPS(ReduceLoops, float);
REEL_EXPORT_LOOPS(ReduceLoops, double);
REEL_EXPORT_LOOPS(ReduceLoops, std::int32_t);

}  // namespace reel::cpu_backend
