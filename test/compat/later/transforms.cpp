#include <array>
#include <complex>
#include <tuple>
#include <utility>

#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

namespace nn = reel::nn;
using compat::has;
using reel::Tensor;

COMPAT_CALLS(transforms) {
  const Tensor x = reel::tensor({1.F, 2.F});
  const auto both = [](const Tensor& a, const Tensor& b) { return std::pair(a * b, a + b); };
  const reel::VmapOptions options{.in_axes = {0, reel::unmapped}, .out_axis = 0, .require_trace = true};
  EXPECT(has(reel::vmap(both, options)(x, x).first, {1, 2, 2, 4}));
  const reel::ValuesAndTangents<std::pair<Tensor, Tensor>> dual =
      reel::jvp(both, std::tuple(x, x), std::tuple(x, x));
  EXPECT(has(dual.value.second, {2, 4}) && has(dual.tangent.first, {2, 8}));
  EXPECT(has(reel::fuse(both)(x, x).second, {2, 4}) &&
         has(reel::jacobian(both)(x, x).second[1], {1, 0, 0, 1}));
  const auto rule = [](const Tensor& d, const Tensor& /*y*/, const Tensor& /*x*/) { return d; };
  EXPECT(has(
      reel::jvp(reel::custom_gradient([](const Tensor& a) { return round(a); }, rule, rule), x, x).tangent,
      {1, 2}));

  const auto cube = [](const Tensor& a) { return a * a * a; };
  const auto product = [](const Tensor& a, const Tensor& b) { return a * b; };
  EXPECT(has(reel::jvp(cube, {x}, {x}).tangent, {3, 24}) && has(reel::hvp(cube, {x}, x), {6, 24}));
  EXPECT(has(reel::jvp(product, {x, x}, std::array{x, x}).tangent, {2, 8}) &&
         has(reel::hvp(product, {x, x}, std::array{x, x})[0], {1, 2}));

  const auto of_pair = [](const std::pair<Tensor, Tensor>& p) { return p.first * p.second; };
  EXPECT(has(reel::vjp(both, x, x).pullback({x, x})[0], {2, 6}) &&
         has(reel::hvp(of_pair, std::pair(x, x), std::pair(x, x)).second, {1, 2}));
  EXPECT(has(reel::grad([&](const Tensor& a) { return reel::checkpoint(both)(a, a).first; })(x), {2, 4}));

  const nn::Linear line(2, 1);
  const auto predict = [&](const reel::NamedTensors& w) { return nn::functional_call(line, w, x); };
  EXPECT(has(reel::grad(predict)(line.parameter_values()).at("weight"), {1, 2}));
}

COMPAT_CALLS(double_precision) {
  using reel::DType;
  nn::Linear line(1, 1);
  line.to(DType::float64);
  line.bias.convert_to(DType::float32);
  EXPECT(line.weight.dtype() == DType::float64 && line.bias.dtype() == DType::float32);
  const reel::FloatScope scope(DType::float64);
  EXPECT(reel::default_float() == DType::float64 && fft(reel::ones({2})).dtype() == DType::complex128);
  EXPECT(reel::complex(1, 2, DType::complex128).item<std::complex<double>>() ==
         reel::Operand(std::complex(1., 2.)).complex_number());
  EXPECT(reel::visit_any(DType::complex128, [](auto element) { return sizeof(element); }) == 16);
  EXPECT(reel::dtypes::wide_all.contains(DType::complex128) &&
         reel::dtypes::wide_differentiable.contains(DType::complex128));
  EXPECT(reel::dtypes::complexes.contains(DType::complex64) &&
         reel::dtypes::halves.contains(DType::bfloat16));
}

COMPAT_CALLS(optimization) {
  const reel::Variable w(reel::tensor(0.0));
  nn::Lbfgs lbfgs({w}, {.max_iterations = 20, .history = 5, .gradient_tolerance = 1e-9});
  const nn::LbfgsResult result = lbfgs.minimize([&] { return square(w - 3); });
  EXPECT(result.converged && result.loss < 1e-9 && result.evaluations > result.iterations && has(w, {3}));

  nn::Sgd sgd(
      {w}, {.learning_rate = nn::one_cycle(1, 10, {.rise = 0.5, .initial_divisor = 2, .final_divisor = 2})});
  nn::ReduceOnPlateau plateau(
      {.monitor = "loss", .factor = 0.5, .patience = 0, .threshold = 0, .min_rate = 0, .maximize = false});
  EXPECT(!plateau.step(sgd, 1) && plateau.step(sgd, 1) && sgd.learning_rate() == 0.25);

  const Tensor even = log(reel::full({1, 1, 2}, 0.5));
  EXPECT(has(nn::kl_div(even, exp(even)), {0}));
  EXPECT(has(exp(-nn::ctc_loss(even, reel::tensor({{1}}),
                               {.reduction = nn::Reduction::sum,
                                .weights = reel::ones({1}),
                                .input_lengths = reel::tensor({1}),
                                .target_lengths = reel::tensor({1}),
                                .blank = 0})),
             {0.5}));
}

}  // namespace
