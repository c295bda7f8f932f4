// Where a model starts, what its inputs are called, and attributes that must not be ignored.

#include <reel/ops.hpp>

#include "support.hpp"
#include "support/catch.hpp"

namespace reel::test::tfjs {
namespace {

io::TfjsModel load_members(const std::string& members, const io::TfjsOptions& options = {},
                           const NamedTensors& weights = {}) {
  const TemporaryFolder folder;
  return io::load_tfjs(write_model(folder, members, weights), options);
}

std::string input_names(const io::TfjsModel& model) {
  std::string names;
  for (const io::TfjsInput& input : model.inputs()) names += input.name + " ";
  return names;
}

TEST_CASE("a graph starts at the inner nodes that are named", "[tfjs]") {
  const std::string members = graph(
      node("loop", "While", "x") + node("whole", "Cast", "loop", R"("DstT": {"type": "DT_INT32"})") +
      node("pair", "Unpack", "x") + node("twice", "Add", "whole whole") + node("sum", "Add", "pair pair:1"));
  CHECK_REFUSED(io::FileError, "While (control flow)", load_members(members));

  const io::TfjsModel cut = load_members(members, {.outputs = {"twice"}, .inputs = {"whole"}});
  CHECK(input_names(cut) == "whole ");
  CHECK_FINE(difference(cut(tensor({1.5F, 2.5F})), {2}, {2, 4}, exact));

  // The node's other result is still computed, from the model's own input.
  const io::TfjsModel half = load_members(members, {.outputs = {"sum"}, .inputs = {"pair:1"}});
  CHECK(input_names(half) == "pair:1 x ");
  CHECK(half(std::vector{tensor(10.F), tensor({1.F, 2.F})})[0].item<float>() == 11);

  CHECK_REFUSED(io::FileError, "no node 'absent'", load_members(members, {.inputs = {"absent"}}));
  CHECK_REFUSED(io::FileError, "name 'pair:0' twice", load_members(members, {.inputs = {"pair", "pair:0"}}));
}

TEST_CASE("a layers-model starts at the inner layer that is named", "[tfjs]") {
  const io::TfjsModel cut =
      load_members(sequential(layer("Lambda", "own") + layer("Rescaling", "scaled", R"("scale": 3)")),
                   {.inputs = {"own"}});
  CHECK(input_names(cut) == "own ");
  CHECK_FINE(difference(cut(tensor({{2.F}})), {1, 1}, {6}));
}

TEST_CASE("a graph's inputs answer to the keys of its signature", "[tfjs]") {
  const std::string members =
      graph(node("y", "Placeholder") + node("gap", "Sub", "x y")) +
      R"(, "signature": {"inputs": {"left": {"name": "x:0"}, "right": {"name": "y:0"}}})";
  const io::TfjsModel model = load_members(members);
  CHECK(model.inputs()[1].key == "right");
  CHECK(model(model.order_inputs({{"right", tensor(1.F)}, {"x", tensor(5.F)}}))[0].item<float>() == 4);
  CHECK_REFUSED(InvalidArgument, "input 'y', also called 'right'",
                model.order_inputs({{"left", tensor(1.F)}}));
  CHECK(input_names(load_members(members, {.inputs = {"right"}})) == "y x ");
}

TEST_CASE("an attribute that Reel does not understand is refused by name", "[tfjs]") {
  const auto pool = [](const std::string& size, const std::string& more) {
    // The padding is "VALID".
    return load_members(
        graph(node("pool", "MaxPool", "x",
                   R"("padding": {"s": "VkFMSUQ="}, "ksize": {"list": {"i": [)" + size + "]}}" + more)));
  };
  CHECK_NOTHROW(pool("1, 2, 2, 1",
                     R"(, "_class": {"s": "eA=="}, "T": {"type": 1}, "explicit_paddings": {"list": {}})"));
  CHECK_REFUSED(io::FileError, "MaxPool with the attribute ceil_mode",
                pool("1, 2, 2, 1", R"(, "ceil_mode": {"b": true})"));
  CHECK_REFUSED(io::FileError, "ksize across the batch or the channels", pool("1, 1, 1, 2", ""));
  CHECK_REFUSED(io::FileError, "a pool with dilations",
                pool("1, 2, 2, 1", R"(, "dilations": {"list": {"i": [1, 2, 2, 1]}})"));
  CHECK_REFUSED(io::FileError, "data_format cannot be 'NCHW_VECT_C'",
                pool("1, 2, 2, 1", R"(, "data_format": {"s": "TkNIV19WRUNUX0M="})"));
}

TEST_CASE("batch normalization that was frozen in training uses the batch", "[tfjs]") {
  const std::string members =
      graph(node("one", "Const") +
            node("norm", "FusedBatchNormV3", "x one one one one",
                 R"("is_training": {"b": true}, "epsilon": {"f": 0}, "exponential_avg_factor": {"f": 0.5})"));
  const io::TfjsModel model =
      load_members(members, {.outputs = {"norm", "norm:1", "norm:2"}}, {{"one", ones({1})}});
  const std::vector<Tensor> results = model(std::vector{reshape(tensor({3.F, 7.F}), {2, 1, 1, 1})});
  CHECK_FINE(difference(results[0], {2, 1, 1, 1}, {0, 2}));
  CHECK_FINE(difference(concat({results[1], results[2]}), {2}, {3, 4.5}));
}

}  // namespace
}  // namespace reel::test::tfjs
