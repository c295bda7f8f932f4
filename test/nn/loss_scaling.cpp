#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

constexpr nn::LossScaling quick{.initial = 8, .growth_interval = 2};

/// A step on `factor w^2`.
void step(nn::Optimizer& optimizer, double factor = 1) {
  optimizer.minimize([&] { return sum(square(optimizer.variables()[0])) * factor; });
}

void check_scaling() {
  const Device device = default_device();
  const Variable w(tensor({1.F, -2.F}));
  const Variable plain_w(w.value());
  nn::Adam scaled({w}, {.learning_rate = 0.1}, {.accumulate = 2, .clip_norm = 3, .loss_scaling = quick});
  nn::Adam plain({plain_w}, {.learning_rate = 0.1}, {.accumulate = 2, .clip_norm = 3});
  CHECK_FALSE(plain.loss_scale().defined());
  const std::int64_t waits = device.stats().waits;
  for (int i = 0; i < 6; ++i) step(scaled);
  CHECK(device.stats().waits == waits);
  for (int i = 0; i < 6; ++i) step(plain);
  CHECK_FINE(difference(w, plain_w, exact));
  CHECK(scaled.loss_scale().item<float>() == 16);

  // The loss is finite, and only its scaled gradient is not.
  const NamedTensors before = scaled.state();
  step(scaled, 3e37);
  step(scaled);
  CHECK_FINE(difference(w, plain_w, exact));
  CHECK_FINE(difference(scaled.state().at("0/exp_avg"), before.at("0/exp_avg"), exact));
  CHECK(scaled.loss_scale().item<float>() == 8);
  for (int i = 0; i < 2; ++i) step(scaled);
  CHECK(scaled.loss_scale().item<float>() == 8);
  CHECK(all(abs(w) < abs(plain_w)).item<bool>());
}

TEST_CASE("loss scaling changes no finite step, skips the others, and adapts", "[optimizers]") {
  check_scaling();
}

TEST_CASE("loss scaling does not wait for a Vulkan device", "[optimizers][vulkan]") {
  const DeviceScope scope(vulkan_test_devices().front());
  check_scaling();
}

TEST_CASE("an optimizer's state has its loss scale", "[optimizers]") {
  const Variable w(tensor(1.F));
  nn::Sgd first({w}, {}, {.loss_scaling = quick});
  for (int i = 0; i < 3; ++i) step(first);
  nn::Sgd resumed({w}, {}, {.loss_scaling = quick});
  resumed.load_state(first.state());
  CHECK(resumed.loss_scale().item<float>() == 16);
  step(resumed);
  CHECK(resumed.loss_scale().item<float>() == 32);

  nn::Sgd plain({w});
  CHECK_REFUSED(InvalidArgument, "loss_scale", plain.load_state(first.state()));
  resumed.load_state(plain.state());
  CHECK(resumed.loss_scale().item<float>() == 8);
  CHECK_REFUSED(InvalidArgument, "backoff is 1",
                nn::Sgd({w}, {}, {.loss_scaling = nn::LossScaling{.backoff = 1}}));
}

}  // namespace
}  // namespace reel::test
