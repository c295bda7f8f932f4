// Lets each allocation of a training step fail in turn. This is a program of its own because it replaces the
// allocators.

#include <cmath>
#include <functional>
#include <iostream>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <reel/backend.hpp>
#include <reel/cpu_device.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/nn/batches.hpp>
#include <reel/nn/optimizers.hpp>
#include <reel/ops/random.hpp>

#include "failing_heap.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/skipping.hpp"
#include "trainee.hpp"

namespace reel::test {
namespace {

/// A device with memory of its own and no cache, so that each tensor is a point of failure.
class UncachedBackend final : public Backend {
 public:
  UncachedBackend()
      : Backend({.name = "uncached", .host_memory = false, .fallback = make_cpu_device({.threads = 1})}) {}

  void* allocate(std::size_t bytes) override {
    if (void* buffer = operator new(bytes, std::nothrow)) return buffer;
    throw OutOfMemory("uncached: the device is full");
  }
  void release(void* buffer, std::size_t /*bytes*/) noexcept override { operator delete(buffer); }
  void copy(const Tensor& from, const Tensor& to) override { info().fallback.backend().copy(from, to); }
};

struct Scenario {
  std::string name;
  std::function<Device()> device;
  nn::UpdateRule rule;
  nn::StepOptions options{};
  /// The calls of `minimize` before the one that fails.
  int warm_up = 0;
  /// Whether someone holds the old values, so that no update works in place.
  bool read = false;
  /// Of the images. From 16 on, the last weight is large enough to be updated in place.
  std::int64_t side = 16;
  /// A driver's own memory cannot be told from Reel's.
  bool counts_blocks = true;
};

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::logic_error(complaint);
}

NamedTensors copy_of(NamedTensors state) {
  for (auto& [name, value] : state) value = storage::transfer(value, cpu().backend());
  return state;
}

Trainee prepare(const Scenario& scenario, const Device& device) {
  // A cached block cannot fail, so the cache is emptied before the step and before each update.
  nn::UpdateRule rule = scenario.rule;
  rule.apply = [device, apply = rule.apply](const nn::Update& update) {
    device.trim_memory();
    apply(update);
  };
  seed(1);
  Trainee trainee(image_model(scenario.side, 4), random_normal({4, scenario.side, scenario.side, 3}), rule,
                  scenario.options);
  for (int i = 0; i < scenario.warm_up; ++i) trainee.step();
  device.trim_memory();
  return trainee;
}

/// Each parameter with what the optimizer remembers of it, and each buffer.
std::vector<NamedTensors> by_variable(const Trainee& trainee) {
  const NamedTensors state = copy_of(trainee.state());
  const std::vector<Variable>& trained = trainee.optimizer.variables();
  std::vector<NamedTensors> parts;
  for (const auto& [name, variable] : trainee.model.named_variables()) {
    std::size_t number = 0;
    while (number < trained.size() && trained[number].id() != variable.id()) ++number;
    const std::string prefix = "optimizer/" + std::to_string(number) + "/";
    NamedTensors& part = parts.emplace_back();
    for (const auto& [entry, value] : state) {
      if (entry == name || (entry.starts_with(prefix) && !entry.ends_with("gradient_sum")))
        part[entry] = value;
    }
  }
  return parts;
}

/// What a step does when nothing fails.
struct Expected {
  std::vector<NamedTensors> before;
  std::vector<NamedTensors> after;
  std::int64_t live_bytes = 0;
};

Expected undisturbed(const Scenario& scenario) {
  const Device device = scenario.device();
  const DeviceScope scope(device);
  Trainee trainee = prepare(scenario, device);
  Expected expected{by_variable(trainee), {}};
  const NamedTensors held = scenario.read ? trainee.state() : NamedTensors();
  const std::int64_t live_before = device.memory().live_bytes;
  trainee.step();
  // A value that is a view has a second header, which it may lose in its update. A gradient is larger.
  constexpr std::int64_t header_bytes = detail::round_up(sizeof(detail::Node), detail::platform::alignment);
  expected.live_bytes = std::max(live_before, device.memory().live_bytes) +
                        header_bytes * std::ssize(trainee.optimizer.variables());
  expected.after = by_variable(trainee);
  return expected;
}

enum class Outcome : std::uint8_t { not_reached, overcome, thrown };

Outcome attempt(const Scenario& scenario, const Expected& expected, std::int64_t point,
                std::int64_t refused) {
  const Device device = scenario.device();
  const DeviceScope scope(device);
  Trainee trainee = prepare(scenario, device);
  const NamedTensors held = scenario.read ? trainee.state() : NamedTensors();
  Outcome outcome = Outcome::thrown;
  try {
    const Shortage shortage(point, refused);
    trainee.step();
    outcome = shortage.struck() ? Outcome::overcome : Outcome::not_reached;
  } catch (const OutOfMemory&) {     // NOLINT(bugprone-empty-catch): these two are what is promised.
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
  require(device.memory().live_bytes <= expected.live_bytes, "the step's tensors are still held");

  const std::vector<NamedTensors> parts = by_variable(trainee);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string wrong = differences(parts[i], expected.after[i]);
    require(
        wrong.empty() || (outcome == Outcome::thrown && differences(parts[i], expected.before[i]).empty()),
        "neither as before the step nor as after it: " + wrong);
  }
  const std::int64_t steps = trainee.optimizer.steps();
  for (int i = 0; i < 2; ++i) require(std::isfinite(trainee.step()), "a later loss is not finite");
  require(trainee.optimizer.steps() > steps, "no later step was taken");
  return outcome;
}

void sweep(const Scenario& scenario) {
  const Expected expected = undisturbed(scenario);
  std::int64_t thrown = 0;
  std::int64_t point = 0;
  // A pool asks twice, and the message of its error needs memory too.
  for (Outcome outcome = Outcome::thrown; outcome != Outcome::not_reached; ++point) {
    for (const std::int64_t refused : {std::int64_t{1}, std::int64_t{2}, INT64_MAX}) {
      try {
        cpu().trim_memory();
        const std::int64_t blocks = blocks_in_use();
        outcome = attempt(scenario, expected, point, refused);
        cpu().trim_memory();
        const std::int64_t leaked = blocks_in_use() - blocks;
        require(leaked == 0 || !scenario.counts_blocks, std::to_string(leaked) + " blocks leaked");
      } catch (const std::exception& error) {
        throw std::logic_error(scenario.name + ", " + std::to_string(refused) + " failing from allocation " +
                               std::to_string(point) + ": " + error.what());
      }
      thrown += outcome == Outcome::thrown ? 1 : 0;
    }
  }
  std::cout << scenario.name << ": " << point - 1 << " points, " << thrown << " exceptions\n";
  require(thrown >= point, scenario.name + ": too few of the failures were felt");
}

void sweep_on_the_host() {
  const nn::UpdateRule adam = nn::update_rule(nn::AdamOptions{});
  const nn::UpdateRule momentum = nn::update_rule(nn::SgdOptions{.momentum = 0.9});
  const auto host = [] { return make_cpu_device({.threads = 1}); };
  const auto uncached = [] { return Device(std::make_shared<UncachedBackend>()); };
  for (const auto& [name, rule] : {std::pair(std::string("Adam"), adam), {"SGD with momentum", momentum}}) {
    sweep({name + ", first step", host, rule});
    sweep({name + ", warm step", host, rule, {}, 1});
    sweep({name + ", warm step beside a reader", host, rule, {}, 1, true});
  }
  sweep({"a batch that is accumulated", host, adam, {.accumulate = 2}, 2});
  sweep({"a step of clipped and accumulated batches", host, adam, {.accumulate = 2, .clip_norm = 0.1}, 3});
  sweep({.name = "tensors that are mapped", .device = host, .rule = momentum, .side = 64});
  sweep({"a device's own allocator, first step", uncached, adam, {}, 0, false, 4});
  sweep({"a device's own allocator, warm step", uncached, momentum, {}, 1, true, 4});
}

void check_terabytes() {
  const auto ask = [] { return storage::allocate(cpu().backend(), {{std::int64_t{1} << 42U}}); };
  const std::string problem = refusal_problem<OutOfMemory>("no memory for", ask);
  require(problem.empty(), "16 TiB: " + problem);
}

/// Memory runs out for good on the thread that loads batches ahead, and each failure reaches this one.
void check_prefetching() {
  const auto load = [](std::int64_t /*index*/) -> nn::Sample {
    thread_local const Shortage shortage(0, INT64_MAX);
    throw std::bad_alloc();
  };
  nn::Batches batches(nn::Dataset::from_samples(100, load), {.size = 1, .prefetch = 3});
  int failures = 0;
  for (auto batch = batches.begin(); batch != nn::Batches::end(); ++batch)
    failures += refusal_problem<std::bad_alloc>("", [&] { return *batch; }).empty() ? 1 : 0;
  require(failures == 100, "prefetching: " + std::to_string(failures) + " of 100 failures arrived");
}

/// The undisturbed step has compiled the shaders by then: a driver's compiler could not bear an exception.
void sweep_on_vulkan() {
  const std::vector<Device> devices = vulkan_test_devices();
  const Device& device = devices[0];
  sweep({"Vulkan", [&] { return device; }, nn::update_rule(nn::AdamOptions{}), {}, 1, false, 4, false});
  require(device.memory().live_bytes == 0, "Vulkan: device memory leaked");
}

}  // namespace
}  // namespace reel::test

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "vulkan") {
    if (reel::test::skips_vulkan()) return reel::test::skipped_status;
    reel::test::sweep_on_vulkan();
    return 0;
  }
  reel::test::sweep_on_the_host();
  reel::test::check_terabytes();
  reel::test::check_prefetching();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
