// Transforms of functions that take and give more than single tensors.

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/kernel_log.hpp"

namespace reel::test {
namespace {

struct Body {
  Tensor position;
  std::vector<Tensor> forces;
};

Tensor energy_of(const Body& body, const NamedTensors& constants) {
  return constants.at("k") * sum(square(body.position)) + sum(body.forces.at(0) * body.forces.at(1));
}

TEST_CASE("gradients have the form of the arguments", "[trees]") {
  const Tensor x = tensor({1.F, 2.F});
  const Body body{x, {x * 2, x * 3}};
  const NamedTensors constants{{"k", tensor(0.5F)}, {"unused", x}};
  const auto [for_body, for_constants] = grad(energy_of)(body, constants);
  CHECK_FINE(difference(for_body.position, x));
  CHECK_FINE(difference(for_body.forces.at(0), x * 3));
  CHECK_FINE(difference(for_constants.at("k"), tensor(5.F)));
  CHECK_FINE(difference(for_constants.at("unused"), zeros({2})));

  const std::vector<Variable> variables(20, Variable(x));
  const std::vector<Tensor> each =
      grad([](const std::vector<Tensor>& list) { return list.at(19) * list.at(0); })(variables);
  CHECK_FINE(difference(stack(each), pad(zeros({18, 2}), {{1, 1}, {0, 0}}, {.value = 1}) * x));

  const auto arguments = std::tuple(body, constants);
  CHECK(jvp(energy_of, arguments, arguments).tangent.item<float>() == 67.5);
  CHECK_FINE(difference(std::get<0>(hvp(energy_of, arguments, arguments)).position, x * 2));
  CHECK_REFUSED(InvalidArgument, "keys of a map",
                jvp(energy_of, arguments, std::tuple(body, NamedTensors{{"c", x}, {"unused", x}})));
}

TEST_CASE("several results have their derivatives", "[trees]") {
  const Tensor x = tensor({1.F, 2.F});
  const auto f = [](const Tensor& a, const Tensor& b) {
    return NamedTensors{{"product", a * b}, {"total", sum(a)}};
  };
  const auto blocks = jacobian(f)(x, x + 1);
  CHECK_FINE(difference(blocks.at("product")[0], diag(x + 1)));
  CHECK_FINE(difference(blocks.at("total")[1], zeros({2})));
  const auto spread = [](const Tensor& a, const Tensor& b) { return std::pair(outer(a, a) * b, a + b); };
  const auto [of_first, of_second] = jacobian(spread)(x, tensor(3.F));
  CHECK_FINE(difference(of_first[1], outer(x, x)));
  CHECK_FINE(difference(of_second[0], eye(2)));

  const auto [y, pullback] = vjp(f, x, x + 1);
  CHECK_FINE(difference(pullback({{"product", x}, {"total", tensor(1.F)}})[0], x * (x + 1) + 1));
  CHECK_REFUSED(InvalidArgument, "dy and the value differ", pullback({{"product", x}}));
  CHECK_FINE(difference(jvp(f, std::array{x, x}, {x, x}).tangent.at("product"), 2 * x * x));
  const auto curvature =
      hessian([](const std::vector<Tensor>& v) { return v[0] * v[0] * v[1]; })(std::vector{x, x});
  CHECK_FINE(difference(curvature[0][1], diag(2 * x)));
  const Moments both = vmap([](const Tensor& row) { return moments(row); })(stack({x, x * 3}));
  CHECK_FINE(difference(both.variance, tensor({0.25F, 2.25F})));
}

TEST_CASE("custom_gradient, checkpoint, fuse and compile give several results", "[trees]") {
  const Tensor x = tensor({0.5F, 2.F});
  const auto polar = [](const Tensor& a) { return std::pair(sin(a), cos(a)); };
  using Pair = std::pair<Tensor, Tensor>;
  const auto custom = custom_gradient(polar, [](const Pair& dy, const Pair& y, const Tensor&) {
    return dy.first * y.second - dy.second * y.first;
  });
  const auto check = [&](const auto& f) {
    CHECK_FINE(difference(f(x).second, cos(x)));
    CHECK_FINE(difference(grad([&](const Tensor& a) { return f(a).second; })(x), -sin(x)));
    CHECK_FINE(difference(jvp(f, x, x).tangent.first, x * cos(x)));
    CHECK_FINE(difference(grad([&](const Tensor& a) { return vmap(f)(a).first; })(x), cos(x)));
    CHECK_NOTHROW(check_gradients(f, cast(x, DType::float64)));
  };
  check(custom);
  check(checkpoint(polar));
  check(compile(polar));
  const auto fused = fuse(polar);
  check(fused);
  CHECK(kernels_of([&] { fused(x); }) == "fused");
  CHECK_REFUSED(InvalidArgument, "shapes [2] and []",
                fuse([](const Tensor& a, const Tensor& b) { return std::pair(a + b, -b); })(x, ones({})));
}

TEST_CASE("under a tape, a compiled function with a checkpoint in it is not called again", "[trees]") {
  int calls = 0;
  const auto f = compile(
      [&](const Tensor& x) { return ++calls, checkpoint([](const Tensor& u) { return sin(u); })(x); });
  const Tensor x = tensor({0.5F, 2.F});
  grad(f)(x);
  const int traces = calls;
  CHECK_FINE(difference(grad(f)(x), cos(x)));
  CHECK(calls == traces);
}

TEST_CASE("compile tells maps apart by their keys", "[trees]") {
  int traces = 0;
  const auto f = compile([&](const NamedTensors& named) {
    ++traces;
    NamedTensors results;
    for (const auto& [name, value] : named) results[name + "!"] = value * name.size();
    return results;
  });
  for (int round = 0; round < 2; ++round) {
    CHECK(f(NamedTensors{{"a", ones({})}}).at("a!").item<float>() == 1);
    CHECK(f(NamedTensors{{"bb", ones({})}}).at("bb!").item<float>() == 2);
  }
  CHECK(traces == 2);
}

}  // namespace
}  // namespace reel::test
