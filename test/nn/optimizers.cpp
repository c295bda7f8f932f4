#include <array>
#include <cmath>
#include <limits>
#include <string>

#include <reel/io/tensor_file.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/source_folder.hpp"

namespace reel::test {
namespace {

/// See optimizer_numbers.py.
class Comparison {
 public:
  explicit Comparison(DType dtype) : dtype_(dtype) {}

  std::vector<Variable> fresh_variables() const {
    const std::vector<Tensor> parts = split(cast(file_.at("start"), dtype_), {20, 3});
    return {Variable(parts[0]), Variable(parts[1])};
  }

  void follow(const std::string& name, nn::Optimizer& optimizer) const {
    INFO(name);
    const auto weights = [&] { return concat({optimizer.variables()[0], optimizer.variables()[1]}); };
    for (const Tensor& target : unstack(file_.at("targets"))) {
      optimizer.minimize([&] {
        const Tensor w = weights();
        return sum(square(w - target) + sin(w));
      });
    }
    CHECK_FINE(difference(weights(), file_.at(name), {2e-6, 1e-6}));
  }

  template <class Options>
  void check(const std::string& name, const Options& options, const nn::StepOptions& step = {}) const {
    nn::OptimizerOf<Options> optimizer(fresh_variables(), options, step);
    follow(name, optimizer);
  }

 private:
  NamedTensors file_ = io::load(source_folder() / "test/nn/optimizer_numbers.safetensors");
  DType dtype_;
};

void compare_all(const Device& device, DType dtype = DType::float32) {
  INFO(device.description());
  const DeviceScope scope(device);
  const Comparison torch(dtype);
  torch.check("sgd", nn::SgdOptions{});
  torch.check("momentum", nn::SgdOptions{0.05, 0.9, 0.2, 0.1});
  torch.check("nesterov", nn::SgdOptions{.learning_rate = 0.05, .momentum = 0.8, .nesterov = true});
  torch.check("adagrad", nn::AdagradOptions{});
  torch.check("adagrad_tuned", nn::AdagradOptions{0.05, 0.1, 2, 0.01, 0.1});
  torch.check("adadelta", nn::AdadeltaOptions{});
  torch.check("adadelta_tuned", nn::AdadeltaOptions{0.05, 0.5, 0.01, 0.1});
  torch.check("rmsprop", nn::RmsPropOptions{});
  torch.check("rmsprop_momentum", nn::RmsPropOptions{0.05, 0.9, 0.01, 0.1, 0.5});
  torch.check("rmsprop_centered", nn::RmsPropOptions{.centered = true});
  torch.check("rmsprop_both", nn::RmsPropOptions{0.05, 0.9, 0.01, 0.1, 0.5, true});
  torch.check("adam", nn::AdamOptions{});
  torch.check("adam_tuned", nn::AdamOptions{0.05, 0.8, 0.7, 0.01, 0.1});
  torch.check("amsgrad", nn::AdamOptions{0.05, 0.8, 0.7, 0.01, 0.1, true});
  torch.check("adamw", nn::AdamWOptions{});
  torch.check("adamw_tuned", nn::AdamWOptions{0.05, 0.8, 0.7, 0.01, 0.1, true});
  torch.check("adamax", nn::AdamaxOptions{});
  torch.check("adamax_tuned", nn::AdamaxOptions{0.05, 0.8, 0.7, 0.01, 0.1});

  torch.check("step_decay", nn::SgdOptions{nn::step_decay(0.05, 6, 0.5)});
  torch.check("warm_cosine", nn::SgdOptions{nn::warm_up(5, nn::cosine_decay(0.05, 15))});
  torch.check("clip_value", nn::SgdOptions{0.05}, {.clip_value = 1.5});
  torch.check("clip_norm", nn::SgdOptions{0.05}, {.clip_norm = 11});
  torch.check("accumulate", nn::AdamOptions{0.05, 0.8, 0.7, 0.01, 0.1}, {.accumulate = 4});
  const std::vector<Variable> variables = torch.fresh_variables();
  nn::AdamW grouped({variables[0]}, {.learning_rate = 0.02});
  grouped.add_group({variables[1]}, {.learning_rate = 0.1, .beta1 = 0.5, .beta2 = 0.9, .weight_decay = 0});
  torch.follow("groups", grouped);
}

TEST_CASE("optimizers give PyTorch's numbers", "[nn][optimizers]") {
  for (const Device& device : cpu_devices()) compare_all(device);
  compare_all(cpu(), DType::float64);
}

TEST_CASE("optimizers give PyTorch's numbers on Vulkan", "[vulkan][optimizers]") {
  const std::vector<Device> devices = vulkan_test_devices();
  // The variable of 20 weights takes the packed shader, and that of 3 the plain one.
  devices[0].set_strict(true);
  compare_all(devices[0]);
}

void check_moving_adam(const Device& device) {
  constexpr int size = 2000;
  const Variable weight(full({size}, 1.5));
  const Variable unused(ones({1}));
  nn::Adam adam({weight, unused, weight}, {.learning_rate = nn::cosine_decay(0.1, 20), .weight_decay = 0.01});
  double w = 1.5;
  double m = 0;
  double v = 0;
  for (int step = 1; step <= 20; ++step) {
    if (step == 5) weight.move_to(device);
    adam.minimize([&] { return sum(sin(weight)); });
    const double g = std::cos(w) + 0.01 * w;
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    const double rate = 0.05 * (1 + std::cos((step - 1) * std::acos(-1.0) / 20));
    w -= rate * (m / (1 - std::pow(0.9, step))) / (std::sqrt(v / (1 - std::pow(0.999, step))) + 1e-8);
  }
  CHECK_FINE(difference(weight, {size}, std::vector(size, w)));
  CHECK(weight.device() == device);
  CHECK(unused.value().item<float>() == 1);
  CHECK(adam.steps() == 20);
}

TEST_CASE("an optimizer's state follows the variable", "[nn][optimizers]") {
  for (const Device& device : cpu_devices()) check_moving_adam(device);
}

TEST_CASE("a step on Vulkan is one dispatch a variable, and clipping does not wait", "[vulkan][optimizers]") {
  for (const Device& device : vulkan_test_devices()) {
    device.set_strict(true);
    check_moving_adam(device);
    const DeviceScope scope(device);
    const std::vector variables{Variable(ones({8})), Variable(ones({3}))};
    const std::array gradients{ones({8}), ones({3})};
    nn::Adam adam(variables);
    nn::Sgd clipped(variables, {}, {.clip_value = 0.5, .clip_norm = 1});
    adam.apply(gradients);
    device.synchronize();
    const DeviceStats before = device.stats();
    adam.apply(gradients);
    CHECK(device.stats().dispatches == before.dispatches + 2);
    clipped.apply(gradients);
    CHECK(device.stats().waits == before.waits);
    CHECK(clipped.gradient_norm().item<double>() == Approx(std::sqrt(11 * 0.25)));
  }
}

TEST_CASE("an optimizer touches only its own trainable variables, in place", "[nn][optimizers]") {
  const Variable frozen(ones({2000}), {.trainable = false});
  const Variable mine(ones({2000}));
  const Variable foreign(ones({2000}));
  nn::Adam adam({frozen, mine});
  const auto loss = [&] { return sum(frozen * mine * foreign); };
  const auto* buffer = mine.value().data<float>();
  adam.minimize(loss);
  CHECK(mine.value().data<float>() == buffer);
  CHECK(max(mine).item<double>() == Approx(0.999));
  CHECK(min(frozen * foreign).item<float>() == 1);

  adam.minimize(loss);
  const std::int64_t allocations = cpu().stats().allocations;
  adam.minimize(loss);
  CHECK(cpu().stats().allocations == allocations);

  CHECK_REFUSED(GradientError, "depends on none", adam.minimize([&] { return sum(foreign); }));
  CHECK_REFUSED(InvalidArgument, "gradient 1 is float32 [3] on cpu, but its variable is float32 [2000]",
                adam.apply(std::array{Tensor(), ones({3})}));
  CHECK(adam.steps() == 3);

  const Tensor before = mine;
  nn::Adam mixed({mine, Variable(ones({1}, {DType::float16}))});
  CHECK_REFUSED(InvalidArgument, "variable 1 is float16",
                mixed.apply(std::array{ones({2000}), ones({1}, {DType::float16})}));
  CHECK_FINE(difference(mine, before, exact));
}

TEST_CASE("the order of variables, and freezing one midway, change nothing else", "[nn][optimizers]") {
  const auto train = [](bool reversed, int pause) {
    const Variable a(linspace(0, 1, 5));
    const Variable b(linspace(1, 2, 5));
    nn::Adam adam(reversed ? std::vector{b, a} : std::vector{a, b}, {.learning_rate = 0.1});
    for (int step = 0; step < 8 + pause; ++step) {
      a.set_trainable(step < 3 || step >= 3 + pause);
      b.set_trainable(step < 8);
      adam.minimize([&] { return sum(sin(a) + cos(b)); });
    }
    return concat({a, b});
  };
  CHECK_FINE(difference(train(true, 0), train(false, 0), exact));
  CHECK_FINE(difference(train(false, 2), train(false, 0), exact));
}

TEST_CASE("accumulated batches count by their weights", "[nn][optimizers]") {
  const Variable w(zeros({}));
  const Variable rare(zeros({}));
  nn::Sgd sgd({w, rare}, {.learning_rate = 1}, {.accumulate = 3});
  sgd.minimize([&] { return w * 2 + rare * 4; }, 3);
  sgd.minimize([&] { return w * std::numeric_limits<double>::infinity(); }, 0);
  CHECK(sgd.accumulated() == 2);
  CHECK(w.value().item<float>() == 0);

  nn::Sgd resumed({w, rare}, {.learning_rate = 1}, {.accumulate = 3});
  resumed.load_state(sgd.state());
  resumed.minimize([&] { return w * 10; }, 1);
  CHECK_FINE(difference(stack({w, rare}), {2}, {-4, -3}));
  resumed.apply(std::array{ones({}), Tensor()}, 7);
  resumed.flush();
  resumed.flush();
  CHECK_FINE(difference(stack({w, rare}), {2}, {-5, -3}));
  CHECK(resumed.steps() == 2);
}

TEST_CASE("an optimizer can follow a rule of the user's", "[nn][optimizers]") {
  const Variable w(tensor({1.F, -1.F}));
  const auto apply = [](const nn::Update& update) {
    update.state[0] += update.count;
    update.value -= update.learning_rate * sign(update.gradient) * update.state[0];
  };
  nn::Optimizer optimizer({w}, {0.01, {{"boost", 10}}, apply});
  for (int step = 0; step < 2; ++step) optimizer.minimize([&] { return sum(square(w)); });
  CHECK_FINE(difference(w, {2}, {0.76, -0.76}));
  CHECK_FINE(difference(optimizer.state().at("0/boost"), {2}, {13, 13}));
}

TEST_CASE("a group can be of another kind, and a rate that was set is state", "[nn][optimizers]") {
  const Variable a(zeros({}));
  const Variable b(zeros({}));
  nn::Adam adam({a}, {.learning_rate = 0.25});
  const std::size_t group = adam.add_group({b}, nn::update_rule(nn::SgdOptions{.learning_rate = 1}));
  const NamedTensors start = adam.state();
  adam.set_learning_rate(0.5, group);
  adam.minimize([&] { return 8 * (a.value() + b); });
  CHECK_FINE(difference(a, tensor(-0.25F)));
  CHECK_FINE(difference(b, tensor(-4.F)));

  const NamedTensors later = adam.state();
  adam.load_state(start);
  CHECK(adam.learning_rate(group) == 1);
  adam.load_state(later);
  CHECK(adam.learning_rate(group) == 0.5);
  adam.set_learning_rate(nn::step_decay(8, 1, 0.5), group);
  CHECK(adam.learning_rate(group) == 4);
  CHECK_REFUSED(InvalidArgument, "is -1", adam.set_learning_rate(-1));
}

TEST_CASE("slots that would share an entry of the state are refused", "[nn][optimizers]") {
  const auto make = [](const std::vector<nn::Slot>& slots) {
    return nn::Optimizer({Variable(zeros({}))}, {.state = slots, .apply = [](const nn::Update&) {}});
  };
  CHECK_REFUSED(InvalidArgument, "cannot be called 'mean'", make({{"mean"}, {"mean"}}));
  CHECK_REFUSED(InvalidArgument, "cannot be called 'updates'", make({{"updates"}}));
  CHECK_REFUSED(InvalidArgument, "cannot be called ''", make({{.initial = 1}}));
}

TEST_CASE("optimizers refuse bad settings and states", "[nn][optimizers]") {
  const Variable w(ones({2}));
  CHECK_REFUSED(InvalidArgument, "learning rate of step 0 is -1", nn::Adam({w}, {.learning_rate = -1}));
  CHECK_REFUSED(InvalidArgument, "AdamW: beta2 is 1", nn::AdamW({w}, {.beta2 = 1}));
  CHECK_REFUSED(InvalidArgument, "nesterov needs momentum", nn::Sgd({w}, {.nesterov = true}));
  CHECK_REFUSED(InvalidArgument, "clip_norm is 0", nn::Sgd({w}, {}, {.clip_norm = 0}));
  CHECK_REFUSED(InvalidArgument, "accumulate is 0", nn::Sgd({w}, {}, {.accumulate = 0}));
  nn::Adam adam({w});
  CHECK_REFUSED(InvalidArgument, "is in group 0 already", adam.add_group({w}, {}));
  CHECK_REFUSED(InvalidArgument, "there is no group 1", adam.learning_rate(1));
  CHECK_REFUSED(InvalidArgument, "the weight is -1", adam.apply(std::array{ones({2})}, -1));

  adam.apply(std::array{ones({2})});
  nn::RmsProp other({w});
  CHECK_REFUSED(InvalidArgument, "missing: 0/square_avg", other.load_state(adam.state()));
  CHECK_REFUSED(InvalidArgument, "unexpected: 0/exp_avg", nn::Sgd({w}).load_state(adam.state()));
  CHECK(other.steps() == 0);
}

TEST_CASE("a backward pass tells of each gradient as soon as it is complete", "[grads][optimizers]") {
  const Variable early(ones({}));
  const Variable twice(ones({}));
  const Variable late(ones({}));
  const Variable unused(ones({}));
  std::string events;
  const auto marked = custom_gradient([](const Tensor& x) { return x * 1; },
                                      [&](const Tensor& dy, const Tensor&, const Tensor&) {
                                        events += "| ";
                                        return dy;
                                      });
  GradientTape tape;
  Tensor y = early * 2;
  y = marked(y + twice);
  y = y + twice * 3;
  y = y + late * 5;
  const std::array<Source, 5> sources{early, twice, late, unused, late};
  std::array<Tensor, 5> gradients;
  const Tensor dy;
  tape.backward({&y, 1}, {&dy, 1}, sources, gradients, Unconnected::zeros,
                [&](std::size_t i, const Tensor& g) {
                  events += std::to_string(i) + "=" + std::to_string(g.item<int>()) + " ";
                });
  CHECK(events == "3=0 2=5 4=5 | 1=4 0=2 ");
  CHECK(gradients[1].item<int>() == 4);
}

}  // namespace
}  // namespace reel::test
