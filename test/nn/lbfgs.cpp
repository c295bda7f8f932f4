#include <stdexcept>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

namespace reel::test {
namespace {

Tensor rosenbrock(const Tensor& x) {
  const Tensor head = index(x, {Range{.stop = -1}});
  return sum(100 * square(index(x, {Range{1}}) - square(head)) + square(1 - head));
}

TEST_CASE("L-BFGS finds the minimum of Rosenbrock's function", "[lbfgs]") {
  const Variable x(tensor({-1.2, 1.0}));
  const Variable frozen(tensor(1.0), {.trainable = false});
  nn::Lbfgs lbfgs({x, frozen, x});
  const nn::LbfgsResult result = lbfgs.minimize([&] { return rosenbrock(x) * frozen; });
  CHECK(result.converged);
  CHECK(result.iterations < 45);
  CHECK(result.evaluations < 60);
  CHECK(result.loss == rosenbrock(x).item<double>());
  CHECK_FINE(difference(x, ones({2}), {1e-7, 0}));

  // In float32 it stops where rounding does, and one step at a time it keeps its history.
  const Variable many(zeros({10}));
  nn::Lbfgs stepwise({many}, {.max_iterations = 1});
  for (int i = 0; i < 100; ++i) stepwise.minimize([&] { return rosenbrock(many); });
  CHECK_FINE(difference(many, ones({10}), {1e-3, 0}));
}

TEST_CASE("L-BFGS backs away from NaN, and keeps its last step if the loss throws", "[lbfgs]") {
  const Variable x(tensor(0.9));
  nn::Lbfgs lbfgs({x});
  CHECK(lbfgs.minimize([&] { return 100 * x - log(x); }).converged);
  CHECK_FINE(difference(x, tensor(0.01)));

  x.assign(tensor(5.0));
  int calls = 0;
  CHECK_THROWS_AS(lbfgs.minimize([&] { return ++calls > 1 ? throw std::domain_error("") : square(x); }),
                  std::domain_error);
  CHECK(x.value().item<double>() == 5);
  CHECK_REFUSED(GradientError, "depends on none", lbfgs.minimize([] { return ones({}); }));
  CHECK_REFUSED(InvalidArgument, "at the start", lbfgs.minimize([&] { return log(-x); }));
  CHECK_REFUSED(InvalidArgument, "history is 0", nn::Lbfgs({x}, {.history = 0}));
}

}  // namespace
}  // namespace reel::test
