// What the ops' records leave out: axes, effects, and vmap among the other transforms.

#include <functional>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/kernel_log.hpp"

namespace reel::test {
namespace {

using Unary = std::function<Tensor(const Tensor&)>;

Unary looped(const Unary& f) {
  return [f](const Tensor& x) {
    std::vector<Tensor> results = unstack(x);
    for (Tensor& sample : results) sample = f(sample);
    return stack(results);
  };
}

TEST_CASE("vmap takes any axes, and leaves unmapped arguments whole", "[vmap]") {
  const Tensor a = random_normal({3, 5});
  const Tensor b = random_normal({3});
  const auto f = [](const Tensor& u, const Tensor& v) { return std::pair(outer(u, v), v * 2); };
  const auto [products, doubled] = vmap(f, {.in_axes = {-1, unmapped}, .out_axis = -1})(a, b);
  CHECK_FINE(difference(products, einsum("ik,j->ijk", {a, b})));
  CHECK_FINE(difference(doubled, broadcast_to(expand_dims(b * 2, 1), {3, 5})));
  CHECK(vmap(f, {.in_axes = {0, unmapped}})(zeros({0, 2}), b).first.shape() == Shape{0, 2, 3});

  const auto distance = [](const Tensor& u, const Tensor& v) { return norm(u - v); };
  const auto table = vmap(vmap(distance, {.in_axes = {unmapped, 0}}), {.in_axes = {0, unmapped}});
  CHECK_FINE(difference(table(a, a + 1), cdist(a, a + 1)));

  CHECK_REFUSED(InvalidArgument, "argument 1 has 5 samples", vmap(f, {.in_axes = {0, 1}})(a, a));
  CHECK_REFUSED(InvalidArgument, "1 entries for 2 arguments", vmap(f, {.in_axes = {0}})(a, a));
  CHECK_REFUSED(InvalidArgument, "no argument is mapped", vmap(f, {.in_axes = {unmapped, unmapped}})(a, a));
  CHECK_REFUSED(InvalidArgument, "vmap: axis 0", vmap(f)(ones({}), a));
  CHECK_REFUSED(InvalidArgument, "index 3 is out of range", vmap([](const Tensor& x, const Tensor& i) {
                  return gather(x, i);
                })(transpose(a), tensor({0, 3, 0, 0, 0})));
}

/// Each nests in every other, to a depth of three. Against each stands the same with a loop and plain
/// gradients.
void check_compositions(const Device& device) {
  const DeviceScope scope(device);
  const Tensor w = random_normal({2, 2});
  const auto cube =
      custom_gradient([](const Tensor& x) { return x * x * x; },
                      [](const Tensor& dy, const Tensor& /*y*/, const Tensor& x) { return 3 * dy * x * x; });
  struct Transform {
    const char* name;
    std::function<Unary(const Unary&)> tested;
    std::function<Unary(const Unary&)> plain;
  };
  // All keep the shape, so that any can take any other.
  const auto pair_of = [](const Tensor& x) { return stack({x, x * 0.5 + 0.1}); };
  const auto by_rows = [](const Unary& f) -> Unary {
    return [f](const Tensor& x) {
      const auto [y, pullback] = vjp(f, x);
      return stack({sum(pullback(tensor({1.F, 0.F})) * x), sum(pullback(tensor({0.F, 1.F})) * x)});
    };
  };
  const auto same = [](const Unary& f) { return f; };
  const std::vector<Transform> transforms{
      {"vmap",
       [&](const Unary& f) -> Unary {
         return [=](const Tensor& x) { return mean(vmap(f, {.require_trace = true})(pair_of(x)), 0); };
       },
       [&](const Unary& f) -> Unary {
         return [=](const Tensor& x) { return mean(looped(f)(pair_of(x)), 0); };
       }},
      {"grad", [](const Unary& f) -> Unary { return grad(f); },
       [](const Unary& f) -> Unary {
         return [f](const Tensor& x) { return vjp(f, x).pullback(ones({2})); };
       }},
      {"jvp", [](const Unary& f) -> Unary { return [f](const Tensor& x) { return jvp(f, x, x).tangent; }; },
       by_rows},
      {"jacobian",
       [](const Unary& f) -> Unary { return [f](const Tensor& x) { return matmul(jacobian(f)(x), x); }; },
       by_rows},
      {"checkpoint", [](const Unary& f) -> Unary { return checkpoint(f); }, same},
      {"compile", [](const Unary& f) -> Unary { return compile(f); }, same}};
  const Tensor x = tensor({0.3F, -0.6F});
  for (const Transform& outer : transforms) {
    for (const Transform& middle : transforms) {
      for (const Transform& inner : transforms) {
        INFO(outer.name << "(" << middle.name << "(" << inner.name << "))");
        const Unary tested = outer.tested(
            middle.tested(inner.tested([&](const Tensor& u) { return sin(matmul(w, u)) + cube(u); })));
        const Unary plain = outer.plain(
            middle.plain(inner.plain([&](const Tensor& u) { return sin(matmul(w, u)) + u * u * u; })));
        CHECK_NOTHROW([&] {
          CHECK_FINE(difference(tested(x), plain(x), {1e-4, 1e-5}));
          const auto slope_for_w = [&](const Unary& f) {
            GradientTape tape;
            tape.watch(w);
            return tape.gradient(f(x), w);
          };
          CHECK_FINE(difference(slope_for_w(tested), slope_for_w(plain), {1e-4, 1e-5}));
        }());
      }
    }
  }
}

TEST_CASE("transforms compose in any order", "[vmap]") { check_compositions(cpu()); }

TEST_CASE("transforms compose in any order on Vulkan", "[vmap][vulkan]") {
  const Device device = vulkan_test_devices().front();
  device.set_strict(true);
  check_compositions(device);
}

TEST_CASE("under vmap, constants stay constants and custom rules stay in force", "[vmap]") {
  const Tensor x = tensor({1.5F, 2.5F});
  const auto paused = [](const Tensor& u) {
    const NoGrad no_grad;
    return u * u;
  };
  CHECK_FINE(
      difference(grad(vmap([&](const Tensor& u) { return u * paused(u) + stop_gradient(u); }))(x), x * x));
  const auto rounded = custom_gradient([](const Tensor& u, const Tensor& scale) { return round(u) * scale; },
                                       [](const Tensor& dy, const Tensor&, const Tensor& u,
                                          const Tensor& scale) { return std::array{dy * scale, dy * u}; });
  const auto [dx, dscale] =
      grad(vmap(rounded, {.in_axes = {0, unmapped}, .require_trace = true}))(x, tensor(3.F));
  CHECK_FINE(difference(dx, full({2}, 3)));
  CHECK_FINE(difference(dscale, tensor(4.F)));

  const auto leaky = [](const Tensor& u, const Tensor& captured) {
    return custom_gradient([&](const Tensor& v) { return v * captured; },
                           [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; })(u);
  };
  CHECK_REFUSED(GradientError, "not an argument", grad(vmap(leaky))(x, x));
  CHECK_FINE(difference(grad([&](const Tensor& u) { return vmap(leaky)(u, x); })(x), ones({2})));
  const auto capturing = [](const Tensor& u) {
    return custom_gradient([](const Tensor& v) { return v * v; },
                           [u](const Tensor& dy, const Tensor&, const Tensor&) { return dy * u * 5; })(u);
  };
  CHECK_FINE(difference(grad(vmap(capturing))(x), x * 5));
}

TEST_CASE("each sample draws its own numbers, and its backward pass the same", "[vmap]") {
  const Tensor x = ones({4, 200});
  const auto differ = [](const Tensor& y) {
    return any(not_equal(index(y, {0}), index(y, {1}))).item<bool>();
  };
  const auto dropped = [](const Tensor& u) { return dropout(u, 0.5); };
  const auto [y, dx] = vmap(value_and_grad(dropped), {.require_trace = true})(x);
  CHECK(differ(y));
  CHECK_FINE(difference(dx, y, exact));
  const auto noise = vmap([](const Tensor& u) { return random_normal(u.shape()); }, {.require_trace = true});
  CHECK(differ(noise(x)));
  const auto compiled = compile(noise);
  CHECK(differ(compiled(x)));
  CHECK(differ(stack({compiled(x), compiled(x)})));
  CHECK(differ(vmap([](const Tensor& u) { return random_permutation(u.size()); })(x)));

  // The values are the identity, so the result is the weights after dropout, and their gradient its column
  // sums.
  const auto attend = [](const Tensor& v) {
    return attention(zeros({8, 1}), zeros({8, 1}), v, {.dropout = 0.5});
  };
  const auto [weights, dv] = vmap(value_and_grad(attend), {.require_trace = true})(eye({3, 8, 8}));
  CHECK(differ(weights));
  CHECK_FINE(difference(index(dv, {ellipsis, 0}), sum(weights, 1)));

  // All rows of a Jacobian belong to one call.
  Tensor mask;
  const Tensor slopes = jacobian([&](const Tensor& u) { return mask = dropped(u); })(ones({50}));
  CHECK_FINE(difference(slopes, diag(mask), exact));
}

TEST_CASE("a function that cannot be traced is called for each sample", "[vmap]") {
  const Tensor x = tensor({{1.F, -2.F}, {-3.F, 4.F}});
  const Unary branching = [](const Tensor& u) { return sum(u).item<float>() > 0 ? u * 2 : -u; };
  CHECK_FINE(difference(vmap(branching)(x), looped(branching)(x)));
  CHECK_FINE(difference(grad(vmap(vmap(branching)))(x), where(x > 0, 2.0, -1.0)));
  CHECK_REFUSED(InvalidArgument, "on the host", vmap(branching, {.require_trace = true})(x));
  CHECK_REFUSED(InvalidArgument, "shape [2] for sample 0, but [1]",
                vmap([](const Tensor& u) { return boolean_mask(u, u > -2.5); })(x));

  const Variable total(zeros({2}), {.trainable = false});
  const auto counting = [&](const Tensor& u) {
    total.assign(total + u);
    return dropout(u, 0.5) * total;
  };
  CHECK_REFUSED(InvalidArgument, "writes to a variable", vmap(counting, {.require_trace = true})(x));
  CHECK_FINE(difference(total, zeros({2})));
  const auto [y, dx] = value_and_grad(checkpoint(vmap(counting)))(x);
  CHECK_FINE(difference(total, sum(x, 0)));
  CHECK_FINE(difference(dx * x, y));

  Tensor kept;
  CHECK_REFUSED(InvalidArgument, "keeps a tensor", vmap([&](const Tensor& u) { return kept = u * 2; })(x));
  const Unary deep = [](const Tensor& u) { return flatten(exp(reshape(u, {1, 1, 1, 1, 1, 1, 1, 2}))); };
  CHECK_FINE(difference(vmap(deep)(x), exp(x)));
}

TEST_CASE("what does not depend on a sample is computed once", "[vmap]") {
  const Tensor w = ones({3, 3});
  const Tensor x = ones({5, 3});
  CHECK(kernels_of([&] { vmap([&](const Tensor& u) { return tanh(matmul(exp(w), u)); })(x); }) ==
        "exp matmul tanh");
}

TEST_CASE("a Jacobian takes one pass, forward or backward", "[vmap]") {
  const auto kernels_for = [](std::int64_t inputs, std::int64_t outputs) {
    const Tensor a = random_normal({outputs, inputs});
    const Tensor x = random_normal({inputs});
    int calls = 0;
    Tensor slopes;
    std::string kernels = kernels_of(
        [&] { slopes = jacobian([&](const Tensor& u) { return ++calls, sin(matmul(a, u)); })(x); });
    CHECK(calls == 1);
    CHECK_FINE(difference(slopes, expand_dims(cos(matmul(a, x)), 1) * a));
    return kernels;
  };
  CHECK(kernels_for(20, 3) == kernels_for(200, 30));
  CHECK(kernels_for(3, 20) == kernels_for(30, 200));
  CHECK(kernels_for(3, 20) != kernels_for(20, 3));

  // Backward, these would be 10^10 elements; and so many directions go in parts.
  const Tensor t = linspace(0, 1, 100'000);
  CHECK_FINE(difference(jacobian([&](const Tensor& rate) { return exp(rate * t); })(zeros({})), t));
  const Tensor wide = jacobian([&](const Tensor& u) { return max(outer(u, t), 1); })(ones({50}));
  CHECK_FINE(difference(wide, eye(50)));
}

}  // namespace
}  // namespace reel::test
