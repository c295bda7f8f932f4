// The tests that every op's record drives.

#include <algorithm>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <string>

#include <reel/cpu_device.hpp>
#include <reel/default_device.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/record.hpp"
#include "support/source_folder.hpp"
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

TEST_CASE("gradients are those that PyTorch gave", "[ops]") {
  for (const Record& record : all_records()) {
    INFO(record.name);
    for (const Case& tested : record.cases) {
      if (tested.is_stored) CHECK_FINE(trial_of(tested).stored_gradients());
    }
  }
}

/// Large cases are there for the kernels' blocks and threads, which a transform's rules know nothing of.
bool is_small(const Case& tested) {
  constexpr std::int64_t most_elements = 4000;
  return std::ranges::all_of(tested.inputs,
                             [](const Input& input) { return input.shape.product() <= most_elements; });
}

/// Runs `check` on each record's first `count` small cases, or else on its first case.
void for_small_cases(std::size_t count, const std::function<void(const Record&, const Trial&)>& check) {
  for (const Record& record : all_records()) {
    std::size_t done = 0;
    for (std::size_t i = 0; i < record.cases.size() && done < count; ++i) {
      if (!is_small(record.cases[i]) && std::ranges::any_of(record.cases, is_small)) continue;
      const Trial& trial = trial_of(record.cases[i]);
      INFO(record.name << ", case " << i << ": " << trial.describe());
      CHECK_NOTHROW(check(record, trial));
      done = is_small(record.cases[i]) ? done + 1 : count;
    }
  }
}

TEST_CASE("forward mode agrees with reverse mode", "[ops][long][transforms]") {
  for_small_cases(SIZE_MAX, [](const Record&, const Trial& trial) { CHECK_FINE(trial.forward_mode(cpu())); });
}

TEST_CASE("vmap agrees with a loop, and is one only for the ops that the manual lists",
          "[ops][long][transforms]") {
  std::map<std::string, Trial::Batching> worst;
  for_small_cases(SIZE_MAX, [&](const Record& record, const Trial& trial) {
    CHECK_FINE(trial.mapped(cpu(), worst[record.name]));
  });
  std::ifstream file(source_folder() / "docs/vmap.md");
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const auto row_has = [&](std::string_view heading, const std::string& name) {
    const std::size_t start = page.find(heading);
    return page.substr(start, page.find('\n', start) - start).find("`" + name + "`") != std::string::npos;
  };
  for (const auto& [name, batching] : worst) {
    INFO(name);
    CHECK(row_has("| The function is called", name) == (batching == Trial::Batching::by_function));
    CHECK(row_has("| One kernel runs", name) == (batching == Trial::Batching::by_kernel));
  }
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

TEST_CASE("forward mode and vmap work on Vulkan", "[vulkan][vulkan-ops][long][transforms]") {
  const Device& device = lasting_vulkan_devices()[0];
  device.set_strict(false);
  for_small_cases(1, [&](const Record&, const Trial& trial) {
    Trial::Batching batching{};
    CHECK_FINE(trial.forward_mode(device));
    CHECK_FINE(trial.mapped(device, batching));
  });
}

TEST_CASE("Vulkan refuses bad input", "[vulkan][vulkan-ops]") {
  const std::vector<Device>& devices = lasting_vulkan_devices();
  devices[0].set_strict(false);
  check_refusals(devices[0]);
}

}  // namespace
}  // namespace reel::test
