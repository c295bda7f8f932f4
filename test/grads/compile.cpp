// What `compile` follows, refuses and keeps, alone and under tapes.

#include <array>
#include <thread>
#include <tuple>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/kernel_log.hpp"

namespace reel::test {
namespace {

TEST_CASE("a compiled function takes and gives any number of tensors", "[compile]") {
  const Tensor a = tensor({1.F, 2.F});
  const Tensor b = tensor({{3.F}, {4.F}});
  CHECK_FINE(difference(compile([] { return ones({2}) * 3; })(), {2}, {3, 3}));
  const auto [total, same, again, none] =
      compile([](const Tensor& x, const Tensor& y) { return std::tuple(x + y, x, x, Tensor()); })(a, b);
  CHECK_FINE(difference(total, {2, 2}, {4, 5, 5, 6}));
  CHECK_FINE(difference(same, a, exact));
  CHECK((same.id() != a.id() && same.id() != again.id() && !none.defined()));

  const auto reversed =
      compile([](const std::vector<Tensor>& x) { return std::vector(x.rbegin(), x.rend()); });
  CHECK_FINE(difference(reversed(std::vector{a, b, a})[1], b, exact));
  CHECK(reversed(std::vector<Tensor>()).empty());

  const auto optional = compile([](const Tensor& x, const Tensor& y) { return y.defined() ? x * y : -x; });
  CHECK_FINE(difference(optional(a, Tensor()), {2}, {-1, -2}));
  CHECK_FINE(difference(optional(a, a), {2}, {1, 4}));
  CHECK_FINE(difference(optional(transpose(total), flip(a, 0)), {2, 2}, {8, 5, 10, 6}));
  CHECK(optional(ones({0, 2}), a).shape() == Shape{0, 2});
}

TEST_CASE("a function is traced once for each shape, dtype and device, within a bound", "[compile]") {
  int traces = 0;
  const auto f = compile([&](const Tensor& x) { return ++traces, x * 2 + 1; }, {.max_traces = 3});
  const Tensor elsewhere = ones({2}, {.device = make_cpu_device()});
  for (int round = 0; round < 2; ++round) {
    for (const Tensor& x : {ones({2}), ones({2}, {DType::float64}), elsewhere})
      CHECK_FINE(difference(f(x), {2}, {3, 3}));
  }
  CHECK(traces == 3);
  for (int size = 3; size < 9; ++size) f(ones({size})), f(ones({2}));
  CHECK(traces == 3 + 6 + 1);  // The first new size displaces the oldest; after that it is the newest.
  f(elsewhere);
  CHECK(traces == 11);
  CHECK_REFUSED(InvalidArgument, "compile: max_traces is 0", compile([] {}, {.max_traces = 0}));
}

TEST_CASE("results outlast later calls", "[compile]") {
  const Variable w(tensor({1.F, 2.F}));
  const auto f =
      compile([&](const Tensor& x) { return std::pair(slice(exp(x) - 1, {1}, {1}), w.value() * 2); });
  const auto [part, doubled] = f(zeros({2}));
  w.assign(tensor({5.F, 6.F}));
  CHECK_FINE(difference(f(ones({2})).second, {2}, {10, 12}));
  CHECK_FINE(difference(part, {1}, {0}));
  CHECK_FINE(difference(doubled, {2}, {2, 4}));
}

TEST_CASE("a compiled function reads and writes variables at each call, and only then", "[compile]") {
  const Variable total(zeros({2}));
  const Variable calls(tensor(0));
  const auto add = compile([&](const Tensor& x) {
    total.assign(total.value() + x);
    calls.update([](Tensor& count) { count += 1; });
    total.update([](Tensor& value) { value *= 2; });
  });
  for (int i = 0; i < 3; ++i) add(tensor({1.F, 2.F}));
  CHECK_FINE(difference(total, {2}, {14, 28}));
  CHECK(calls.value().item<int>() == 3);

  nn::Sequential model(nn::Linear(3, 4), nn::BatchNorm(4), nn::Relu());
  const auto infer = compile([&](const Tensor& x) { return model(x); });
  const Tensor x = random_normal({5, 3});
  nn::Adam adam(model.parameters(), {.learning_rate = 0.1});
  for (int step = 0; step < 3; ++step) {
    CHECK_FINE(difference(infer(x), model(x)));
    adam.minimize([&] { return sum(square(model(x, nn::training) - 1)); });
  }
  model.load_state(nn::Sequential(nn::Linear(3, 4), nn::BatchNorm(4), nn::Relu()).state());
  CHECK_FINE(difference(infer(x), model(x)));

  const Device other = make_cpu_device();
  const auto moved = compile([&] { return total.value() + 1; });
  moved();
  total.move_to(other);
  CHECK(moved().device() == other);
}

TEST_CASE("a compiled function follows borrowed memory that it captures", "[compile]") {
  std::vector<float> memory{1, 2};
  const Tensor borrowed = borrow(std::span(memory), {2});
  const auto f = compile([&](const Tensor& x) { return x + borrowed * 2; });
  f(ones({2}));
  memory[1] = 5;
  CHECK_FINE(difference(f(ones({2})), {2}, {3, 11}));
}

TEST_CASE("a compiled function draws the numbers that the function would", "[compile]") {
  const auto noisy = [](const Tensor& x) { return dropout(x, 0.5) + random_uniform({40}, 0, 1); };
  const auto f = compile(noisy);
  seed(3);
  const std::array expected{noisy(ones({40})), noisy(ones({40})), random_normal({2})};
  seed(3);
  CHECK_FINE(difference(f(ones({40})), expected[0], exact));
  CHECK_FINE(difference(f(ones({40})), expected[1], exact));
  CHECK_FINE(difference(random_normal({2}), expected[2], exact));
}

TEST_CASE("what a trace would freeze is refused, and nothing has changed", "[compile]") {
  const Variable w(tensor(1.F));
  const auto refuses = [&](const char* fragment, const auto& f) {
    const Generator before = default_generator();
    CHECK_REFUSED(InvalidArgument, fragment,
                  compile([&](const Tensor& x) { w.assign(w.value() + 1), f(x); })(ones({3})));
    CHECK(w.value().item<float>() == 1);
    CHECK((default_generator().seed() == before.seed() && default_generator().draws() == before.draws()));
  };
  refuses(
      "compile: the function reads the result of `sum`, float32 [], on the host after 2 ops. That depends on "
      "an argument",
      [](const Tensor& x) { sum(x).item<float>(); });
  refuses("depends on a variable", [&](const Tensor& /*x*/) { w.value().item<float>(); });
  refuses("depends on chance", [](const Tensor& /*x*/) { random_normal({}).item<float>(); });
  refuses("depends on an argument", [](const Tensor& x) { boolean_mask(x, x > 0); });
  refuses("depends on an argument", [](const Tensor& x) { const Variable made(x * 2); });
  Tensor kept;
  refuses("keeps the result of `exp`, float32 [3]", [&](const Tensor& x) { kept = exp(x); });
  refuses("keeps an argument", [&](const Tensor& x) { kept = flip(x, 0); });
  Generator own(1);
  refuses("draws from another", [&](const Tensor& x) { dropout(x, 0.5, {.generator = &own}); });
  refuses("seeds the default generator", [](const Tensor& /*x*/) { seed(1); });
  refuses("draws random numbers on the host", [](const Tensor& /*x*/) { random_permutation(4); });
  nn::Adam adam({w});
  refuses("calls an optimizer's `minimize`",
          [&](const Tensor& x) { adam.minimize([&] { return sum(x * w); }); });

  const auto pick = compile([](const Tensor& x, const Tensor& i) { return gather(x * 2, i) + 1; });
  CHECK_REFUSED(InvalidArgument, "gather", pick(ones({3}), tensor({7})));
  CHECK_FINE(difference(pick(ones({3}), tensor({2})), {1}, {3}));
}

TEST_CASE("a variable that is written before it is read has its gradient", "[compile]") {
  const Variable w(tensor(1.F));
  const auto f = compile([&](const Tensor& x) { return w.assign(x * 2), w.value() * x; });
  GradientTape tape;
  CHECK(tape.gradient(f(tensor(3.F)), w).item<float>() == 3);
  CHECK(w.value().item<float>() == 6);
}

TEST_CASE("under a tape, a compiled function is one entry with a compiled backward pass", "[compile]") {
  const Variable w(tensor({2.F, 3.F}));
  const Tensor captured = tensor({1.F, -1.F});
  int traces = 0;
  const auto formula = [&](const Tensor& x) { return tanh(x * w + captured) * x; };
  const auto f = compile([&](const Tensor& x) { return ++traces, formula(x); });
  const Tensor x = tensor({0.5F, 0.25F});
  const auto gradients = [&](const auto& function, std::string* kernels = nullptr) {
    GradientTape tape;
    tape.watch(x);
    tape.watch(captured);
    const Tensor y = function(x);
    const bool one_entry = tape.to_graphviz().find("tanh") == std::string::npos;
    std::vector<Tensor> result;
    const std::string ran = kernels_of([&] { result = tape.gradients(y, {x, w, captured}, {.dy = x}); });
    if (kernels != nullptr) *kernels = one_entry ? ran : "not one entry";
    return result;
  };
  gradients(f);
  std::string kernels;
  const std::vector<Tensor> got = gradients(f, &kernels);
  for (std::size_t i = 0; i < 3; ++i) CHECK_FINE(difference(got[i], gradients(formula)[i]));
  CHECK(kernels.starts_with("fused"));
  CHECK(kernels.find("tanh_grad") == std::string::npos);
  CHECK(traces == 2);
}

TEST_CASE("a compiled function's gradient involves only the results and inputs that it should", "[compile]") {
  const auto f =
      compile([](const Tensor& x, const Tensor& y) { return std::array{x * 3, log(x), stop_gradient(y)}; });
  const Tensor x = zeros({2});
  const Tensor y = ones({2});
  const auto differentiate = [&](const Tensor& source) {
    GradientTape tape;
    tape.watch(x);
    tape.watch(y);
    return tape.gradient(f(x, y)[0], source);
  };
  CHECK_FINE(
      difference(differentiate(x), {2}, {3, 3}));  // The infinite slope of the logarithm meets no zero.
  CHECK_REFUSED(GradientError, "does not depend on", differentiate(y));
}

TEST_CASE("a compiled function can be differentiated again, and composes with other transforms",
          "[compile]") {
  const auto formula = [](const Tensor& x) { return sin(x * x) * sum(x); };
  const auto f = compile(formula);
  const Tensor x = tensor({0.3, -1.2});
  const Tensor v = tensor({0.7, 0.4});
  CHECK_FINE(difference(hessian(f)(x), hessian(formula)(x)));
  CHECK_FINE(difference(grad(grad(grad(f)))(x), grad(grad(grad(formula)))(x)));
  CHECK_FINE(difference(jvp(f, x, v).tangent, jvp(formula, x, v).tangent));
  CHECK_FINE(difference(compile(grad(f))(x), grad(formula)(x)));
  CHECK_FINE(difference(grad(compile(grad(formula)))(x), grad(grad(formula))(x)));
  CHECK_FINE(difference(grad(checkpoint(f))(x), grad(formula)(x)));
  CHECK_FINE(difference(grad(compile(checkpoint(formula)))(x), grad(formula)(x)));

  // A tape that begins after the forward pass follows the gradient that flows in.
  GradientTape first;
  first.watch(x);
  const Tensor y = f(x);
  GradientTape second;
  second.watch(v);
  CHECK_FINE(
      difference(second.gradient(first.gradient(y, x, {.dy = v}), v, {.dy = v}), jvp(formula, x, v).tangent));

  const auto straight = custom_gradient([](const Tensor& t) { return round(t); },
                                        [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; });
  const auto on_host = custom_gradient([](const Tensor& t) { return t * 2; },
                                       [](const Tensor& dy, const Tensor&, const Tensor&) {
                                         return from_values(dy.to_vector<double>(), dy.shape()) * 5;
                                       });
  CHECK_FINE(difference(grad(compile([&](const Tensor& t) { return straight(t) * 3; }))(x), {2}, {3, 3}));
  CHECK_FINE(difference(grad(compile(on_host))(x), {2}, {5, 5}));
  const auto paused = [](const Tensor& t) {
    return t * [&] {
      const NoGrad no_grad;
      return t * 2;
    }();
  };
  CHECK_FINE(difference(grad(compile(paused))(x), {2}, {0.6, -2.4}));
}

TEST_CASE("training with a compiled loss takes the same steps", "[compile]") {
  const auto train = [](bool compiles) {
    seed(5);
    const nn::Sequential model(nn::Conv1d(3, 8, 3), nn::BatchNorm(8), nn::Silu(),
                               nn::TransformerBlock(8, 2, {.hidden = 16}), nn::Linear(8, 2));
    const auto loss = [&](const Tensor& x) { return mean(square(model(x, nn::training) - 1)); };
    const auto compiled = compile(loss);
    nn::Sgd sgd(model.parameters(), {.learning_rate = 0.05});
    for (int step = 0; step < 4; ++step) {
      const Tensor x = random_normal({4, 12, 3});
      sgd.minimize([&] { return compiles ? compiled(x) : loss(x); });
    }
    return model.state();
  };
  const NamedTensors got = train(true);
  for (const auto& [name, expected] : train(false)) {
    INFO(name);
    CHECK_FINE(difference(got.at(name), expected, {1e-4, 1e-6}));
  }
}

TEST_CASE("threads share a compiled function while its traces and weights change", "[compile][threads]") {
  const Variable w(ones({40, 40}));
  const auto f =
      compile([&](const Tensor& x) { return relu(matmul(x, w) * mean(w.value()) + 1); }, {.max_traces = 2});
  std::array<int, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int& count : wrong) {
    threads.emplace_back([&] {
      for (int i = 0; i < 60; ++i) {
        const Tensor y = f(ones({9 + i / 4 % 3, 40}));
        const auto least = min(y).item<float>();
        count += static_cast<int>(least != max(y).item<float>() || (least != 41 && least != 161));
        if (i % 10 == 0) w.assign(full({40, 40}, 1 + i / 10 % 2));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == std::array<int, 4>{});
}

}  // namespace
}  // namespace reel::test
