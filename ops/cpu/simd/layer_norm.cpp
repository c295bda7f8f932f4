#include "layer_norm.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// A row's statistics, by the corrected two-pass algorithm. Its mean is kept in two parts, `pivot + rest`, so
/// that a large one costs no digits.
template <class T>
struct Row {
  [[gnu::always_inline]] Row(const RowNorm<T>& norm, const T* elements) : x(elements) {
    // If a sum overflows, the row is measured again at a scale at which none can.
    constexpr auto shrunk = static_cast<T>(sizeof(T) == 4 ? 0x1p-84 : 0x1p-540);
    for (;; scale = shrunk) {
      const T variance = measure(norm);
      // At that scale epsilon vanishes, and a row of equal elements still needs it.
      const T epsilon = variance == 0 ? norm.epsilon : norm.epsilon * scale * scale;
      inverse = static_cast<T>(1 / __builtin_sqrt(variance + epsilon));
      if (__builtin_isfinite(variance) || scale == shrunk) break;
    }
  }

  /// Finds the mean, and gives the variance.
  [[gnu::always_inline]] T measure(const RowNorm<T>& norm) {
    const auto length = static_cast<T>(norm.length);
    const auto mean = [&](const auto& term)
                          __attribute__((always_inline)) { return sum_terms<T>(norm.length, term) / length; };
    const auto deviations = [&](int64_t i, int64_t count) { return deviation(i, count); };
    pivot = rest = 0;
    if (norm.center) {
      pivot = mean(deviations);
      rest = mean(deviations);
    }
    return mean([&](int64_t i, int64_t count) { return deviation(i, count) * deviation(i, count); });
  }

  [[gnu::always_inline]] Vec<T> deviation(int64_t i, int64_t count) const {
    return xsimd::fms(load(x + i, count), Vec<T>(scale), Vec<T>(pivot)) - rest;
  }
  [[gnu::always_inline]] Vec<T> normalized(int64_t i, int64_t count) const {
    return deviation(i, count) * inverse;
  }

  const T* x;
  /// The other members are those of the elements times this.
  T scale = 1;
  T pivot = 0;
  T rest = 0;
  T inverse = 0;
};

template <class T>
void normalize_row(const RowNorm<T>& shared, const T* x, T* y) {
  const RowNorm<T> norm = shared;
  const Row<T> row(norm, x);
  for (int64_t i = 0; i < norm.length; i += lanes<T>) {
    const int64_t count = norm.length - i;
    Vec<T> value = row.normalized(i, count);
    if (norm.scale != nullptr) value *= load(norm.scale + i, count);
    if (norm.offset != nullptr) value += load(norm.offset + i, count);
    store(y + i, value, count);
  }
}

template <class T>
void normalize_row_backward(const RowNorm<T>& shared, const T* dy, const T* x, T* dx, T* dscale, T* doffset) {
  const RowNorm<T> norm = shared;
  const Row<T> row(norm, x);
  const auto scaled = [&](int64_t i, int64_t count) {
    return norm.scale != nullptr ? load(dy + i, count) * load(norm.scale + i, count) : load(dy + i, count);
  };
  const auto length = static_cast<T>(norm.length);
  const T mean = norm.center ? sum_terms<T>(norm.length, scaled) / length : 0;
  const T along =
      sum_terms<T>(norm.length,
                   [&](int64_t i, int64_t count) { return scaled(i, count) * row.normalized(i, count); }) /
      length;
  for (int64_t i = 0; i < norm.length; i += lanes<T>) {
    const int64_t count = norm.length - i;
    const Vec<T> z = row.normalized(i, count);
    const Vec<T> gradient = load(dy + i, count);
    store(dx + i, (scaled(i, count) - mean - z * along) * (row.inverse * row.scale), count);
    store(dscale + i, xsimd::fma(gradient, z, load(dscale + i, count)), count);
    store(doffset + i, gradient + load(doffset + i, count), count);
  }
}

}  // namespace

template <class T>
template <Isa>
const LayerNormLoops<T>& LayerNormLoops<T>::get() {
  static constexpr LayerNormLoops loops{normalize_row<T>, normalize_row_backward<T>};
  return loops;
}

REEL_EXPORT_LOOPS(LayerNormLoops, float);
REEL_EXPORT_LOOPS(LayerNormLoops, double);

}  // namespace reel::cpu_backend
