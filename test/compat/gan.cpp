// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// A Wasserstein GAN with a gradient penalty learns to draw points on a ring.

#include <functional>
#include <iostream>
#include <numbers>

#include <reel/reel.hpp>

namespace {

namespace nn = reel::nn;
using reel::Tensor;

constexpr int batch = 128;
constexpr int steps = 1000;
constexpr int critic_turns = 5;

Tensor centre() { return reel::tensor({2.F, -1.F}); }

/// Points at a distance of 1 from the centre. No linear map of normal noise comes near that.
Tensor ring(int count) {
  const Tensor angle = reel::random_uniform({count}, 0, 2 * std::numbers::pi);
  return centre() + reel::stack({cos(angle), sin(angle)}, 1);
}

nn::Sequential perceptron(int inputs, int outputs) {
  return nn::Sequential(nn::Linear(inputs, 64), nn::LeakyRelu(), nn::Linear(64, 64), nn::LeakyRelu(),
                        nn::Linear(64, outputs));
}

Tensor forge(const nn::Sequential& generator, int count) {
  return generator(reel::random_normal({count, 2}));
}

void train(const nn::Sequential& generator) {
  const nn::Sequential critic = perceptron(2, 1);
  const auto slope = reel::grad(std::cref(critic));
  nn::Adam generator_adam(generator.parameters(),
                          {.learning_rate = nn::cosine_decay(1e-3, steps), .beta1 = 0.5, .beta2 = 0.9});
  nn::Adam critic_adam(critic.parameters(), {.learning_rate = 2e-3, .beta1 = 0.5, .beta2 = 0.9});

  for (int step = 0; step < steps; ++step) {
    for (int turn = 0; turn < critic_turns; ++turn) {
      const Tensor real = ring(batch);
      const Tensor fake = forge(generator, batch);
      const Tensor between = real + reel::random_uniform({batch, 1}) * (fake - real);
      critic_adam.minimize([&] {
        const Tensor penalty = mean(square(norm(slope(between), 1) - 1));
        return mean(critic(fake)) - mean(critic(real)) + 0.1 * penalty;
      });
    }
    generator_adam.minimize([&] { return -mean(critic(forge(generator, batch))); });
  }
}

}  // namespace

int main() {
  const reel::DeviceScope scope(reel::make_cpu_device({.threads = 1}));
  reel::seed(1);
  const nn::Sequential generator = perceptron(2, 2);
  train(generator);

  const Tensor points = forge(generator, 8000) - centre();
  const auto error = mean(abs(norm(points, 1) - 1)).item<double>();
  const auto xy = unstack(points, 1);
  const Tensor sector = cast(floor(atan2(xy[1], xy[0]) * (4 / std::numbers::pi)), reel::DType::int32) % 8;
  const auto rarest = min(bincount(sector, 8)).item<double>() / 8000;
  std::cout << "mean distance from the ring: " << error << "; share of its rarest eighth: " << rarest << '\n';
  // The normal distribution that comes nearest is at a distance of 0.39.
  return error < 0.2 && rarest > 0.06 ? 0 : 1;
}
