// The tests that every op's record drives.

#include <functional>
#include <map>
#include <string>

#include <reel/cpu_device.hpp>
#include <reel/default_device.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/record.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

/// The references are plain loops, and slow, so all the tests of a case share one trial.
const Trial& trial_of(const Case& tested) {
  static std::map<const Case*, Trial> trials;
  return trials.try_emplace(&tested, tested).first->second;
}

/// Runs `check` on every case, in a section for each record.
void for_each_case(const std::function<void(const Case&, const Trial&)>& check) {
  for (const Record& record : all_records()) {
    DYNAMIC_SECTION(record.name) {
      CHECK(!record.cases.empty());
      for (std::size_t i = 0; i < record.cases.size(); ++i) {
        const Trial& trial = trial_of(record.cases[i]);
        INFO("case " << i << ": " << trial.describe());
        CHECK_NOTHROW(check(record.cases[i], trial));
      }
    }
  }
}

void check_refusals(const Device& device) {
  const DeviceScope scope(device);
  for (const Record& record : all_records()) {
    DYNAMIC_SECTION(record.name) {
      for (const Refusal& refusal : record.refusals)
        CHECK_REFUSED(InvalidArgument, refusal.fragment, values_of(refusal.call()));
    }
  }
}

/// Catch2 runs a test case once for each of its sections, and opening a device each time would compile every
/// shader anew. These are never closed: the driver may be gone by the time that statics are destroyed.
const std::vector<Device>& lasting_vulkan_devices() {
  static const auto* const devices = new std::vector<Device>(vulkan_test_devices());
  return *devices;
}

TEST_CASE("values and float32 gradients are right under each instruction set", "[ops]") {
  const std::vector<Device> devices = cpu_devices();
  for_each_case([&](const Case&, const Trial& trial) {
    for (const Device& device : devices) {
      INFO(device.description());
      CHECK_FINE(trial.values(device));
    }
    CHECK_FINE(trial.gradients(devices));
  });
}

TEST_CASE("views serve as inputs", "[ops]") {
  for_each_case([](const Case&, const Trial& trial) { CHECK_FINE(trial.views(cpu())); });
}

TEST_CASE("gradients of each order match finite differences", "[ops][long]") {
  for_each_case([](const Case&, const Trial& trial) { CHECK_FINE(trial.finite_differences()); });
}

TEST_CASE("the number of threads changes no bit", "[ops][threads]") {
  const Device one = make_cpu_device({.threads = 1});
  const Device several = fine_grained_cpu(7);
  for_each_case([&](const Case&, const Trial& trial) { CHECK_FINE(trial.same_bits(one, several)); });
}

TEST_CASE("bad input is refused", "[ops]") { check_refusals(cpu()); }

TEST_CASE("Vulkan agrees with the references and the CPU", "[vulkan][vulkan-ops]") {
  const std::vector<Device>& devices = lasting_vulkan_devices();
  for_each_case([&](const Case& tested, const Trial& trial) {
    for (const Device& device : devices) device.set_strict(!tested.options.may_fall_back);
    CHECK_FINE(trial.values(devices[0]));
    CHECK_FINE(trial.views(devices[0]));
    CHECK_FINE(trial.gradients({devices[0]}));
    CHECK_FINE(trial.same_bits(devices[0], devices[1]));
  });
}

TEST_CASE("Vulkan refuses bad input", "[vulkan][vulkan-ops]") {
  const std::vector<Device>& devices = lasting_vulkan_devices();
  devices[0].set_strict(false);
  check_refusals(devices[0]);
}

}  // namespace
}  // namespace reel::test
