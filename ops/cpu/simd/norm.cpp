#include "norm.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// Rows are summed in groups: the sums stay in registers, and memory is still read nearly in order.
constexpr int64_t row_group = 8;

template <class T>
void sum_shifted_products(const T* a, const T* a_shift, const T* b, const T* b_shift, int64_t rows,
                          int64_t channels, T* sums, T* products) {
  for (int64_t first = 0; first < rows; first += row_group) {
    const int64_t end = lesser(rows, first + row_group) * channels;
    for (int64_t c = 0; c < channels; c += lanes<T>) {
      const int64_t count = channels - c;
      const Vec<T> from_a = load(a_shift + c, count);
      const Vec<T> from_b = load(b_shift + c, count);
      Vec<T> sum(T{0});
      Vec<T> product(T{0});
      for (int64_t i = first * channels + c; i < end; i += channels) {
        prefetch(a + i + 2 * row_group * channels);
        prefetch(b + i + 2 * row_group * channels);
        const Vec<T> u = load(a + i, count) - from_a;
        sum += u;
        product = xsimd::fma(u, load(b + i, count) - from_b, product);
      }
      store(sums + c, first == 0 ? sum : sum + load(sums + c, count), count);
      store(products + c, first == 0 ? product : product + load(products + c, count), count);
    }
  }
}

/// Calls `f(offset, channel, count)` for each register of each row.
template <class T, class F>
[[gnu::always_inline]] inline void each_of_rows(int64_t rows, int64_t channels, const F& f) {
  for (int64_t row = 0; row < rows * channels; row += channels) {
    int64_t c = 0;
    for (; c + lanes<T> <= channels; c += lanes<T>) f(row + c, c, lanes<T>);
    if (c < channels) f(row + c, c, channels - c);
  }
}

template <class T>
[[gnu::flatten]] void apply_affine(const T* x, const T* mean, const T* factor, const T* offset, int64_t rows,
                                   int64_t channels, T* y) {
  each_of_rows<T>(rows, channels, [=](int64_t i, int64_t c, int64_t count) {
    store(y + i,
          xsimd::fma(load(x + i, count) - load(mean + c, count), load(factor + c, count),
                     load(offset + c, count)),
          count);
  });
}

template <class T>
[[gnu::flatten]] void apply_gradient(const T* x, const T* mean, const T* factor, const T* offset, const T* g,
                                     const T* scale, const T* outer, int64_t rows, int64_t channels, T* y) {
  each_of_rows<T>(rows, channels, [=](int64_t i, int64_t c, int64_t count) {
    const Vec<T> value = xsimd::fma(load(x + i, count) - load(mean + c, count), load(factor + c, count),
                                    load(offset + c, count));
    store(y + i, xsimd::fma(load(g + i, count), load(scale + c, count), value) * load(outer + c, count),
          count);
  });
}

}  // namespace

template <class T>
template <Isa>
const NormLoops<T>& NormLoops<T>::get() {
  static constexpr NormLoops loops{sum_shifted_products<T>, apply_affine<T>, apply_gradient<T>};
  return loops;
}

REEL_EXPORT_LOOPS(NormLoops, float);
REEL_EXPORT_LOOPS(NormLoops, double);

}  // namespace reel::cpu_backend
