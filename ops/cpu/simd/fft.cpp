#include "fft.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

template <class T>
using Planes = typename FftLoops<T>::Planes;

template <class T>
struct Complex {
  Vec<T> re;
  Vec<T> im;
};

template <class T>
[[gnu::always_inline]] inline Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class T>
[[gnu::always_inline]] inline Complex<T> operator-(Complex<T> a, Complex<T> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class T>
[[gnu::always_inline]] inline Complex<T> operator*(Complex<T> a, Vec<T> b) {
  return {a.re * b, a.im * b};
}
template <class T>
[[gnu::always_inline]] inline Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {xsimd::fms(a.re, b.re, a.im * b.im), xsimd::fma(a.re, b.im, a.im * b.re)};
}
template <class T>
[[gnu::always_inline]] inline Complex<T> times_i(Complex<T> a) {
  return {-a.im, a.re};
}
template <class T>
[[gnu::always_inline]] inline Complex<T> root(Planes<T> roots, int64_t i) {
  return {Vec<T>(roots.re[i]), Vec<T>(roots.im[i])};
}

/// The transform of R points. `unit[i]` is `e^(-2 pi i / R)` to the power i.
template <class T, int R>
[[gnu::always_inline]] inline void butterfly(const Complex<T>* x, const Complex<T>* unit, Complex<T>* y) {
  if constexpr (R == 2) {
    y[0] = x[0] + x[1];
    y[1] = x[0] - x[1];
  } else if constexpr (R == 4) {
    const Complex<T> turned = times_i(x[1] - x[3]);
    y[0] = (x[0] + x[2]) + (x[1] + x[3]);
    y[1] = (x[0] - x[2]) - turned;
    y[2] = (x[0] + x[2]) - (x[1] + x[3]);
    y[3] = (x[0] - x[2]) + turned;
  } else {
    // Points k and R - k have conjugate weights, and so have terms j and R - j.
    y[0] = x[0];
#pragma GCC unroll 3
    for (int j = 1; j <= R / 2; ++j) {
      Complex<T> even = x[0] + (x[1] + x[R - 1]) * unit[j].re;
      Complex<T> odd = (x[1] - x[R - 1]) * unit[j].im;
#pragma GCC unroll 3
      for (int k = 2; k <= R / 2; ++k) {
        even = even + (x[k] + x[R - k]) * unit[j * k % R].re;
        odd = odd + (x[k] - x[R - k]) * unit[j * k % R].im;
      }
      y[0] = y[0] + (x[j] + x[R - j]);
      y[j] = even + times_i(odd);
      y[R - j] = even - times_i(odd);
    }
  }
}

template <class T, int R>
void pass_of(int64_t count, int64_t width, Planes<T> roots, int64_t root_step, Planes<T> x, Planes<T> y) {
  Complex<T> unit[R];
  for (int j = 0; j < R; ++j) unit[j] = root<T>(roots, j * count * root_step);
  for (int64_t p = 0; p < count; ++p) {
    for (int64_t q = 0; q < width; q += lanes<T>) {
      Complex<T> points[R];
      Complex<T> terms[R];
#pragma GCC unroll 7
      for (int k = 0; k < R; ++k) {
        const int64_t at = (k * count + p) * width + q;
        points[k] = {load(x.re + at), load(x.im + at)};
      }
      butterfly<T, R>(points, unit, terms);
#pragma GCC unroll 7
      for (int j = 0; j < R; ++j) {
        const int64_t at = (p * R + j) * width + q;
        const Complex<T> term = j == 0 ? terms[j] : terms[j] * root<T>(roots, p * j * root_step);
        store(y.re + at, term.re, width - q);
        store(y.im + at, term.im, width - q);
      }
    }
  }
}

template <class T>
void any_pass(int radix, int64_t count, int64_t width, Planes<T> roots, int64_t root_step, Planes<T> x,
              Planes<T> y) {
  const auto pass = radix == 4   ? pass_of<T, 4>
                    : radix == 2 ? pass_of<T, 2>
                    : radix == 3 ? pass_of<T, 3>
                    : radix == 5 ? pass_of<T, 5>
                                 : pass_of<T, 7>;
  pass(count, width, roots, root_step, x, y);
}

template <class T>
void scale_complex_rows(int64_t count, int64_t width, Planes<T> factors, Planes<T> x) {
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t q = 0; q < width; q += lanes<T>) {
      const int64_t at = row * width + q;
      const Complex<T> product = Complex<T>{load(x.re + at), load(x.im + at)} * root<T>(factors, row);
      store(x.re + at, product.re, width - q);
      store(x.im + at, product.im, width - q);
    }
  }
}

}  // namespace

template <class T>
template <Isa>
const FftLoops<T>& FftLoops<T>::get() {
  static constexpr FftLoops loops{any_pass<T>, scale_complex_rows<T>};
  return loops;
}

REEL_EXPORT_LOOPS(FftLoops, float);
REEL_EXPORT_LOOPS(FftLoops, double);

}  // namespace reel::cpu_backend
