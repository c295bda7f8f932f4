// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <complex>
#include <limits>
#include <numbers>
#include <utility>

#include "areas.hpp"

namespace compat {
namespace {

void functions() {
  const double v = 0.5;
  const Tensor x = tensor(0.5F);
  EXPECT(has(negative(x), {-v}) && has(abs(-x), {v}) && has(sign(-x), {-1}) && has(square(x), {0.25}));
  EXPECT(has(floor(x), {0}) && has(ceil(x), {1}) && has(round(x), {0}) && has(reciprocal(x), {2}));
  EXPECT(has(sqrt(x), {std::sqrt(v)}) && has(rsqrt(x), {std::numbers::sqrt2}) && has(erf(x), {std::erf(v)}));
  EXPECT(has(exp(x), {std::exp(v)}) && has(expm1(x), {std::expm1(v)}));
  EXPECT(has(log(x), {std::log(v)}) && has(log1p(x), {std::log1p(v)}));
  EXPECT(has(sin(x), {std::sin(v)}) && has(cos(x), {std::cos(v)}) && has(tan(x), {std::tan(v)}));
  EXPECT(has(sinh(x), {std::sinh(v)}) && has(cosh(x), {std::cosh(v)}) && has(tanh(x), {std::tanh(v)}));
  EXPECT(same(asin(sin(x)), x) && same(acos(cos(x)), x) && same(atan(tan(x)), x));
  EXPECT(same(asinh(sinh(x)), x) && same(acosh(cosh(x)), x) && same(atanh(tanh(x)), x));
  EXPECT(has(isnan(log(-x)), {1}) && has(isinf(x / 0), {1}) && has(isfinite(x), {1}));
}

void activations() {
  const Tensor x = tensor({-1.F, 7.F});
  EXPECT(has(relu(x), {0, 7}) && has(relu6(x), {0, 6}) && has(step(x), {0, 1}) && has(step(x, 3), {3, 1}));
  EXPECT(has(prelu(x, 0.5), {-0.5, 7}) && has(leaky_relu(x), {-0.2, 7}) && has(elu(x), {std::expm1(-1), 7}));
  EXPECT(has(selu(x), {-1.11133, 7.35491}) && has(gelu(x), {-0.158655, 7}));
  EXPECT(same(sigmoid(x), 1 / (1 + exp(-x))) && same(silu(x), x * sigmoid(x)));
  EXPECT(same(softplus(x), log1p(exp(x))) && same(log_sigmoid(x), -softplus(-x)));
  EXPECT(same(softmax(x), exp(x) / sum(exp(x))) && same(log_softmax(x, 0), x - logsumexp(x)));
  EXPECT(same(sparse_softmax_cross_entropy(x, tensor(0)), logsumexp(x) + 1));

  using reel::Activation;
  using Kind = Activation::Kind;
  const auto gives = [&](const Activation& activation, Kind kind, const Tensor& y) {
    return activation.kind() == kind && same(activate(x, activation), y);
  };
  EXPECT(gives({}, Kind::none, x) && gives(Activation::relu(), Kind::relu, relu(x)));
  EXPECT(gives(Activation::relu6(), Kind::relu6, relu6(x)) && gives(Activation::elu(), Kind::elu, elu(x)));
  EXPECT(gives(Activation::leaky_relu(), Kind::leaky_relu, leaky_relu(x)) &&
         Activation::leaky_relu(2).alpha() == 2);
  EXPECT(gives(Activation::prelu(x), Kind::prelu, prelu(x, x)) && same(Activation::prelu(x).weights(), x));
  EXPECT(gives(Activation::selu(), Kind::selu, selu(x)) &&
         gives(Activation::sigmoid(), Kind::sigmoid, sigmoid(x)));
  EXPECT(gives(Activation::tanh(), Kind::tanh, tanh(x)) && gives(Activation::silu(), Kind::silu, silu(x)));
  EXPECT(gives(Activation::gelu(), Kind::gelu, gelu(x)));
}

void arithmetic() {
  const Tensor a = tensor(6);
  const Tensor b = tensor(4);
  EXPECT(has(add(a, b), {10}) && has(subtract(a, b), {2}) && has(multiply(a, b), {24}) &&
         has(divide(a, b), {1.5}));
  EXPECT(has((a + 1) * (2 - b) / 4, {-3.5}) && has(a % b, {2}) && has(mod(-a, b), {2}) &&
         has(floor_divide(a, b), {1}));
  EXPECT(has(divide_no_nan(a, b - 4), {0}) && has(pow(a, 2), {36}) && has(squared_difference(a, b), {4}));
  EXPECT(has(maximum(a, b), {6}) && has(minimum(a, b), {4}) && has(atan2(a, b), {std::atan2(6, 4)}));
  EXPECT(has(multiply_add(a, b, 1), {25}) && has(clip(a, 0, b), {4}) && has(where(a < b, a, 9), {9}));
  EXPECT(has(equal(a, b), {0}) && has(not_equal(a, b), {1}) && has(less(a, b), {0}) &&
         has(less_equal(a, a), {1}));
  EXPECT(has(greater(a, b), {1}) && has(greater_equal(b, a), {0}) && has((a <= b) | (a >= b), {1}));
  EXPECT(has(logical_and(a > b, false), {0}) && has(logical_or(a > b, false), {1}));
  EXPECT(has(logical_xor(a > b, true), {0}) && has(logical_not(a > b), {0}));
  EXPECT(has(bitwise_and(a, b), {4}) && has(bitwise_or(a, 1), {7}) && has(bitwise_xor(a, b), {2}));
  EXPECT(has(bitwise_not(a), {-7}) && has(~((a & b) ^ 1), {-6}));
  Tensor c = a;
  c += 2;
  c -= b;
  c *= 3;
  c /= 8;
  EXPECT(has(c, {1.5}) && has(a, {6}));

  reel::Operand operand(a);
  const reel::Operand number(std::complex<float>(1, 2));
  EXPECT(!operand.is_number() && operand.tensor().id() == a.id() && !number.tensor().defined());
  EXPECT(number.number() == 1 && number.imaginary() == 2 && number.dtype() == DType::complex64);

  const auto difference = [](const Tensor& x, const Tensor& y) { return square(x) - y; };
  const reel::Fused<decltype(+difference)> fused = reel::fuse(+difference);
  EXPECT(has(fused(c, c), {0.75}));
}

void reductions() {
  const Tensor x = tensor({{1.F, 2.F}, {3.F, 6.F}});
  const reel::ReduceOptions keep{.keep_dims = true};
  EXPECT(has(sum(x), {12}) && same(sum(x, {}), x) && shaped(sum(x, {0, -1}, keep), {1, 1}));
  EXPECT(has(mean(x, 0), {2, 4}) && has(prod(x), {36}) && has(max(x, 1), {2, 6}) && has(min(x), {1}));
  EXPECT(has(all(x > 1, 1), {0, 1}) && has(any(x > 5), {1}) && has(sum_to(x, {2}), {4, 8}));
  EXPECT(has(argmax(x, 0), {1, 1}) && has(argmin(x, 1, keep), {0, 0}));
  EXPECT(has(cumsum(x, 1, {.exclusive = true, .reverse = true}), {2, 0, 6, 0}) &&
         has(cumprod(x), {1, 2, 3, 12}));
  const auto [centre, spread] = moments(x, 0, {.keep_dims = false, .ddof = 1});
  EXPECT(has(centre, {2, 4}) && has(spread, {2, 8}) && same(moments(x).mean, mean(x)));
  EXPECT(same(moments(x).variance, variance(x)) && has(stddev(x, 0), {1, 2}));
  EXPECT(has(norm(x), {std::sqrt(50)}) && has(norm(x, 1, {.order = 1, .keep_dims = true}), {3, 9}));
  EXPECT(has(matrix_norm(x, {0, 1}, {.order = std::numeric_limits<double>::infinity(), .keep_dims = true}),
             {9}));
  EXPECT(same(moving_average(zeros_like(x), x, 0.9, {.step = 1}), x));
}

void linear_algebra() {
  const Tensor m = tensor({{1.F, 2.F}, {3.F, 4.F}});
  const Tensor v = tensor({1.F, -1.F});
  EXPECT(has(matmul(m, m), {7, 10, 15, 22}) && has(dot(m, v), {-1, -1}) && has(outer(v, v), {1, -1, -1, 1}));
  EXPECT(has(
      matmul(
          m, m,
          {.transpose_a = true, .transpose_b = true, .bias = -9 * v, .activation = reel::Activation::relu()}),
      {0, 24, 1, 31}));
  EXPECT(same(einsum("ij,j->i", m, v), dot(m, v)) && has(reel::einsum("ii", std::vector{m}), {5}));
  EXPECT(has(band_part(m, 0, 0), {1, 0, 0, 4}) && has(tril(m, -1), {0, 0, 3, 0}) &&
         has(triu(m), {1, 2, 0, 4}));
  const auto [q, r] = qr(m, {.full_matrices = true});
  EXPECT(same(matmul(q, r), m) && same(qr(m).r, r) && same(gram_schmidt(transpose(m)), transpose(qr(m).q)));
  EXPECT(has(attention(m, m, m, {.causal = true, .scale = 0}), {1, 2, 2, 3}));
  const auto [h, c] = lstm_cell(reel::ones({1, 1}), {.h = reel::ones({1, 1}), .c = reel::ones({1, 1})},
                                reel::zeros({2, 4}), {.bias = reel::zeros({4}), .forget_bias = 30});
  EXPECT(has(c, {1}) && has(h, {std::tanh(1) / 2}));
}

void signals() {
  const Tensor z = complex(tensor(1.F), 1);
  EXPECT(has(real(z), {1}) && has(imag(conj(z)), {-1}) && has(angle(z), {std::numbers::pi / 4}));
  EXPECT(has(view_as_real(view_as_complex(tensor({2.F, 3.F}))), {2, 3}));
  const Tensor x = counting({4});
  EXPECT(has(real(fft(x, {.length = 2, .axis = 0})), {1, -1}) && same(real(ifft(fft(x))), x));
  EXPECT(has(real(rfft(x)), {6, -2, -2}) && same(irfft(rfft(x)), x));
  EXPECT(has(frame(x, 3, 3, {.pad_end = true, .pad_value = 9, .axis = 0}), {0, 1, 2, 3, 9, 9}));
  EXPECT(has(overlap_add(frame(x, 2, 1), 1), {0, 2, 4, 3}));
  EXPECT(has(reel::hann_window(3, {.periodic = false, .dtype = DType::float64, .device = reel::cpu()}),
             {0, 1, 0}));
  EXPECT(has(reel::hamming_window(3), {0.08, 1, 0.08}));
  EXPECT(has(real(stft(x, 2, 2, {.fft_length = 2, .window = reel::ones({2}), .pad_end = true})),
             {1, -1, 5, -1}));
}

}  // namespace

void use_math_ops() {
  functions();
  activations();
  arithmetic();
  reductions();
  linear_algebra();
  signals();
}

}  // namespace compat
