#include <functional>

#include <reel/check_gradients.hpp>
#include <reel/cpu_device.hpp>
#include <reel/custom_gradient.hpp>
#include <reel/finite_check.hpp>
#include <reel/ops.hpp>
#include <reel/transforms.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

Tensor cubic(const Tensor& x) { return x * x * sum(x); }

Tensor product(const Tensor& a, const Tensor& b) { return square(a) * b; }

TEST_CASE("vjp, jvp and hvp", "[transforms]") {
  const Tensor x = tensor({1.F, 2.F});
  const Tensor v = tensor({1.F, -1.F});
  // The Jacobian is [[7, 1], [4, 16]], and the Hessian of the sum is [[10, 6], [6, 14]].
  const auto [y, pullback] = vjp(cubic, x);
  CHECK_FINE(difference(y, {2}, {3, 12}));
  CHECK_FINE(difference(pullback(v), {2}, {3, -15}));
  CHECK_FINE(difference(pullback(v * 2), {2}, {6, -30}));
  CHECK_FINE(difference(jvp(cubic, x, v).tangent, {2}, {6, -12}));
  CHECK_FINE(difference(hvp(cubic, x, v), {2}, {4, -8}));

  CHECK_FINE(difference(vjp(product, x, v).pullback(x)[1], {2}, {1, 8}));
  CHECK_FINE(difference(jvp(product, std::array{x, v}, std::array{v, x}).tangent, {2}, {3, 12}));
  CHECK_FINE(difference(hvp(product, std::array{x, v}, std::array{v, x})[0], {2}, {4, 10}));
  CHECK_FINE(difference(jvp([](const Tensor& t) { return floor(t); }, x, v).tangent, {2}, {0, 0}));
  CHECK_REFUSED(InvalidArgument, "jvp: tangent 0 is float32 [3], but its argument is float32 [2]",
                jvp(cubic, x, ones({3})));
}

TEST_CASE("jacobian and hessian", "[transforms]") {
  const Tensor x = tensor({1.F, 2.F});
  CHECK_FINE(difference(jacobian(cubic)(x), {2, 2}, {7, 1, 4, 16}));
  CHECK_FINE(difference(hessian(cubic)(x), {2, 2}, {10, 6, 6, 14}));
  CHECK_FINE(difference(jacobian(jacobian(cubic))(x), {2, 2, 2}, {10, 2, 2, 0, 0, 4, 4, 14}));
  CHECK_FINE(difference(jacobian(product)(x, tensor(3.F))[1], {2}, {1, 4}));
  CHECK_FINE(difference(hessian(product)(x, tensor(3.F))[1][0], {2}, {2, 4}));
  CHECK(jacobian([](const Tensor& t) { return slice(t, {0}, {0}); })(x).shape() == Shape{0, 2});
}

TEST_CASE("the transforms can be differentiated", "[transforms]") {
  const std::array x{tensor({0.3, -1.2}), tensor({0.7, 0.4})};
  const auto f = [](const Tensor& t) { return sin(cubic(t)); };
  CHECK_NOTHROW(check_gradients([&](const Tensor& a, const Tensor& v) { return jvp(f, a, v).tangent; }, x));
  CHECK_NOTHROW(check_gradients([&](const Tensor& a, const Tensor& v) { return vjp(f, a).pullback(v); }, x));
  CHECK_NOTHROW(check_gradients([&](const Tensor& a, const Tensor& v) { return hvp(f, a, v); }, x));
  CHECK_NOTHROW(check_gradients(jacobian(f), x[0]));
}

TEST_CASE("custom_gradient replaces the gradient, to any order", "[transforms]") {
  const auto straight = custom_gradient([](const Tensor& x) { return round(x); },
                                        [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; });
  const auto [y, dx] =
      value_and_grad([&](const Tensor& x) { return square(straight(x)); })(tensor({1.4F, 2.6F}));
  CHECK_FINE(difference(y, {2}, {1, 9}));
  CHECK_FINE(difference(dx, {2}, {2, 6}));

  const auto scaled_exp = custom_gradient([](const Tensor& a, const Tensor& b) { return exp(a) * b; },
                                          [](const Tensor& dy, const Tensor& out, const Tensor& a,
                                             const Tensor&) { return std::array{dy * out, dy * exp(a)}; });
  CHECK_NOTHROW(check_gradients(scaled_exp, std::array{tensor({0.5, -1.0}), tensor(2.0)}, {.orders = 3}));

  const Variable weight(tensor(2.F));
  const auto leaky = custom_gradient([&](const Tensor& x) { return x * weight; },
                                     [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; });
  const GradientTape tape;
  CHECK_REFUSED(GradientError, "not an argument", leaky(tensor(1.F)));
}

TEST_CASE("a gradient on another device than its input is refused", "[transforms]") {
  const auto astray =
      custom_gradient([](const Tensor& x) { return -x; },
                      [](const Tensor&, const Tensor&, const Tensor& x) { return ones(x.shape()); });
  const Device device = make_cpu_device();
  CHECK_REFUSED(GradientError, "is on cpu, but that input is on " + device.name(),
                grad(astray)(ones({2}, {.device = device})));
}

TEST_CASE("check_gradients finds a wrong gradient of either order", "[transforms]") {
  const auto with_slope = [](auto slope) {
    return custom_gradient([](const Tensor& x) { return sin(x); },
                           [=](const Tensor& dy, const Tensor&, const Tensor& x) { return dy * slope(x); });
  };
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor x = tensor({0.3, -1.2, 2.0}, {dtype});
    CHECK_NOTHROW(check_gradients(with_slope([](const Tensor& t) { return cos(t); }), x));
    const double error = dtype == DType::float32 ? 1.1 : 1.001;
    CHECK_REFUSED(GradientError, "order 1 for argument 0 is wrong",
                  check_gradients(with_slope([=](const Tensor& t) { return cos(t) * error; }), x));
    CHECK_REFUSED(GradientError, "order 2 for argument 0 is wrong",
                  check_gradients(with_slope([](const Tensor& t) { return stop_gradient(cos(t)); }), x));
  }
  CHECK_NOTHROW(check_gradients([](const Tensor& x, const Tensor& i) { return gather(x, i); },
                                std::array{tensor({1.0, 2.0}), tensor({1, 1, 0})}));
}

TEST_CASE("checkpoint changes no result", "[transforms]") {
  using Layer = std::function<Tensor(const Tensor&)>;
  const auto run_model = [](bool checkpointed) {
    seed(1);
    Generator own(2);
    const Variable weight(tensor({0.5F, -1.F}));
    const Variable calls(tensor(1.F), {.trainable = false});
    const Tensor x = tensor({1.F, 2.F});
    GradientTape tape({.persistent = true});
    tape.watch(x);
    const Tensor captured = cos(x);
    const auto wrap = [&](const Layer& f) { return checkpointed ? Layer(checkpoint(f)) : f; };
    const Layer inner = wrap(
        [&](const Tensor& t) { return sin(t * weight) * random_uniform({2}, 1, 2, {.generator = &own}); });
    const Layer outer = wrap([&](const Tensor& t) {
      const Tensor h = inner(t * random_normal({2})) * calls;
      calls.assign(calls + 1);
      return inner(h) * captured * weight;
    });
    const Tensor y = outer(x);
    weight.assign(tensor({9.F, 9.F}));
    std::vector<Tensor> results = tape.gradients(y, {x, weight});
    results.push_back(tape.gradient(square(results[0]), weight));
    results.insert(results.end(),
                   {y, calls, random_normal({2}), random_normal({2}, 0, 1, {.generator = &own})});
    return results;
  };
  const std::vector<Tensor> expected = run_model(false);
  const std::vector<Tensor> got = run_model(true);
  for (std::size_t i = 0; i < got.size(); ++i) {
    INFO("result " << i);
    CHECK_FINE(difference(got[i], expected[i]));
  }
}

TEST_CASE("checkpoint refuses the gradients that it cannot give", "[transforms]") {
  const Tensor x = tensor(3.F);
  GradientTape tape({.persistent = true});
  tape.watch(x);
  Tensor aside;
  const Tensor y = checkpoint([&](const Tensor& t) { return (aside = t * t) * 2; })(x);
  CHECK_REFUSED(GradientError, "other than as its result", tape.gradient(y + aside, x));
  CHECK(tape.gradient(y + stop_gradient(aside), x).item<float>() == 12);

  Tensor state = sin(x);
  state = checkpoint([&](const Tensor& t) { return t * state; })(x);
  CHECK_REFUSED(GradientError, "must stay unchanged", tape.gradient(state, x));
}

TEST_CASE("a read under NoGrad stays a constant in a checkpoint", "[transforms]") {
  const Variable weight(tensor(2.F));
  const auto f = checkpoint([&](const Tensor& x) {
    const FiniteCheck check;
    const Tensor constant = [&] {
      const NoGrad no_grad;
      return weight.value();
    }();
    return x * constant * weight;
  });
  GradientTape tape;
  CHECK(tape.gradient(f(tensor(3.F)), weight).item<float>() == 6);
}

TEST_CASE("a variable that is first read in the backward pass is not connected", "[transforms]") {
  const Variable factor(tensor(2.F));
  const auto f = custom_gradient([](const Tensor& x) { return x; },
                                 [&](const Tensor& dy, const Tensor&, const Tensor&) { return dy * factor; });
  const Tensor x = tensor(1.F);
  GradientTape tape({.persistent = true});
  tape.watch(x);
  const std::vector<Tensor> gradients =
      tape.gradients(f(x), {x, factor}, {.unconnected = Unconnected::undefined});
  CHECK(gradients[0].item<float>() == 2);
  CHECK(!gradients[1].defined());
}

TEST_CASE("checkpoint saves memory", "[transforms]") {
  const Device device = make_cpu_device();
  const DeviceScope scope(device);
  const auto block = [](Tensor x) {
    for (int i = 0; i < 8; ++i) x = sin(x);
    return x;
  };
  const auto peak = [&](const auto& layer) {
    device.reset_peak_memory();
    grad([&](Tensor x) {
      for (int i = 0; i < 8; ++i) x = layer(x);
      return x;
    })(ones({1 << 16}));
    return device.memory().peak_bytes;
  };
  CHECK(3 * peak(checkpoint(block)) < peak(block));
}

TEST_CASE("a custom rule that works on the host is not silently differentiated to zero", "[transforms]") {
  const auto tripled = custom_gradient([](const Tensor& x) { return 3 * x; },
                                       [](const Tensor& dy, const Tensor& /*y*/, const Tensor& /*x*/) {
                                         std::vector<float> values = dy.to_vector<float>();
                                         for (float& value : values) value *= 3;
                                         return from_values(values, dy.shape());
                                       });
  const Tensor x = tensor({1.F, 2.F});
  const auto energy = [&](const Tensor& t) { return sum(square(tripled(t))); };
  CHECK_FINE(difference(grad(energy)(x), {2}, {18, 36}));
  CHECK_REFUSED(GradientError, "from dy with ops", jvp(tripled, x, x));
  CHECK_REFUSED(GradientError, "from dy with ops", hvp(energy, x, x));

  const auto flat = custom_gradient(
      [](const Tensor& t) { return round(t); },
      [](const Tensor& /*dy*/, const Tensor& /*y*/, const Tensor& t) { return zeros_like(t); });
  const auto [y, tangent] = jvp(flat, x, x);
  CHECK_FINE(difference(tangent, {2}, {0, 0}, exact));
}

}  // namespace
}  // namespace reel::test
