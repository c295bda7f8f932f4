#include <cmath>
#include <thread>

#include <reel/detail/observer.hpp>
#include <reel/fuse.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Element-wise ops");

const auto gated_product = [](const Tensor& x, const Tensor& y) { return tanh(x * y + x) * sigmoid(y); };

REEL_RECORD(fuse, .torch = "-") {
  const auto check = [&](const Shape& a, const Shape& b, const auto& f, double (*reference)(double, double),
                         int orders = 3) {
    record.check(
        {real(a), real(b)}, [fused = fuse(f)](Tensors x) { return fused(x[0], x[1]); },
        [=](Arrays x) {
          return tabulate(broadcast_shapes(a, b),
                          [&](const Index& i) { return reference(x[0][i], x[1][i]); });
        },
        {.orders = orders});
  };
  const auto gate_of = [](double x, double y) { return std::tanh(x * y + x) * logistic(y); };
  check({3, 5}, {3, 5}, gated_product, gate_of);
  check({2, 1, 5}, {3, 1}, gated_product, gate_of);
  check({}, {0, 2}, gated_product, gate_of);
  check({90, 333}, {333}, gated_product, gate_of, 1);
  // Bools on the way, and a gradient that is dy itself.
  check(
      {4, 5}, {5},
      [](const Tensor& x, const Tensor& y) {
        return where((x > 0) & logical_not(y > x), square(x), exp(x) * (y < 0.5)) + y;
      },
      [](double x, double y) {
        return (x > 0 && y <= x ? x * x : y < 0.5 ? std::exp(x) : 0) + y;
      });
  // A filled tensor, and a gradient that is zero.
  check(
      {4, 5}, {5}, [](const Tensor& x, const Tensor& y) { return maximum(x, ones_like(x)) * floor(y); },
      [](double x, double y) { return std::fmax(x, 1) * std::floor(y); });
  // More inputs than the shader binds.
  record.check(
      std::vector(6, real({3})), [f = fuse([](const auto&... x) {
                                    return (x * ...);
                                  })](Tensors x) { return f(x[0], x[1], x[2], x[3], x[4], x[5]); },
      [](Arrays x) {
        return tabulate(
            {3}, [&](const Index& i) { return x[0][i] * x[1][i] * x[2][i] * x[3][i] * x[4][i] * x[5][i]; });
      },
      {.orders = 2});

  const auto refuses = [&](const char* fragment, Tensor (*f)(const Tensor&)) {
    record.refuses(fragment, [f] { return fuse(f)(ones({2, 2})); });
  };
  refuses("fuse: `matmul` is not an element-wise op", [](const Tensor& x) { return matmul(x, x) + 1; });
  refuses("is not an element-wise op", [](const Tensor& x) { return x - sum(x); });
  refuses("is not an element-wise op", [](const Tensor& x) { return x + transpose(x); });
  refuses("a cast from float32 to int32 cannot be fused",
          [](const Tensor& x) { return cast(x, DType::int32); });
  refuses("from a tensor that the function fills", [](const Tensor& x) { return exp(zeros_like(x)); });
  record.refuses("fuse: an argument is int32", [] { return fuse(gated_product)(ones({1}), tensor({1})); });
  record.refuses("fuse: shapes [2] and [3] do not broadcast", [] {
    const auto f = fuse(gated_product);
    f(ones({2}), ones({2}));
    return f(ones({2}), ones({3}));
  });
}

/// Counts the kernels that have work to do.
struct KernelCount final : detail::Observer {
  void before_kernel(const detail::Invocation& /*call*/, Backend& /*backend*/) override { ++count; }
  int count = 0;
};

TEST_CASE("a fused function is traced once, and is one kernel each way", "[fuse]") {
  int calls = 0;
  const auto f = fuse([&](const Tensor& x, const Tensor& y) {
    ++calls;
    return gated_product(x, y);
  });
  f(ones({1}), ones({1}));
  const Tensor x = random_normal({700});
  const Tensor y = random_normal({700});
  const Tensor expected = gated_product(x, y);

  GradientTape tape;
  tape.watch(x);
  tape.watch(y);
  const KernelCount kernels;
  const Tensor z = f(x, y);
  tape.gradients(z, {x, y}, {.dy = expected});
  CHECK(kernels.count == 2);
  CHECK_FINE(difference(z, expected, exact));
  CHECK(f(cast(x, DType::float64), y).dtype() == DType::float64);
  CHECK(calls == 1);
}

TEST_CASE("a fused function follows what it holds", "[fuse]") {
  const Variable slope(tensor({2.F, 3.F}));
  const Tensor held = tensor({10.F, 20.F});
  const auto f = fuse([&](const Tensor& x) { return x * slope + held * held; });
  CHECK_FINE(difference(f(held), {2}, {120, 460}));

  slope.assign(tensor({-1.F, 1.F}));
  GradientTape tape;
  tape.watch(held);
  const Tensor y = f(tensor({5.F, 7.F}));
  CHECK_FINE(difference(y, {2}, {95, 407}));
  const std::vector<Tensor> gradients = tape.gradients(y, {slope, held});
  CHECK_FINE(difference(gradients[0], {2}, {5, 7}));
  CHECK_FINE(difference(gradients[1], {2}, {20, 40}));
}

TEST_CASE("a fused function tells apart tensors that share a buffer", "[fuse]") {
  const Variable online(tensor({{1.F, 2.F}, {3.F, 4.F}}));
  const Variable target(online.value());
  const Tensor turned = transpose(online.value());
  const auto f = fuse([&](const Tensor& x) { return x * online - stop_gradient(target) + turned; });
  CHECK_FINE(difference(f(ones({})), {2, 2}, {1, 3, 2, 4}));
  online.assign(online * 10);
  CHECK_FINE(difference(f(ones({})), {2, 2}, {10, 21, 29, 40}));
}

TEST_CASE("a fused function keeps stop_gradient, bools and unused arguments", "[fuse]") {
  const Tensor x = tensor({0.25F, 1.75F});
  const Tensor unused = ones({3, 2});
  GradientTape tape({.persistent = true});
  tape.watch(x);
  const Tensor y = fuse([](const Tensor& a, const Tensor&) { return a * a * stop_gradient(a); })(x, unused);
  const Tensor dx = tape.gradient(y, x);
  CHECK_FINE(difference(dx, {2}, {0.125, 6.125}));
  CHECK_FINE(difference(tape.gradient(dx, x), {2}, {0.5, 3.5}));
  CHECK_FINE(difference(tape.gradient(fuse([](const Tensor& a) { return a; })(x), x), {2}, {1, 1}));
  CHECK_FINE(difference(tape.gradient(fuse([](const Tensor& a) { return floor(a); })(x), x,
                                      {.unconnected = Unconnected::zeros}),
                        {2}, {0, 0}));

  const Tensor either =
      fuse([](const Tensor& a, const Tensor& flag) { return (a > 1) | flag; })(x, tensor({false}));
  CHECK(either.dtype() == DType::boolean);
  CHECK_FINE(difference(either, {2}, {0, 1}));
}

TEST_CASE("threads may share a fused function from its first call on", "[fuse][threads]") {
  const auto f = fuse(gated_product);
  const Tensor x = random_normal({50});
  const auto slope = [&](const auto& g) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(g(x, x), x);
  };
  std::vector<Tensor> gradients(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(gradients.size());
    for (Tensor& gradient : gradients) threads.emplace_back([&] { gradient = slope(f); });
  }
  for (const Tensor& gradient : gradients) CHECK_FINE(difference(gradient, slope(gated_product)));
}

}  // namespace
}  // namespace reel::test
