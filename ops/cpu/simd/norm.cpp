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

template <class T>
void apply_affine(const T* x, const T* mean, const T* factor, const T* offset, const T* z, const T* z_factor,
                  int64_t rows, int64_t channels, T* y) {
  for (int64_t row = 0; row < rows * channels; row += channels) {
    for (int64_t c = 0; c < channels; c += lanes<T>) {
      const int64_t count = channels - c;
      Vec<T> value = xsimd::fma(load(x + row + c, count) - load(mean + c, count), load(factor + c, count),
                                load(offset + c, count));
      if (z != nullptr) value = (value + load(z + row + c, count)) * load(z_factor + c, count);
      store(y + row + c, value, count);
    }
  }
}

}  // namespace

template <class T>
template <Isa>
const NormLoops<T>& NormLoops<T>::get() {
  static constexpr NormLoops loops{sum_shifted_products<T>, apply_affine<T>};
  return loops;
}

REEL_EXPORT_LOOPS(NormLoops, float);
REEL_EXPORT_LOOPS(NormLoops, double);

}  // namespace reel::cpu_backend
