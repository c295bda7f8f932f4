#include "fft.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using Planes = FftLoops<float>::Planes;

struct Complex {
  Vec<float> re;
  Vec<float> im;
};

[[gnu::always_inline]] inline Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
[[gnu::always_inline]] inline Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
[[gnu::always_inline]] inline Complex operator*(Complex a, Vec<float> b) { return {a.re * b, a.im * b}; }
[[gnu::always_inline]] inline Complex operator*(Complex a, Complex b) {
  return {xsimd::fms(a.re, b.re, a.im * b.im), xsimd::fma(a.re, b.im, a.im * b.re)};
}
[[gnu::always_inline]] inline Complex times_i(Complex a) { return {-a.im, a.re}; }
[[gnu::always_inline]] inline Complex root(Planes roots, int64_t i) {
  return {Vec<float>(roots.re[i]), Vec<float>(roots.im[i])};
}

/// The transform of R points. `unit[i]` is `e^(-2 pi i / R)` to the power i.
template <int R>
[[gnu::always_inline]] inline void butterfly(const Complex* x, const Complex* unit, Complex* y) {
  if constexpr (R == 2) {
    y[0] = x[0] + x[1];
    y[1] = x[0] - x[1];
  } else if constexpr (R == 4) {
    const Complex turned = times_i(x[1] - x[3]);
    y[0] = (x[0] + x[2]) + (x[1] + x[3]);
    y[1] = (x[0] - x[2]) - turned;
    y[2] = (x[0] + x[2]) - (x[1] + x[3]);
    y[3] = (x[0] - x[2]) + turned;
  } else {
    // Points k and R - k have conjugate weights, and so have terms j and R - j.
    y[0] = x[0];
#pragma GCC unroll 3
    for (int j = 1; j <= R / 2; ++j) {
      Complex even = x[0] + (x[1] + x[R - 1]) * unit[j].re;
      Complex odd = (x[1] - x[R - 1]) * unit[j].im;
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

template <int R>
void pass_of(int64_t count, int64_t width, Planes roots, int64_t root_step, Planes x, Planes y) {
  Complex unit[R];
  for (int j = 0; j < R; ++j) unit[j] = root(roots, j * count * root_step);
  for (int64_t p = 0; p < count; ++p) {
    for (int64_t q = 0; q < width; q += lanes<float>) {
      Complex points[R];
      Complex terms[R];
#pragma GCC unroll 7
      for (int k = 0; k < R; ++k) {
        const int64_t at = (k * count + p) * width + q;
        points[k] = {load(x.re + at), load(x.im + at)};
      }
      butterfly<R>(points, unit, terms);
#pragma GCC unroll 7
      for (int j = 0; j < R; ++j) {
        const int64_t at = (p * R + j) * width + q;
        const Complex term = j == 0 ? terms[j] : terms[j] * root(roots, p * j * root_step);
        store(y.re + at, term.re, width - q);
        store(y.im + at, term.im, width - q);
      }
    }
  }
}

void any_pass(int radix, int64_t count, int64_t width, Planes roots, int64_t root_step, Planes x, Planes y) {
  const auto pass = radix == 4   ? pass_of<4>
                    : radix == 2 ? pass_of<2>
                    : radix == 3 ? pass_of<3>
                    : radix == 5 ? pass_of<5>
                                 : pass_of<7>;
  pass(count, width, roots, root_step, x, y);
}

void scale_complex_rows(int64_t count, int64_t width, Planes factors, Planes x) {
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t q = 0; q < width; q += lanes<float>) {
      const int64_t at = row * width + q;
      const Complex product = Complex{load(x.re + at), load(x.im + at)} * root(factors, row);
      store(x.re + at, product.re, width - q);
      store(x.im + at, product.im, width - q);
    }
  }
}

}  // namespace

template <class T>
template <Isa>
const FftLoops<T>& FftLoops<T>::get() {
  static constexpr FftLoops loops{any_pass, scale_complex_rows};
  return loops;
}

REEL_EXPORT_LOOPS(FftLoops, float);

}  // namespace reel::cpu_backend
