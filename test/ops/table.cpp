#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>

#include <reel/backend.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/platform.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/record.hpp"
#include "support/source_folder.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

/// Notes the kernels that run while it lives.
class KernelNames final : public detail::Observer {
 public:
  void before_kernel(const detail::Invocation& call, Backend& /*backend*/) override {
    names_.insert(call.type.name);
  }

  bool all_on(const Device& device) const {
    return std::ranges::all_of(
        names_, [&](std::string_view name) { return device.backend().kernels().contains(name); });
  }

 private:
  std::set<std::string_view> names_;
};

/// The dtypes in which the op takes the inputs that, in its case, have the dtype of the first.
std::string accepted_dtypes(const Case& tested, const std::vector<Tensor>& inputs) {
  if (inputs.empty()) return "";
  std::string list;
  int count = 0;
  for (int i = 0; i <= static_cast<int>(DType::complex64); ++i) {
    std::vector<Tensor> converted = inputs;
    for (Tensor& x : converted) x = x.dtype() == inputs[0].dtype() ? cast(x, static_cast<DType>(i)) : x;
    try {
      tested.op(converted);
    } catch (const Error&) {
      continue;
    }
    list += (count++ > 0 ? ", " : "") + std::string(to_string(static_cast<DType>(i)));
  }
  return count > static_cast<int>(DType::complex64) ? "all" : list;
}

/// Runs a case, forward and backward, and says whether a gradient reached an input.
bool differentiates(const Case& tested) {
  const std::vector<Tensor> inputs = Trial(tested).inputs(cpu(), DType::float32);
  GradientTape tape;
  std::vector<Tensor> sources;
  for (const Tensor& x : inputs) {
    if (x.dtype() == DType::float32) tape.watch(sources.emplace_back(x));
  }
  const Tensor y = tested.op(inputs);
  return dtypes::differentiable.contains(y.dtype()) &&
         std::ranges::any_of(tape.gradients(y, sources, {.unconnected = Unconnected::undefined}),
                             &Tensor::defined);
}

std::string row_of(const Record& record, const Device& vulkan) {
  const Case& first = record.cases.at(0);
  const std::string dtypes = accepted_dtypes(first, Trial(first).inputs(cpu(), DType::float32));
  KernelNames kernels;
  const bool differentiable = std::ranges::any_of(record.cases, differentiates);
  return "| " + (record.tfjs.empty() ? "" : "`" + record.tfjs + "`") + " | `" + record.name + "` | " +
         dtypes + " | " + (kernels.all_on(vulkan) ? "CPU, Vulkan" : "CPU") + " | " +
         (differentiable ? "yes" : "") + " |\n";
}

// It needs a Vulkan device for the list of its kernels.
TEST_CASE("the table of ops in the manual is current", "[vulkan][table]") {
  const std::vector<Device> vulkan = vulkan_test_devices();
  const std::filesystem::path path = source_folder() / "docs/ops.md";
  if (vulkan.empty()) {
    WARN("skipped: there is no Vulkan device");
    return;
  }
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const std::string heading =
      "| TensorFlow.js | Reel | dtypes | backends | gradient |\n| --- | --- | --- | --- | --- |\n";
  REQUIRE(page.find(heading) != std::string::npos);

  std::string current = page.substr(0, page.find(heading)) + heading;
  for (const Record& record : all_records()) current += row_of(record, vulkan[0]);
  if (detail::platform::environment("REEL_REWRITE_OP_TABLE")) {
    std::ofstream(path) << current;
  } else if (current != page) {
    FAIL("docs/ops.md is out of date; run ./dev ops");
  }
}

}  // namespace
}  // namespace reel::test
