// A physics-informed network. It learns the motion u(t) of a damped spring from no data at all, only from
//
//     u'' + 2 d u' + k u = 0,   u(0) = 1,   u'(0) = 0.
//
// The loss holds second derivatives of the network, so each training step takes a third.

#include <cmath>
#include <filesystem>
#include <iostream>
#include <string>

#include <reel/io/progress_bar.hpp>
#include <reel/reel.hpp>

#include "plot.hpp"
#include "program.hpp"

namespace {

namespace nn = reel::nn;
using reel::Tensor;

constexpr double damping = 0.3;  // d
constexpr double stiffness = 4;  // k
constexpr double duration = 6;

Tensor exact_solution(const Tensor& t) {
  const double frequency = std::sqrt(stiffness - damping * damping);
  return exp(-damping * t) * (cos(frequency * t) + damping / frequency * sin(frequency * t));
}

void solve(int steps, const std::filesystem::path& plot) {
  const nn::Sequential network(nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                               nn::Linear(32, 1));
  // The factor and its slope are 0 at the start, so u meets both initial conditions whatever the network
  // does.
  const auto u = [&](const Tensor& t) { return 1 + square(tanh(t)) * network(t - duration / 2); };
  // grad differentiates the sum over the batch. Each u depends on its own t alone, so that is each one's
  // slope.
  const auto velocity = reel::grad(u);
  const auto acceleration = reel::grad(velocity);

  const Tensor t = expand_dims(reel::linspace(0, duration, 64), 1);
  nn::Adam adam(network.parameters(), {.learning_rate = nn::cosine_decay(1e-2, steps), .beta2 = 0.99});
  reel::io::ProgressBar bar("solving", steps, {.unit = "points"});
  for (int step = 0; step < steps; ++step) {
    bar.step(adam.minimize([&] {
      return mean(square(acceleration(t) + 2 * damping * velocity(t) + stiffness * u(t)));
    }),
             t.shape(0));
  }

  // Nearly all of these times lie between those that it was trained on.
  const Tensor times = expand_dims(reel::linspace(0, duration, 201), 1);
  const Tensor learnt = u(times);
  const Tensor exact = exact_solution(times);
  std::cout << "greatest error " << max(abs(learnt - exact)).item<double>() << '\n';
  const std::vector<double> x = times.to_vector<double>();
  example::plot(plot, "t", "u(t)",
                {{"exact", x, exact.to_vector<double>()}, {"network", x, learnt.to_vector<double>()}});
}

}  // namespace

int main(int argc, char** argv) {
  int steps = 10000;
  std::filesystem::path plot = "pinn.svg";
  return example::run(
      argc, argv, "Solves the equation of a damped spring with a network.",
      {{"--steps", &steps, "Training steps"},
       {"--plot", example::Output{&plot, ".svg"}, "Where to draw the learnt and the exact solution"}},
      [&] { solve(steps, plot); });
}
