// Swings a pole up from below a cart, by the iterative linear-quadratic regulator (iLQR). Each iteration
// linearizes the motion along a trajectory, solves that problem backward in time, and tries the result at
// several step sizes.

#include <filesystem>
#include <iostream>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <reel/reel.hpp>

#include "cart_pole.hpp"
#include "plot.hpp"
#include "program.hpp"

namespace {

using example::advance_cart_pole;
using reel::Tensor;

constexpr int horizon = 150;

/// `states` is `[horizon + 1, 4]`, and `forces` is `[horizon]`.
struct Trajectory {
  Tensor states;
  Tensor forces;
};

/// At each time, a change of the force, and how it depends on a change of the state: `[horizon]` and
/// `[horizon, 4]`.
struct Policy {
  Tensor feedforward;
  Tensor feedback;
};

Tensor running_cost(const Tensor& state, const Tensor& force) {
  return sum(reel::tensor({0.1F, 0.01F, 0.1F, 0.01F}) * square(state)) + 0.01 * square(force);
}

Tensor final_cost(const Tensor& state) { return 100 * sum(square(state)); }

Tensor states_with_forces(const Trajectory& path) { return slice(path.states, {0}, {horizon}); }

Tensor total_cost(const Trajectory& path) {
  return sum(reel::vmap(running_cost)(states_with_forces(path), path.forces)) +
         final_cost(index(path.states, {-1}));
}

/// The Riccati recursion. `slope` and `curvature` are those of the cost that is still to come.
Policy improve(const Trajectory& path, const Tensor& by_state, const Tensor& by_force) {
  const auto [cost_x, cost_u] = reel::vmap(reel::grad(running_cost))(states_with_forces(path), path.forces);
  const auto cost = reel::vmap(reel::hessian(running_cost))(states_with_forces(path), path.forces);
  Tensor slope = reel::grad(final_cost)(index(path.states, {-1}));
  Tensor curvature = reel::hessian(final_cost)(index(path.states, {-1}));
  std::vector<Tensor> feedforward(horizon);
  std::vector<Tensor> feedback(horizon);
  for (int t = horizon - 1; t >= 0; --t) {
    const Tensor a = index(by_state, {t});
    const Tensor b = index(by_force, {t});
    const Tensor q_u = index(cost_u, {t}) + matmul(b, slope);
    const Tensor q_uu = index(cost[1][1], {t}) + matmul(b, matmul(curvature, b));
    const Tensor q_ux = index(cost[1][0], {t}) + matmul(matmul(b, curvature), a);
    feedforward[t] = -q_u / q_uu;
    feedback[t] = -q_ux / q_uu;
    slope = index(cost_x, {t}) + matmul(slope, a) + feedback[t] * q_u;
    curvature =
        index(cost[0][0], {t}) + matmul(transpose(a), matmul(curvature, a)) + outer(q_ux, feedback[t]);
    curvature = (curvature + transpose(curvature)) / 2;
  }
  return {stack(feedforward), stack(feedback)};
}

Trajectory follow(const Trajectory& path, const Policy& policy, const Tensor& step_size) {
  std::vector<Tensor> states{index(path.states, {0})};
  std::vector<Tensor> forces;
  for (int t = 0; t < horizon; ++t) {
    const Tensor correction = matmul(index(policy.feedback, {t}), states.back() - index(path.states, {t}));
    forces.push_back(index(path.forces, {t}) + step_size * index(policy.feedforward, {t}) + correction);
    states.push_back(advance_cart_pole(states.back(), forces.back()));
  }
  return {stack(states), stack(forces)};
}

void swing_up(int iterations, const std::filesystem::path& plot) {
  // Once it has been called, this needs no malloc on a real-time device.
  const auto linearize = reel::compile(reel::vmap(reel::jacobian(advance_cart_pole)));
  const auto try_all = reel::compile(reel::vmap(follow, {.in_axes = {reel::unmapped, reel::unmapped, 0}}));
  const Tensor step_sizes = reel::tensor({0.F, 1.F, 0.5F, 0.25F, 0.1F, 0.03F, 0.01F});

  const Tensor hanging = reel::tensor({0.F, 0.F, std::numbers::pi_v<float>, 0.F});
  Trajectory path{broadcast_to(hanging, {horizon + 1, 4}), reel::zeros({horizon})};
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const auto [by_state, by_force] = linearize(states_with_forces(path), path.forces);
    const Trajectory tried = try_all(path, improve(path, by_state, by_force), step_sizes);
    const int best = argmin(nan_to_num(reel::vmap(total_cost)(tried), {.nan = 1e30}), 0).item<int>();
    if (best == 0) break;  // No step lowers the cost.
    path = {index(tried.states, {best}), index(tried.forces, {best})};
  }

  std::cout << "trajectory loss " << total_cost(path).item<double>() << '\n';
  std::cout << "final error " << norm(index(path.states, {-1})).item<double>() << '\n';
  const auto times = (reel::arange(horizon + 1) * example::cart_pole_seconds).to_vector<double>();
  const auto curve = [&](std::string name, int column) {
    return example::Curve{std::move(name), times,
                          index(path.states, {reel::ellipsis, column}).to_vector<double>()};
  };
  example::plot(plot, "seconds", "metres, or radians from upright", {curve("cart", 0), curve("pole", 2)});
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 100;
  std::filesystem::path plot = "ilqr.svg";
  return example::run(argc, argv, "Plans how a cart swings its pole up.",
                      {{"--steps", &steps, "The most iterations"},
                       {"--plot", example::Output{&plot, ".svg"}, "Where to draw the motion"}},
                      [&] { swing_up(steps, plot); });
}
