// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

// An actor and a critic learn to balance a pole on a cart.

#include <array>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <vector>

#include <reel/reel.hpp>

namespace {

namespace nn = reel::nn;
using reel::Tensor;

constexpr int carts = 16;
constexpr int time_limit = 200;
constexpr int updates = 80;
constexpr float discount = 0.98F;

/// The place and speed of the cart, and the angle and spin of the pole.
using State = std::array<float, 4>;

/// 20 ms of a push of 10 N, on a cart of 1 kg under a pole of 0.1 kg and 1 m.
State push(const State& state, bool right) {
  const auto [place, speed, angle, spin] = state;
  const float drive = ((right ? 10.F : -10.F) + 0.05F * spin * spin * std::sin(angle)) / 1.1F;
  const float turn = (9.8F * std::sin(angle) - std::cos(angle) * drive) /
                     (0.5F * (4.F / 3 - 0.1F * std::cos(angle) * std::cos(angle) / 1.1F));
  const float acceleration = drive - 0.05F * turn * std::cos(angle) / 1.1F;
  return {place + 0.02F * speed, speed + 0.02F * acceleration, angle + 0.02F * spin, spin + 0.02F * turn};
}

bool has_fallen(const State& state) { return std::abs(state[0]) > 2.4F || std::abs(state[2]) > 0.21F; }

struct Agent : nn::Module<Agent> {
  nn::Sequential actor{nn::Linear(4, 32), nn::Tanh(), nn::Linear(32, 2)};
  nn::Sequential critic{nn::Linear(4, 32), nn::Tanh(), nn::Linear(32, 1)};

  struct Opinion {
    Tensor logits;
    Tensor value;
  };
  Opinion forward(const Tensor& states) const { return {actor(states), squeeze(critic(states), 1)}; }
  void members(nn::Visitor& visit) override {
    visit("actor", actor);
    visit("critic", critic);
  }
};

/// Every step of some episodes.
struct Experience {
  std::vector<float> states;
  std::vector<int> actions;
  /// The discounted time until the pole fell, as a share of for ever.
  std::vector<float> returns;

  double mean_length() const { return static_cast<double>(actions.size()) / carts; }
};

Experience play(const Agent& agent) {
  Experience experience;
  for (int cart = 0; cart < carts; ++cart) {
    State state{};
    reel::random_uniform({4}, -0.05, 0.05).copy_to(state);
    int length = 0;
    for (; length < time_limit && !has_fallen(state); ++length) {
      const int action = multinomial(agent.actor(reel::borrow(state, {4})), 1).item<int>();
      experience.states.insert(experience.states.end(), state.begin(), state.end());
      experience.actions.push_back(action);
      state = push(state, action == 1);
    }
    for (int left = length; left > 0; --left)
      experience.returns.push_back(has_fallen(state) ? 1 - std::pow(discount, static_cast<float>(left)) : 1);
  }
  return experience;
}

Tensor loss(const Agent& agent, const Experience& experience) {
  const auto [logits, value] = agent(reel::from_values(experience.states, {experience.actions.size(), 4}));
  const Tensor advantage = reel::tensor(experience.returns) - value;
  const Tensor surprise =
      nn::cross_entropy(logits, reel::tensor(experience.actions), {.reduction = nn::Reduction::none});
  return mean(surprise * stop_gradient(advantage)) + mean(square(advantage));
}

}  // namespace

int main() {
  const reel::DeviceScope scope(reel::make_cpu_device({.threads = 1}));
  reel::seed(1);
  const Agent agent;
  const double before = play(agent).mean_length();
  nn::Adam adam(agent.parameters(), {.learning_rate = nn::cosine_decay(0.02, updates)}, {.clip_norm = 1});
  for (int update = 0; update < updates; ++update) {
    const Experience experience = play(agent);
    adam.minimize([&] { return loss(agent, experience); });
  }
  const double after = play(agent).mean_length();
  std::cout << "the pole stood for " << before << " steps, and now for " << after << " of " << time_limit
            << '\n';
  return before < 50 && after > 150 ? 0 : 1;
}
