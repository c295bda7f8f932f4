#if !defined(_WIN32)
#include <sys/resource.h>
#endif

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>

#include <reel/io.hpp>
#include <reel/ops.hpp>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

using io::FileError;
using samples::gzip;
using samples::safetensors;
using namespace std::string_literals;

TEST_CASE("safetensors keeps every dtype, layout and name", "[io]") {
  const TemporaryFolder folder;
  NamedTensors tensors{
      {"scalar", tensor(2.5)}, {"empty", zeros({0, 3})}, {"caf\xc3\xa9 \"/\n", tensor({true})}};
  for (int dtype = 0; dtype <= static_cast<int>(DType::complex64); ++dtype) {
    tensors[std::to_string(dtype)] = transpose(tensor({{0, 1, 2}, {3, 4, 100}}, {static_cast<DType>(dtype)}));
  }
  io::save_safetensors(folder / "all", tensors, {{"format", "pt"}});
  const io::Safetensors loaded = io::load_safetensors(folder / "all");
  CHECK(loaded.metadata == io::Metadata{{"format", "pt"}});
  REQUIRE(loaded.tensors.size() == tensors.size());
  for (const auto& [name, expected] : tensors) {
    CHECK(loaded.tensors.at(name).dtype() == expected.dtype());
    CHECK_FINE(difference(loaded.tensors.at(name), expected, exact));
  }
}

TEST_CASE("safetensors has the bytes of the format", "[io]") {
  const TemporaryFolder folder;
  io::save(folder / "a.safetensors", {{"a", tensor({1.F, -2.F})}});
  CHECK(
      folder.read("a.safetensors") ==
      safetensors(R"({"a":{"data_offsets":[0,8],"dtype":"F32","shape":[2]}}  )", "\0\0\x80\x3f\0\0\0\xc0"s));
  const NamedTensors narrow = io::load(folder.write(
      "b",
      safetensors(
          R"({"i":{"dtype":"I8","shape":[2],"data_offsets":[0,2]},"u":{"dtype":"U32","shape":[],"data_offsets":[2,6]}})",
          "\xff\x05\xff\xff\xff\xff")));
  CHECK(narrow.at("i").to_vector<int>() == std::vector{-1, 5});
  CHECK(narrow.at("u").item<std::int64_t>() == 0xffffffff);
}

TEST_CASE("a bad safetensors file is refused with its name and the cause", "[io]") {
  const TemporaryFolder folder;
  const auto entry = [](const std::string& shape, const std::string& offsets) {
    return R"({"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  const std::vector<std::pair<std::string, std::string>> faults{
      {"", "the file is empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"PK\x03\x04 and so on", "torch.save"},
      {safetensors("{}    ", "").substr(0, 11), "truncated"},
      {safetensors("{\"a\":", ""), "not valid JSON"},
      {safetensors("{\"a\":" + std::string(100'000, '['), ""), "nested more deeply"},
      {safetensors("{\"a\":3}", ""), "tensor 'a' has no valid dtype"},
      {safetensors("{\"a\":" + entry("[2]", "[0,8]") + "}", "1234"), "truncated: tensor 'a' ends at byte 8"},
      {safetensors("{\"a\":" + entry("[3]", "[0,8]") + "}", "12345678"),
       "takes 12 bytes, but its offsets span 8"},
      {safetensors("{\"a\":" + entry("[-1]", "[0,8]") + "}", "12345678"), "no valid shape"},
      {safetensors("{\"a\":" + entry("[4611686018427387904,4]", "[0,0]") + "}", ""), "impossible shape"},
      {safetensors("{\"a\":" + entry("[2]", "[0,8]") + ",\"b\":" + entry("[]", "[4,8]") + "}", "12345678"),
       "'a' and 'b' overlap"},
  };
  for (const auto& [bytes, cause] : faults) {
    const std::filesystem::path path = folder.write("bad", bytes);
    const std::string& fragment = cause;
    CHECK_REFUSED(FileError, fragment, io::load_safetensors(path));
    CHECK_REFUSED(FileError, path.string() + ": ", io::load(path));
  }
  CHECK_REFUSED(FileError, "No such file", io::load(folder / "missing"));
  CHECK_REFUSED(FileError, "it is a folder", io::load(folder.path()));
}

TEST_CASE("a failed save leaves the old file, and nothing else", "[io]") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("a.safetensors", "old");
  CHECK_REFUSED(FileError, "must be UTF-8", io::save(path, {{"\xff", ones({1})}}));
  CHECK_REFUSED(FileError, "names no format", io::save(folder / "a.txt", {}));
  CHECK_REFUSED(FileError, "cannot write: No such file", io::check_writable(folder / "missing/a"));
  io::check_writable(path);

#if defined(_WIN32)
  // There, a file that another program has open cannot be replaced.
  const std::ifstream reader(path);
  CHECK_REFUSED(FileError, "cannot write", io::save(path, {{"a", ones({1000})}}));
#else
  // A limit on the size of files stands in for a full disk.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{1000, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string problem =
      refusal_problem<FileError>("cannot write", [&] { io::save(path, {{"a", ones({1000})}}); });
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  CHECK_FINE(problem);
#endif
  CHECK(folder.read("a.safetensors") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("IDX files are read, plain or gzipped", "[io]") {
  const TemporaryFolder folder;
  const std::string bytes = "\0\0\x08\x02\0\0\0\x02\0\0\0\x01\x07\xff"s;
  const std::string packed = gzip(bytes);
  for (const std::string& file : {bytes, packed, gzip(bytes.substr(0, 5)) + gzip(bytes.substr(5))}) {
    CHECK_FINE(difference(io::load_idx(folder.write("idx", file)), {2, 1}, {7, 255}, exact));
  }
  CHECK(io::load_idx(folder.write("idx", "\0\0\x0b\x01\0\0\0\x01\xff\xfe"s)).item<int>() == -2);
  CHECK(io::load_idx(folder.write("idx", "\0\0\x0d\0\x3f\xc0\0\0"s)).item<float>() == 1.5F);

  for (const std::string& file : {bytes, packed}) {
    for (std::size_t length = 2; length < file.size(); ++length)
      CHECK_REFUSED(FileError, "truncated", io::load_idx(folder.write("idx", file.substr(0, length))));
  }
  std::string corrupt = packed;
  corrupt[corrupt.size() - 6] ^= 1;
  CHECK_REFUSED(FileError, "corrupt", io::load_idx(folder.write("idx", corrupt)));
  CHECK_REFUSED(FileError, "more data", io::load_idx(folder.write("idx", bytes + "x")));
  CHECK_REFUSED(FileError, "truncated",
                io::load_idx(folder.write("idx", gzip("\0\0\x08\x02\x7f\0\0\0\0\x01\0\0"s))));
  CHECK_REFUSED(FileError, "not an IDX file but a web page",
                io::load_idx(folder.write("idx", "<html>404</html>")));
}

TEST_CASE("the progress bar prints plain lines, or redraws one", "[io]") {
  std::ostringstream plain;
  io::ProgressBar lines("epoch 1", 20, {.unit = "images", .stream = &plain});
  for (int i = 0; i < 20; ++i) lines.step(tensor(static_cast<float>(i)), 8);
  const std::string text = plain.str();
  CHECK(std::ranges::count(text, '\n') == 10);
  CHECK(text.starts_with("epoch 1   2/20  loss 0.5000  "));
  CHECK(text.find("20/20  loss 18.5000") != std::string::npos);
  CHECK(text.find(" images/s  0:0") != std::string::npos);
  CHECK(text.find_first_of("\r\x1b") == std::string::npos);

  std::ostringstream terminal;
  io::ProgressBar("unfinished", 2, {.stream = &terminal, .redraw = true}).step(tensor(1.F), 1);
  CHECK(terminal.str().starts_with("\runfinished "));
  CHECK(terminal.str().find("] 1/2  loss 1.0000  ") != std::string::npos);
  CHECK(terminal.str().find_first_of("\n\x1b") == terminal.str().size() - 1);
}

TEST_CASE("saving follows a link whose target does not exist yet", "[io]") {
  const TemporaryFolder folder;
  if (!make_link("second.npy", folder / "first.npy")) return;
  make_link("target.npy", folder / "second.npy");
  io::save(folder / "first.npy", {{"", ones({2})}});
  CHECK(std::filesystem::is_symlink(folder / "first.npy"));
  CHECK(std::filesystem::is_symlink(folder / "second.npy"));
  CHECK(io::load(folder / "target.npy").at("").size() == 2);
}

TEST_CASE("an index gives the tensors of its shards", "[io]") {
  const TemporaryFolder folder;
  io::save(folder / "one.safetensors", {{"a", tensor({1.F})}, {"b", tensor({2.F})}});
  io::save(folder / "two.safetensors", {{"c", tensor({3})}});
  const auto load = [&](const std::string& shard_of_c, const io::LoadOptions& options = {}) {
    const std::string map = R"({"a": "one.safetensors", "b": "one.safetensors", "c": ")" + shard_of_c + "\"}";
    return io::load(
        folder.write("model.safetensors.index.json", R"({"metadata": {}, "weight_map": )" + map + "}"),
        options);
  };
  const NamedTensors all = load("two.safetensors");
  CHECK(all.size() == 3);
  CHECK(all.at("b").item<float>() == 2);
  CHECK(all.at("c").item<int>() == 3);
  CHECK(load("absent.safetensors", {.select = [](const std::string& name) { return name == "a"; }}).size() ==
        1);
  CHECK_REFUSED(io::FileError, "absent.safetensors", load("absent.safetensors"));
  CHECK_REFUSED(io::FileError, "tensor 'c' in 'one.safetensors', which does not have it",
                load("one.safetensors"));
  CHECK_REFUSED(io::FileError, "beside the index", load("../two.safetensors"));
  CHECK_REFUSED(io::FileError, "no weight_map", io::load(folder.write("other.index.json", "[]")));
}

TEST_CASE("an event file takes over from older ones only when it is given a step", "[io]") {
  const TemporaryFolder folder;
  // Field 7 of an Event, a SessionLog whose status is START.
  const std::string_view restart = "\x3a\x02\x08\x01";
  CHECK(folder.read(io::EventFile(folder.path()).path().filename().string()).find(restart) ==
        std::string::npos);
  CHECK(folder.read(io::EventFile(folder.path(), 5).path().filename().string()).find(restart) !=
        std::string::npos);
}

}  // namespace
}  // namespace reel::test
