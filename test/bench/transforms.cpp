// What robotics and science do with derivatives, written as a user would write it.

#include <memory>

#include <reel/reel.hpp>

#include "../../examples/cart_pole.hpp"
#include "workload.hpp"

namespace reel::bench {
namespace {

/// With --compile, the function is compiled.
template <class F, class... Tensors>
Workload results_of(const Inputs& in, const F& f, const Tensors&... x) {
  return {[=, compiled = compile(f), compiles = in.compiles()](std::vector<Tensor>& results) {
    for (const Tensor& result : compiles ? compiled(x...) : f(x...)) results.push_back(result);
  }};
}

Workload jacobians(const Inputs& in) {
  const Tensor states = in.real("states", {in.scaled(200), 4});
  return results_of(in, vmap(jacobian(example::advance_cart_pole)), states,
                    in.real("forces", {in.scaled(200)}));
}

Workload per_sample(const Inputs& in) {
  const auto model = std::make_shared<nn::Sequential>(nn::Linear(64, 128), nn::Tanh(), nn::Linear(128, 10));
  in.load(*model);
  const auto gradients = [model](const Tensor& x, const Tensor& y) {
    const auto loss = [&](const NamedTensors& w) {
      return nn::cross_entropy(nn::functional_call(*model, w, x), y);
    };
    const NamedTensors all = grad(loss)(model->parameter_values());
    return std::array{all.at("0.weight"), all.at("0.bias"), all.at("2.weight"), all.at("2.bias")};
  };
  return results_of(in, vmap(gradients), in.real("x", {in.scaled(64), 64}),
                    in.labels("y", {in.scaled(64)}, 10));
}

Workload gaussian_process(const Inputs& in) {
  const FloatScope scope(DType::float64);
  const std::int64_t n = in.scaled(512);
  const Tensor x = in.real("x", {n, 3});
  const auto loss = [distances = sum(square(expand_dims(x, 1) - x), -1),
                     y = in.real("y", {n, 1})](const Tensor& log_scales) {
    const std::vector<Tensor> scales = unstack(exp(log_scales));
    const Tensor unit = eye(distances.shape(), {DType::float64, distances.device()});
    const Tensor factor = cholesky(scales[1] * exp(-distances / scales[0]) + scales[2] * unit);
    return sum(square(solve_triangular(factor, y))) / 2 + sum(log(diagonal(factor)));
  };
  return forward_backward(in.real("dy", {}), loss, in.real("log_scales", {3}, 0, 0));
}

Workload small_solves(const Inputs& in) {
  const std::int64_t count = in.scaled(4096);
  const Tensor a = in.has("a") ? in.real("a", {}) : random_normal({count, 6, 6}) + 8 * eye(6);
  return forward_backward(in.real("dy", {count, 6, 1}), &solve, a, in.real("b", {count, 6, 1}));
}

}  // namespace

std::vector<NamedWorkload> transform_workloads() {
  return {{"jacobians", jacobians},
          {"per_sample", per_sample},
          {"gaussian_process", gaussian_process},
          {"small_solves", small_solves}};
}

}  // namespace reel::bench
