// Every row of the table of ONNX ops, against the answers that make_cases.py has recorded.

#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include <reel/detail/platform.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "../../io/onnx/op.hpp"
#include "proto.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/source_folder.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

struct OnnxCase {
  std::string model;
  NamedTensors inputs;
  std::vector<Tensor> outputs;
};

std::map<std::string, OnnxCase> onnx_cases(const Device& device) {
  std::map<std::string, OnnxCase> cases;
  for (const auto& [key, x] : io::load(source_folder() / "test/onnx/cases.safetensors", {.device = cpu()})) {
    const std::size_t slash = key.find('/');
    OnnxCase& tested = cases[key.substr(0, slash)];
    const std::string part = key.substr(slash + 1);
    if (part == "model") tested.model.assign(x.data<std::uint8_t>(), x.data<std::uint8_t>() + x.size());
    if (part.starts_with("in/")) tested.inputs[part.substr(3)] = x.to(device);
    if (part.starts_with("out/")) tested.outputs.push_back(x);
  }
  return cases;
}

void check_onnx_outputs(const OnnxCase& tested, const std::vector<Tensor>& outputs) {
  REQUIRE(outputs.size() == tested.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& expected = tested.outputs[i];
    CHECK(outputs[i].dtype() == expected.dtype());
    CHECK_FINE(difference(outputs[i], expected, {2e-5, 2e-6}));
    if (expected.dtype() == DType::int64)
      CHECK(outputs[i].to_vector<std::int64_t>() == expected.to_vector<std::int64_t>());
  }
}

/// Compiled, and step by step as under a tape.
void check_onnx_case(const OnnxCase& tested, const io::OnnxModel& model) {
  check_onnx_outputs(tested, model(model.order_inputs(tested.inputs)));
  const GradientTape tape;
  check_onnx_outputs(tested, model(model.order_inputs(tested.inputs)));
}

TEST_CASE("ONNX ops give ONNX Runtime's answers, also once they are saved again", "[onnx]") {
  const TemporaryFolder folder;
  for (const auto& [name, tested] : onnx_cases(cpu())) {
    INFO(name);
    const io::OnnxModel model = proto::load(tested.model);
    CHECK_NOTHROW(check_onnx_case(tested, model));
    io::save_onnx(folder / "model.onnx", model);
    CHECK_NOTHROW(check_onnx_case(tested, io::load_onnx(folder / "model.onnx")));
  }
}

TEST_CASE("ONNX ops give those answers on Vulkan", "[onnx][vulkan][long]") {
  const Device device = vulkan_test_devices().front();
  const DeviceScope scope(device);
  device.set_strict(false);
  for (const auto& [name, tested] : onnx_cases(device)) {
    INFO(name);
    CHECK_NOTHROW(check_onnx_case(tested, proto::load(tested.model)));
  }
}

TEST_CASE("ONNX ops refuse inputs of other shapes, or compute something, but never crash", "[onnx]") {
  int refused = 0;
  for (const auto& [name, tested] : onnx_cases(cpu())) {
    // An input that is declared again, without a type, takes anything.
    const std::vector<Tensor> good = proto::load(tested.model).order_inputs(tested.inputs);
    std::string undeclared;
    for (const auto& [input, x] : tested.inputs) undeclared += proto::field(11, proto::field(1, input));
    const io::OnnxModel model = proto::load(proto::with_graph_fields(tested.model, undeclared));
    for (std::size_t i = 0; i < good.size(); ++i) {
      const Tensor& x = good[i];
      for (const Tensor& bad :
           {flatten(x), expand_dims(x, -1), zeros({}, {x.dtype()}), zeros({0}, {x.dtype()}), zeros_like(x),
            full_like(x, -1), zeros(Dims::filled(x.rank(), 0), {x.dtype()})}) {
        std::vector<Tensor> inputs = good;
        inputs[i] = bad;
        INFO(name << ", input " << i << ": " << bad);
        try {
          model(inputs);
        } catch (const InvalidArgument&) {
          ++refused;
        }
      }
    }
  }
  CHECK(refused > 1000);
}

TEST_CASE("every ONNX op has a case", "[onnx]") {
  std::set<std::string> tested;
  for (const auto& [name, unused] : onnx_cases(cpu())) {
    std::istringstream words(name);
    tested.insert(std::istream_iterator<std::string>(words), {});
  }
  for (const auto& [name, op] : io::onnx::all_ops()) {
    INFO(name);
    // Those that draw numbers are in running.cpp.
    CHECK((tested.contains(std::string(name)) || op->traits == io::onnx::random));
  }
}

TEST_CASE("the table of ONNX ops in the manual is current", "[onnx][table]") {
  std::map<std::string, std::string> rows;
  for (const auto& [name, op] : io::onnx::all_ops()) {
    const std::size_t dot = name.rfind('.');
    std::string& row = rows[dot == std::string::npos ? std::string(1, name[0])
                                                     : "`" + std::string(name.substr(0, dot)) + "`"];
    detail::add_to_list(row, std::string(name.substr(dot + 1)));
  }
  const std::filesystem::path path = source_folder() / "docs/onnx.md";
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  // It ends the page.
  const std::string head = "| | ops |\n| --- | --- |\n";
  std::string current = page.substr(0, page.find(head)) + head;
  for (const auto& [group, row] : rows)
    current.append("| ").append(group).append(" | ").append(row).append(" |\n");
  if (detail::platform::environment("REEL_REWRITE_OP_TABLE")) {
    std::ofstream(path) << current;
  } else if (current != page) {
    FAIL("docs/onnx.md is out of date; run ./dev ops");
  }
}

}  // namespace
}  // namespace reel::test
