// An exception from the user's code passes through Reel unchanged, and leaves nothing behind.

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <string_view>

#include <reel/backend.hpp>
#include <reel/cpu_device.hpp>
#include <reel/custom_gradient.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/tape.hpp>
#include <reel/grad.hpp>
#include <reel/grad_config.hpp>
#include <reel/nn.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "trainee.hpp"

namespace reel::test {
namespace {

/// Throws at its n-th use.
class Tripwire {
 public:
  void arm(int uses) { left_ = uses; }
  Tensor operator()(const Tensor& x) {
    if (--left_ == 0) throw std::domain_error("the user's own");
    return x;
  }

 private:
  int left_ = 0;
};

/// A copy, each part of which may throw.
struct Tripping {
  static constexpr std::string_view name = "test_tripping";
  Tripwire* wire;
  TensorSpec infer(Inputs inputs) const { return {(*wire)(inputs[0]).shape(), DType::float32}; }
};

Device device_with_tripping() {
  [[maybe_unused]] static const bool registered = [] {
    register_gradient<Tripping>(
        {{save::input(0), [](auto& g) { return run(g.kernel(), (*g.kernel().wire)(g.dy())); }}});
    return true;
  }();
  const Device device = make_cpu_device({.threads = 1});
  device.backend().kernels().add<Tripping>([](const Tripping& kernel, const KernelCall& call) {
    std::copy_n(call.input<float>(0), (*kernel.wire)(call.inputs[0]).size(), call.output<float>());
  });
  return device;
}

using Layer = std::function<Tensor(const Tensor&)>;

/// Lets each of the `uses` that `layer` makes of `wire` in a training step throw in turn.
void check_unwinding(Tripwire& wire, int uses, const Layer& layer) {
  const Device device = device_with_tripping();
  const DeviceScope scope(device);
  const auto warm_trainee = [&] {
    seed(1);
    Trainee trainee(nn::Sequential(nn::Linear(3, 8), nn::Tanh(), layer, nn::Linear(8, 4)),
                    random_normal({5, 3}), nn::update_rule(nn::AdamOptions{}));
    trainee.step();
    return trainee;
  };
  Trainee undisturbed = warm_trainee();
  undisturbed.step();

  for (int use = 1; use <= uses; ++use) {
    CAPTURE(use);
    Trainee trainee = warm_trainee();
    const std::int64_t live = device.memory().live_bytes;
    wire.arm(use);
    CHECK_REFUSED(std::domain_error, "the user's own", trainee.step());
    CHECK(device.memory().live_bytes == live);
    CHECK(detail::Tape::innermost() == nullptr);
    CHECK(detail::Observer::innermost() == nullptr);
    CHECK(detail::BackwardScope::current().empty());
    CHECK(default_device() == device);
    trainee.step();
    CHECK_FINE(differences(trainee.state(), undisturbed.state()));
  }
  wire.arm(uses + 1);
  CHECK_NOTHROW(undisturbed.step());
}

TEST_CASE("an exception in a training step unwinds the tape, and changes nothing", "[unwinding]") {
  Tripwire wire;
  const Layer tripping = [&](const Tensor& x) { return sin(wire(sin(x))); };
  SECTION("from a function") { check_unwinding(wire, 1, tripping); }
  SECTION("from a function under other scopes") {
    check_unwinding(wire, 1, [&](const Tensor& x) {
      const DeviceScope elsewhere(cpu());
      const NoGrad no_grad;
      return tripping(x);
    });
  }
  SECTION("from a function under an inner tape") { check_unwinding(wire, 1, grad(tripping)); }
  SECTION("from a checkpoint, and from its second call") { check_unwinding(wire, 2, checkpoint(tripping)); }
  SECTION("from a custom gradient, forward and backward") {
    const auto backward = [&](const Tensor& dy, const Tensor&, const Tensor& x) { return wire(dy * cos(x)); };
    check_unwinding(wire, 2, custom_gradient(tripping, backward));
  }
  SECTION("from a kernel's inference, implementation and grad config") {
    check_unwinding(wire, 5, [&](const Tensor& x) { return run(Tripping{&wire}, x); });
  }
}

TEST_CASE("tapes that outlive an exception go on recording", "[unwinding]") {
  const DeviceScope scope(device_with_tripping());
  Tripwire wire;
  const Tensor x = tensor({1.F, 2.F});
  GradientTape outer;
  GradientTape inner({.persistent = true});
  outer.watch(x);
  inner.watch(x);
  wire.arm(2);
  CHECK_THROWS_AS(run(Tripping{&wire}, x), std::domain_error);
  const Tensor y = square(x) * run(Tripping{&wire}, x);
  wire.arm(3);
  CHECK_THROWS_AS(inner.gradient(y, x), std::domain_error);
  const Tensor slope = inner.gradient(y, x);
  CHECK_FINE(difference(slope, {2}, {3, 12}));
  CHECK_FINE(difference(outer.gradient(slope, x), {2}, {6, 12}));
}

/// Works in place, and no tape can keep a copy of it.
struct Unrecordable {
  static constexpr std::string_view name = "test_unrecordable";
  static constexpr bool in_place = true;
  Unrecordable() = default;
  Unrecordable(const Unrecordable& /*other*/) { throw std::domain_error("the user's own"); }
  static TensorSpec infer(Inputs inputs) { return {inputs[0].shape(), DType::float32}; }
};

TEST_CASE("an input that was overwritten is gone, also if recording the call fails", "[unwinding]") {
  const Device device = make_cpu_device({.threads = 1});
  device.backend().kernels().add<Unrecordable>(
      [](const Unrecordable&, const KernelCall& call) { call.output<float>()[0] = 7; });
  Tensor x = ones({4096}, {.device = device});
  GradientTape tape;
  tape.watch(x);
  CHECK_THROWS_AS(run(Unrecordable{}, std::move(x)), std::domain_error);
  CHECK(!x.defined());  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("an exception from an update rule costs its step, and no later one", "[unwinding]") {
  const Device device = make_cpu_device({.threads = 1});
  const DeviceScope scope(device);
  Tripwire wire;
  const auto momentum = [&](const nn::Update& update) {
    Tensor& velocity = update.state[0];
    velocity = wire(std::move(velocity) * 0.5) + update.gradient;
    update.value = update.value - velocity;
  };
  const Variable first(zeros({}));
  const Variable second(zeros({}));
  nn::Optimizer optimizer({first, second}, {.state = {{"velocity"}}, .apply = momentum}, {.accumulate = 2});
  const auto batch = [&] { optimizer.minimize([&] { return first.value() + second.value(); }); };
  for (int i = 0; i < 3; ++i) batch();

  wire.arm(2);
  CHECK_THROWS_AS(batch(), std::domain_error);
  CHECK(optimizer.accumulated() == 0);
  CHECK(first.value().item<float>() == -2.5F);
  CHECK(second.value().item<float>() == -1);

  // The rule gave the second variable's velocity away, so that begins again.
  optimizer.load_state(optimizer.state());
  batch();
  batch();
  CHECK(first.value().item<float>() == -4.25F);
  CHECK(second.value().item<float>() == -2);
}

}  // namespace
}  // namespace reel::test
