#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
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
  for (int i = 0; i <= static_cast<int>(DType::complex128); ++i) {
    std::vector<Tensor> converted = inputs;
    for (Tensor& x : converted) x = x.dtype() == inputs[0].dtype() ? cast(x, static_cast<DType>(i)) : x;
    try {
      tested.op(converted);
    } catch (const Error&) {
      continue;
    }
    list += (count++ > 0 ? ", " : "") + std::string(to_string(static_cast<DType>(i)));
  }
  return count > static_cast<int>(DType::complex128) ? "all" : list;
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

/// A cell of the table for one of a record's `Aliases`.
std::string alias_cell(std::string_view names) {
  return names.empty() || names == "-" ? "-" : "`" + std::string(names) + "`";
}

std::string row_of(const Record& record, const Device& vulkan) {
  const Case& first = record.cases.at(0);
  const std::string dtypes = accepted_dtypes(first, Trial(first).inputs(cpu(), DType::float32));
  KernelNames kernels;
  const bool differentiable = std::ranges::any_of(record.cases, differentiates);
  return "| `" + record.name + "` | " + alias_cell(record.aliases.torch) + " | " +
         alias_cell(record.aliases.tfjs) + " | " + dtypes + " | " +
         (kernels.all_on(vulkan) ? "CPU, Vulkan" : "CPU") + " | " + (differentiable ? "yes" : "") + " |\n";
}

/// A section for each family, in alphabetical order.
std::string family_tables(const Device& vulkan) {
  std::map<std::string_view, std::string> rows;
  for (const Record& record : all_records()) rows[record.family] += row_of(record, vulkan);
  std::string text;
  for (const auto& [family, lines] : rows) {
    text += "\n## " + std::string(family) + "\n\n";
    text += "| Reel | PyTorch | TensorFlow.js | dtypes | backends | gradient |\n";
    text += "| --- | --- | --- | --- | --- | --- |\n";
    text += lines;
  }
  return text;
}

TEST_CASE("every op has a family and says what PyTorch calls it", "[table]") {
  for (const Record& record : all_records()) {
    INFO("the record of " << record.name
                          << R"( needs a REEL_FAMILY in its file, and .torch = "NAME" or "-")");
    CHECK(!record.family.empty());
    CHECK(!record.aliases.torch.empty());
  }
}

// It needs a Vulkan device for the list of its kernels.
TEST_CASE("the table of ops in the manual is current", "[vulkan][table]") {
  const Device vulkan = vulkan_test_devices().front();
  const std::filesystem::path path = source_folder() / "docs/ops.md";
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  // The introduction, up to the first section, is written by hand.
  const std::string current = page.substr(0, page.find("\n## ")) + family_tables(vulkan);
  if (detail::platform::environment("REEL_REWRITE_OP_TABLE")) {
    std::ofstream(path) << current;
  } else if (current != page) {
    FAIL("docs/ops.md is out of date; run ./dev ops");
  }
}

}  // namespace
}  // namespace reel::test
