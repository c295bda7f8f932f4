// ONNX files: their encodings, what is refused, and what saving keeps.

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "proto.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test::proto {
namespace {

using io::FileError;
using namespace std::string_literals;

std::vector<double> only_output(const io::OnnxModel& constant) {
  return values_of(constant(std::vector<Tensor>())[0]);
}

TEST_CASE("tensors of each type are read from each encoding, and saved as they were", "[onnx]") {
  const TemporaryFolder folder;
  const auto check = [&](int type, const std::string& fields, const std::vector<double>& expected) {
    INFO("type " << type);
    const io::OnnxModel loaded = load(model(stored("t", type, {expected.size()}, fields) + output("t")));
    CHECK(only_output(loaded) == expected);
    io::save_onnx(folder / "saved.onnx", loaded);
    CHECK(only_output(io::load_onnx(folder / "saved.onnx")) == expected);
  };
  check(1, "\x25\0\0\x80\x3f\x25\0\0\0\xc0"s, {1, -2});
  check(1, field(9, "\0\0\x80\x3f"s), {1});
  check(1, "", {});
  check(11, field(10, "\0\0\0\0\0\0\xf8\x3f"s), {1.5});
  check(10, field(5, 0x3c00) + field(5, 0xc000), {1, -2});
  check(16, field(9, "\xc0\x3f"s), {1.5});
  check(9, field(9, "\0\2"s), {0, 1});
  check(2, field(5, "\xff\x01\x07"s), {255, 7});
  check(3, field(5, -128) + field(5, 5), {-128, 5});
  check(4, field(9, "\xff\xff"s), {65535});
  check(5, field(9, "\xff\xff\1\0"s), {-1, 1});
  check(7, field(7, -(std::int64_t{1} << 40U)), {-0x1p40});
  check(12, field(11, 4'000'000'000), {4e9});
  check(13, field(11, 9), {9});
  check(21, field(9, "\xf1\x02"s), {1, 15, 2});
  check(22, field(5, 0xf1) + field(5, 8), {1, -1, -8});
}

TEST_CASE("all that an ONNX model uses and Reel lacks is named at once", "[onnx]") {
  const std::string bytes =
      model(input("x", {2}) + input("s", {1}, 8) + stored("e", 17, {1}, field(9, "a")) +
                node("Fancy", {"x", "s"}, {"a"}) + node("my.domain.Op", {"a"}, {"b"}) +
                node("Relu", {"b"}, {"c"}, integer("sharpness", 1)) +
                node("Pad", {"c"}, {"d"}, text("mode", "twist")) + node("Add", {"d", "e"}, {"f"}) +
                node("Abs", {"f", "x"}, {"y"}) + node("Unneeded", {"x"}, {"z"}) +
                node("Neg", {"x"}, {"fine"}) + output("y"),
            27);
  CHECK_REFUSED(FileError,
                "support: Abs with input 1, Fancy, Pad with mode = twist, Relu with the attribute sharpness, "
                "my.domain.Op, "
                "opset 27, the type float8, the type string",
                load(bytes));
  CHECK_REFUSED(FileError, "'s', which is not a tensor",
                load(model(field(11, field(1, "s") + field(2, field(4, ""))) + output("s"))));
  CHECK_REFUSED(FileError, "sparse initializers", load(model(field(15, "") + output("s"))));
}

TEST_CASE("a damaged ONNX file is refused with its cause", "[onnx]") {
  const auto relu = [](const std::string& more, const std::string& attributes = "") {
    return model(input("x", {2}) + node("Elu", {"x"}, {"y"}, attributes) + more + output("y"));
  };
  const std::string whole = relu(initializer("w", ones({50})));
  CHECK_REFUSED(FileError, "(a model in memory): the file is truncated: it ends after 100 bytes",
                load(whole.substr(0, 100)));
  CHECK_REFUSED(FileError, "may be truncated", load(whole.substr(0, whole.size() - 13)));
  CHECK_REFUSED(FileError, "the file is empty", load(""));
  CHECK_REFUSED(FileError, "Git LFS pointer", load("version https://git-lfs.github.com/spec/v1\n"));
  CHECK_REFUSED(FileError, "not an ONNX model but a zip archive", load("PK\3\4 and so on"));
  CHECK_REFUSED(FileError, "corrupt at byte", load(relu("\x0f")));
  CHECK_REFUSED(FileError, "tensor 'w': it has 3 bytes, and its shape [1] takes 4",
                load(relu(stored("w", 1, {1}, field(9, "abc")))));
  CHECK_REFUSED(FileError, "impossible shape", load(relu(stored("w", 1, {-1}, ""))));
  CHECK_REFUSED(FileError, "2^63 or more", load(relu(stored("w", 13, {1}, field(11, -1)))));
  CHECK_REFUSED(FileError, "node 'y' (Elu): its attribute alpha has the wrong type",
                load(relu("", integer("alpha", 1))));
  CHECK_REFUSED(FileError, "two nodes compute 'y'", load(relu(node("Abs", {"x"}, {"y"}))));
  CHECK_REFUSED(FileError, "the graph has no value 'q'", load(relu(output("q"))));
  CHECK_REFUSED(FileError, "it lacks input 1", load(relu(node("Add", {"x"}, {"q"}) + output("q"))));
  CHECK_REFUSED(FileError, "a cycle through",
                load(relu(node("Abs", {"p"}, {"q"}) + node("Abs", {"q"}, {"p"}) + output("q"))));
}

TEST_CASE("an ONNX model stays within the limits", "[onnx]") {
  const std::string calls = model(input("x", {1}) + node("own.F", {"x"}, {"y"}) + output("y"));
  CHECK_REFUSED(FileError, "than max_nesting, which is 128",
                load(calls + function("F", {"a"}, node("own.F", {"a"}, {"r"}))));
  const std::string finite = calls + function("F", {"a"}, node("Abs", {"a"}, {"r"}));
  CHECK_REFUSED(FileError, "max_nodes, which is 1", load(finite, {.limits = {.max_nodes = 1}}));
  CHECK_REFUSED(FileError, "max_header_bytes, which is 20",
                load(finite, {.limits = {.max_header_bytes = 20}}));
  std::string nested = output("x");
  for (int i = 0; i < 50; ++i) nested = node("If", {"x"}, {"y"}, graph("then_branch", nested)) + output("y");
  CHECK_REFUSED(FileError, "max_nesting", load(model(nested)));
  const std::string body =
      input("i", {}, 7) + input("c", {}, 9) + input("s", {1}) + output("c") + output("s");
  const io::OnnxModel endless =
      load(model(input("x", {1}) + node("Loop", {"", "", "x"}, {"y"}, graph("body", body)) + output("y")),
           {.limits = {.max_loop_turns = 100}});
  CHECK_REFUSED(InvalidArgument, "max_loop_turns, which is 100", endless(ones({1})));
}

TEST_CASE("external data is read from the model's folder alone", "[onnx]") {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "in");
  folder.write("in/data", "skip\0\0\x80\x3f"s);
  folder.write("in/pointer", "version https://git-lfs.github.com/spec/v1\n");
  const bool linked = make_link(folder.write("outside", "skip\0\0\x80\x3f"s), folder / "in/link");
  const auto at = [](const std::string& location, const std::string& offset = "4") {
    return model(external("w", {1}, {{"location", location}, {"offset", offset}}) + output("w"));
  };
  const auto open = [&](const std::string& bytes) {
    return io::load_onnx(folder.write("in/model.onnx", bytes));
  };
  CHECK(only_output(open(at("data"))) == std::vector{1.0});
  CHECK(only_output(load(at("data"), {.data_folder = folder / "in"})) == std::vector{1.0});
  CHECK_REFUSED(FileError, "give the folder of that as data_folder", load(at("data")));
  CHECK_REFUSED(FileError, "gone: cannot open", open(at("gone")));
  CHECK_REFUSED(FileError, "Git LFS pointer", open(at("pointer")));
  CHECK_REFUSED(FileError, "the data file 'data' is truncated", open(at("data", "5")));
  CHECK_REFUSED(FileError, "expected a number", open(at("data", "4x")));
  CHECK_REFUSED(FileError, "leaves the model's folder", open(at("../outside")));
  if (linked) CHECK_REFUSED(FileError, "through a symbolic link", open(at("link")));
  CHECK_REFUSED(FileError, "is absolute", open(at((folder / "outside").string())));
}

TEST_CASE("a loaded ONNX model is saved whole, with its present weights", "[onnx]") {
  const TemporaryFolder folder;
  const std::string unknown =
      field(99, "a field of a later version") + field(14, field(1, "key") + field(2, "value"));
  const io::OnnxModel cut =
      load(model(input("x", {1, 300}) + node("Constant", {}, {"w"}, value(ones({300, 1}))) +
                 node("MatMul", {"x", "w"}, {"h"}) + node("Neg", {"h"}, {"y"}) + output("y")) +
               unknown,
           {.outputs = {"h"}});
  CHECK(cut.metadata().at("key") == "value");
  const auto files = [&] { return std::distance(std::filesystem::directory_iterator(folder / "new"), {}); };
  double weight = 1;
  for (const bool external_data : {true, true, false}) {
    cut.parameters().at(0).assign(full({300, 1}, ++weight));
    io::save_onnx(folder / "new/model.onnx", cut, {external_data});
    CHECK(io::load_onnx(folder / "new/model.onnx")(ones({1, 300})).item<double>() == -300 * weight);
    CHECK(folder.read("new/model.onnx").ends_with(unknown));
    CHECK(files() == (external_data ? 2 : 1));
  }
}

}  // namespace
}  // namespace reel::test::proto
