// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <array>
#include <utility>

#include "areas.hpp"

namespace compat {
namespace {

void transforms() {
  const auto cube = [](const Tensor& x) { return x * x * x; };
  const auto product = [](const Tensor& x, const Tensor& y) { return x * y; };
  const Tensor a = tensor(2.F);
  const Tensor b = tensor(3.F);
  const auto [y, dx] = reel::value_and_grad(cube)(a);
  EXPECT(has(y, {8}) && has(dx, {12}) && has(reel::grad(reel::grad(cube))(b), {18}));
  const auto both =
      reel::value_and_grad([](const Tensor& x, const Tensor& z) { return std::pair(x * z, 7); })(a, b);
  EXPECT(both.value.second == 7 && has(both.gradient[0], {3}) && has(both.gradient[1], {2}));

  const reel::ValueAndPullback<1> pulled = reel::vjp(cube, a);
  const auto [value, pullback] = reel::vjp(product, a, b);
  EXPECT(has(pulled.value, {8}) && has(pulled.pullback(b), {36}) && has(value, {6}) &&
         has(pullback(a)[0], {6}));
  const reel::ValueAndTangent pushed = reel::jvp(cube, a, b);
  const auto [result, tangent] = reel::jvp(product, std::array{a, b}, std::array{a, b});
  EXPECT(has(pushed.value, {8}) && has(pushed.tangent, {36}) && has(result, {6}) && has(tangent, {12}));
  EXPECT(has(reel::hvp(cube, a, b), {36}) &&
         has(reel::hvp(product, std::array{a, b}, std::array{a, b})[0], {3}));
  EXPECT(has(reel::jacobian(cube)(tensor({1.F, 2.F})), {3, 0, 0, 12}) && has(reel::hessian(cube)(a), {12}));
  EXPECT(has(reel::hessian(product)(a, b)[0][1], {1}) && has(reel::grad(reel::checkpoint(cube))(a), {12}));

  const auto wrong = reel::custom_gradient(
      cube, [](const Tensor& dy, const Tensor& /*y*/, const Tensor& /*x*/) { return dy; });
  EXPECT(has(wrong(a), {8}) && has(reel::grad(wrong)(a), {1}));
  reel::check_gradients(product, std::array{tensor(2.), tensor(3.)},
                        {.orders = 3, .step = 1e-6, .tolerance = 1e-5});
  EXPECT_THROWS(reel::GradientError, reel::check_gradients(wrong, a));
}

void tapes() {
  const reel::Variable w(tensor(2.F));
  const Tensor x = tensor(3.F);
  const Tensor unused = tensor(1.F);
  const reel::Source source(w);
  EXPECT(source.id() == w.id() && source.variable().defined() && source.device() == w.device());
  EXPECT(reel::Source(x).spec().dtype == DType::float32);

  reel::GradientTape tape({.persistent = true, .watch_variables = true});
  tape.watch(x);
  tape.watch(unused);
  Tensor constant;
  {
    const reel::NoGrad paused;
    constant = x * x;
  }
  const Tensor y = w * x + constant;
  tape.stop_recording();
  EXPECT(mentions(tape.to_graphviz(), "digraph") && has(tape.gradient(y, x), {2}));
  EXPECT(has(tape.gradients(y, {w, x}, {.dy = x, .unconnected = reel::Unconnected::error})[0], {9}));
  EXPECT(has(tape.gradients(y, std::vector{unused}, {.unconnected = reel::Unconnected::zeros})[0], {0}));
  EXPECT_THROWS(reel::GradientError, tape.gradient(y, unused));

  std::array<Tensor, 2> gradients;
  Tensor heard;
  const reel::GradientListener listener = [&](std::size_t i, const Tensor& gradient) {
    if (i == 0) heard = gradient;
  };
  tape.backward(std::array{y}, std::array{Tensor()}, std::array{source, reel::Source(unused)}, gradients,
                reel::Unconnected::undefined, listener);
  EXPECT(has(gradients[0], {3}) && !gradients[1].defined() && has(heard, {3}));
}

}  // namespace

void use_autodiff() {
  transforms();
  tapes();
}

}  // namespace compat
