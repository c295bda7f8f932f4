#include "softmax.hpp"

#include "exponential.hpp"

namespace reel::cpu_backend {
namespace {

template <class T>
T softmax_row(const T* x, int64_t length, bool log, int64_t at, T* y) {
  Vec<T> highest(x[0]);
  for (int64_t i = 0; i < length; i += lanes<T>)
    highest = xsimd::max(highest, keep_first<T>(load(x + i, length - i), length - i, x[0]));
  const T top = fold_lanes<T>(highest, [](Vec<T> a, Vec<T> b) { return xsimd::max(a, b); });
  // Left to itself, GCC inlines this term or not depending on the other files of the unity group.
  const T total = sum_terms<T>(length, [&](int64_t i, int64_t count) __attribute__((always_inline)) {
    prefetch(x + length + i);  // The next row arrives while this one computes.
    const Vec<T> power = exp(load(x + i, count) - top);
    if (!log) store(y + i, power, count);
    return power;
  });
  T log_total = 0;
  if (log || at >= 0)
    log_total =
        static_cast<T>(sizeof(T) == 4 ? __builtin_logf(static_cast<float>(total)) : __builtin_log(total));
  const T inverse = 1 / total;
  for (int64_t i = 0; i < length; i += lanes<T>) {
    store(y + i, log ? load(x + i, length - i) - top - log_total : load(y + i, length - i) * inverse,
          length - i);
  }
  return at >= 0 ? x[at] - top - log_total : 0;
}

template <class T>
void softmax_row_backward(const T* dy, const T* y, int64_t length, bool log, T* dx) {
  const T total = sum_terms<T>(length, [&](int64_t i, int64_t count) {
    return log ? load(dy + i, count) : load(dy + i, count) * load(y + i, count);
  });
  for (int64_t i = 0; i < length; i += lanes<T>) {
    prefetch(dy + length + i);
    prefetch(y + length + i);
    const Vec<T> gradient = load(dy + i, length - i);
    const Vec<T> value = load(y + i, length - i);
    store(dx + i, log ? gradient - exp(value) * total : value * (gradient - total), length - i);
  }
}

template <class T>
void scale_row(const T* x, T factor, int64_t length, T* y) {
  for (int64_t i = 0; i < length; i += lanes<T>) store(y + i, load(x + i, length - i) * factor, length - i);
}

template <class T>
bool add_bias_row(const T* bias, int64_t length, T* x) {
  constexpr auto hidden = static_cast<T>(-__builtin_inf());
  Vec<T> seen(T{0});
  for (int64_t i = 0; i < length; i += lanes<T>) {
    const Vec<T> term = keep_first<T>(load(bias + i, length - i), length - i, hidden);
    const Vec<T> sum = xsimd::select(term == Vec<T>(hidden), term, load(x + i, length - i) + term);
    seen = xsimd::select(sum == Vec<T>(hidden), seen, Vec<T>(T{1}));
    store(x + i, sum, length - i);
  }
  return sum_lanes<T>(seen) > 0;
}

}  // namespace

template <class T>
template <Isa>
const SoftmaxLoops<T>& SoftmaxLoops<T>::get() {
  static constexpr SoftmaxLoops loops{softmax_row<T>, softmax_row_backward<T>, scale_row<T>, add_bias_row<T>};
  return loops;
}

REEL_EXPORT_LOOPS(SoftmaxLoops, float);
REEL_EXPORT_LOOPS(SoftmaxLoops, double);

}  // namespace reel::cpu_backend
