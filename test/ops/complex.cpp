// A record's inputs and results are real, so a complex tensor enters and leaves as pairs along a last axis.

#include <complex>
#include <numbers>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Complex numbers and signals");

using Number = std::complex<double>;
using std::int64_t;

constexpr CaseOptions single{.float64 = false};

Tensor joined(const Tensor& pairs) { return view_as_complex(cast(pairs, DType::float32)); }

Shape unpaired(const Array& pairs) { return pairs.shape().slice(0, pairs.rank() - 1); }

Number number(const Array& pairs, const Index& i) { return {pairs[i.concat(0)], pairs[i.concat(1)]}; }

Array tabulate_pairs(const Shape& shape, const std::function<Number(const Index&)>& f) {
  std::vector<double> values;
  for_each_index(shape, [&](const Index& i) {
    const Number z = f(i);
    values.insert(values.end(), {z.real(), z.imag()});
  });
  return {shape.concat(2), values};
}

/// Checks a function of one complex number, away from 0 and the cut along the negative axis.
void check_unary(Record& record, Tensor (*op)(const Tensor&), Number (*reference)(Number)) {
  for (const Shape& shape : {Shape{2, 3}, Shape{}, Shape{0, 2}}) {
    record.check(
        {real(shape.concat(2), 0.7, 2)},
        [=](Tensors x) { return view_as_real(cast(op(joined(x[0])), DType::complex64)); },
        [=](Arrays x) {
          return tabulate_pairs(shape, [&](const Index& i) { return reference(number(x[0], i)); });
        },
        single);
  }
}

/// Checks an operator on each mix of complex tensors, real tensors and numbers.
void check_binary(Record& record, const std::function<Tensor(Operand, Operand)>& op,
                  Number (*reference)(Number, Number)) {
  static constexpr Number constant_number{1.5, -0.5};
  const auto operand = [](Tensors x, int kind, std::size_t side) -> Operand {
    if (kind < 2) return kind == 0 ? joined(x[side]) : reel::real(joined(x[side]));
    return kind == 2 ? Operand(constant_number) : Operand(3);
  };
  const auto value = [](const Array& x, int kind, const Index& i) -> Number {
    if (kind < 2) return kind == 0 ? number(x, i) : number(x, i).real();
    return kind == 2 ? constant_number : 3;
  };
  for (const Dims& kinds : {Dims{0, 0}, {0, 1}, {1, 0}, {0, 2}, {2, 1}, {0, 3}, {3, 0}}) {
    const auto left = static_cast<int>(kinds[0]);
    const auto right = static_cast<int>(kinds[1]);
    const Shape shape = broadcast_shapes(left < 2 ? Shape{2, 1} : Shape{}, right < 2 ? Shape{3} : Shape{});
    record.check(
        {real({2, 1, 2}, 1, 2), real({3, 2}, -2, -1)},
        [=](Tensors x) {
          return view_as_real(cast(op(operand(x, left, 0), operand(x, right, 1)), DType::complex64));
        },
        [=](Arrays x) {
          return tabulate_pairs(
              shape, [&](const Index& i) { return reference(value(x[0], left, i), value(x[1], right, i)); });
        },
        single);
  }
}

void check_arithmetic(Record& record) {
  check_binary(record, add, [](Number a, Number b) { return a + b; });
  check_binary(record, subtract, [](Number a, Number b) { return a - b; });
  check_binary(record, multiply, [](Number a, Number b) { return a * b; });
  check_binary(record, divide, [](Number a, Number b) { return a / b; });
  check_binary(
      record, [](const Operand& a, const Operand& b) { return multiply_add(a, b, a); },
      [](Number a, Number b) { return a * b + a; });
  check_binary(
      record,
      [](const Operand& a, const Operand& b) {
        return where(tensor(true, {.device = (a + b).device()}), a - b, b);
      },
      [](Number a, Number b) { return a - b; });
  check_unary(record, [](const Tensor& z) { return -z; }, [](Number z) { return -z; });
  check_unary(record, [](const Tensor& z) { return square(z); }, [](Number z) { return z * z; });
  check_unary(record, [](const Tensor& z) { return reciprocal(z); }, [](Number z) { return 1.0 / z; });
  check_unary(record, [](const Tensor& z) { return exp(z); }, [](Number z) { return std::exp(z); });
  check_unary(record, [](const Tensor& z) { return log(z); }, [](Number z) { return std::log(z); });
  check_unary(record, [](const Tensor& z) { return abs(z); }, [](Number z) -> Number { return std::abs(z); });
}

void check_sums(Record& record) {
  record.check(
      {real({2, 3, 2})},
      [](Tensors x) { return view_as_real(sum(joined(x[0]), 1) + mean(joined(x[0]), -1)); },
      [](Arrays x) {
        return tabulate({2, 2}, [&](const Index& i) {
          return sum_over({3}, [&](const Index& k) { return x[0][{i[0], k[0], i[1]}]; }) * 4 / 3;
        });
      },
      single);
  record.check(
      {real({2, 3, 2}), real({4, 3, 2}), real({4})},
      [](Tensors x) {
        return view_as_real(matmul(joined(x[0]), joined(x[1]), {.transpose_b = true, .bias = x[2]}));
      },
      [](Arrays x) {
        return tabulate_pairs({2, 4}, [&](const Index& i) {
          Number total = x[2][{i[1]}];
          for (int k = 0; k < 3; ++k) total += number(x[0], {i[0], k}) * number(x[1], {i[1], k});
          return total;
        });
      },
      single);
}

REEL_RECORD(complex, .tfjs = "complex", .torch = "complex") {
  record.check(
      {real({2, 3}), real({3})}, [](Tensors x) { return view_as_real(complex(x[0], x[1])); },
      [](Arrays x) {
        return tabulate_pairs({2, 3}, [&](const Index& i) { return Number(x[0][i], x[1][i]); });
      },
      single);
  check_arithmetic(record);
  check_sums(record);
  record.refuses("complex: the parts are complex64 and int32", [] { return complex(complex(1, 2), 3); });
  record.refuses("complex: shapes [2] and [3]", [] { return complex(zeros({2}), zeros({3})); });
  record.refuses("add: shapes [2] and [3]", [] { return complex(zeros({2}), 1) + complex(zeros({3}), 1); });
  record.refuses("less: an operand is complex64", [] { return complex(1, 2) < 3; });
}

REEL_RECORD(real, .tfjs = "real", .torch = "real") {
  check_unary(record, reel::real, [](Number z) -> Number { return z.real(); });
}

REEL_RECORD(imag, .tfjs = "imag", .torch = "imag") {
  check_unary(record, imag, [](Number z) -> Number { return z.imag(); });
  record.check({real({3})}, [](Tensors x) { return imag(x[0]); }, [](Arrays) { return Array({3}, 0); });
}

REEL_RECORD(conj, .torch = "conj") {
  check_unary(record, conj, [](Number z) { return std::conj(z); });
}

REEL_RECORD(angle, .torch = "angle") {
  check_unary(record, angle, [](Number z) -> Number { return std::arg(z); });
  record.check(
      {given({3}, {-2, 0, 3})}, [](Tensors x) { return angle(x[0]); },
      [](Arrays) { return Array({3}, {std::numbers::pi, 0, 0}); });
}

REEL_RECORD(view_as_real, .torch = "view_as_real") {
  record.check(
      {real({2, 3})}, [](Tensors x) { return view_as_real(transpose(cast(x[0], DType::complex64))); },
      [](Arrays x) { return tabulate_pairs({3, 2}, [&](const Index& i) { return x[0][{i[1], i[0]}]; }); },
      single);
  record.refuses("view_as_real: z is float32", [] { return view_as_real(zeros({2})); });
  record.refuses("the most axes",
                 [] { return view_as_real(zeros(Shape::filled(8, 1), {DType::complex64})); });
}

REEL_RECORD(view_as_complex, .torch = "view_as_complex") {
  record.check(
      {real({3, 2})}, [](Tensors x) { return imag(view_as_complex(x[0])); },
      [](Arrays x) { return tabulate({3}, [&](const Index& i) { return x[0][{i[0], 1}]; }); }, single);
  // Dense, but at an odd offset.
  record.check(
      {real({3})}, [](Tensors x) { return imag(view_as_complex(slice(x[0], {1}))); },
      [](Arrays x) { return Array({}, x[0][{2}]); }, single);
  record.refuses("expected [..., 2]", [] { return view_as_complex(zeros({2, 3})); });
}

/// The first `kept` terms of the transform of `n` samples, by its definition.
Array fourier(const Shape& from, int axis, int64_t n, int64_t kept, double sign,
              const std::function<Number(const Index&)>& sample) {
  Shape shape = from;
  shape[axis] = kept;
  std::vector<Number> roots;
  roots.reserve(static_cast<std::size_t>(n));
  for (int64_t k = 0; k < n; ++k)
    roots.push_back(
        std::polar(1.0, sign * 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n)));
  return tabulate_pairs(shape, [&](const Index& k) {
    Number total = 0;
    Index j = k;
    for (j[axis] = 0; j[axis] < std::min(n, from[axis]); ++j[axis])
      total += sample(j) * roots[j[axis] * k[axis] % n];
    return sign > 0 ? total / static_cast<double>(n) : total;
  });
}

/// Calls `f(shape, axis, length)` for each radix, for primes, and for cutting and padding.
void for_each_transform(const std::function<void(const Shape&, int, int64_t)>& f) {
  f({2, 4}, 1, 4);
  for (const int64_t n : {1, 2, 3, 5, 7, 11, 34, 210}) f({n}, 0, n);
  f({6, 3}, 0, 9);
  f({2, 15, 3}, 1, 13);
  f({0, 4}, 1, 4);
  f({2, 0}, 1, 3);
  f({530, 8}, 1, 8);
}

void check_complex_transform(Record& record, Tensor (*op)(const Tensor&, const FftOptions&), double sign) {
  for_each_transform([&](const Shape& shape, int axis, int64_t n) {
    record.check(
        {real(shape.concat(2))}, [=](Tensors x) { return view_as_real(op(joined(x[0]), {n, axis})); },
        [=](Arrays x) {
          return fourier(unpaired(x[0]), axis, n, n, sign, [&](const Index& j) { return number(x[0], j); });
        },
        single);
  });
  record.refuses(record.name + ": the transform has length 0", [=] { return op(zeros({2, 0}), {}); });
  record.refuses(record.name + ": axis -1", [=] { return op(zeros({}), {}); });
}

REEL_RECORD(fft, .tfjs = "spectral.fft", .torch = "fft.fft") { check_complex_transform(record, fft, -1); }

REEL_RECORD(ifft, .tfjs = "spectral.ifft", .torch = "fft.ifft") { check_complex_transform(record, ifft, 1); }

REEL_RECORD(rfft, .tfjs = "spectral.rfft", .torch = "fft.rfft") {
  for_each_transform([&](const Shape& shape, int axis, int64_t n) {
    record.check(
        {real(shape)}, [=](Tensors x) { return view_as_real(rfft(x[0], {n, axis})); },
        [=](Arrays x) {
          return fourier(shape, axis, n, n / 2 + 1, -1, [&](const Index& j) { return x[0][j]; });
        },
        single);
  });
  record.refuses("rfft: an input is complex64", [] { return rfft(zeros({2}, {DType::complex64})); });
}

REEL_RECORD(irfft, .tfjs = "spectral.irfft", .torch = "fft.irfft") {
  for_each_transform([&](const Shape& shape, int axis, int64_t n) {
    record.check(
        {real(shape.concat(2))}, [=](Tensors x) { return irfft(joined(x[0]), {n, axis}); },
        [=](Arrays x) {
          Shape whole = shape;
          whole[axis] = n;
          const Array samples = fourier(whole, axis, n, n, 1, [&](Index k) {
            const bool mirrored = k[axis] > n / 2;
            if (mirrored) k[axis] = n - k[axis];
            const Number term = k[axis] < shape[axis] ? number(x[0], k) : 0;
            return mirrored ? std::conj(term) : term;
          });
          return tabulate(whole, [&](const Index& j) { return number(samples, j).real(); });
        },
        single);
  });
  record.check(
      {real({2, 6})}, [](Tensors x) { return irfft(rfft(x[0])); }, [](Arrays x) { return x[0]; }, single);
  record.refuses("irfft: the transform has length 0", [] { return irfft(zeros({1})); });
}

}  // namespace
}  // namespace reel::test
