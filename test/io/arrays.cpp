#include <cmath>

#include <reel/io/image.hpp>
#include <reel/io/numpy.hpp>
#include <reel/io/tensor_file.hpp>
#include <reel/ops.hpp>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

using io::FileError;
using samples::npy;
using samples::zip;
using namespace std::string_literals;

/// Reads them from memory and from a file, which must give the same tensors or the same cause.
io::Contents read(const std::string& bytes, const io::LoadOptions& options = {}) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("file", bytes);
  io::Contents from_memory;
  try {
    from_memory = io::load_contents(std::as_bytes(std::span(bytes)), options);
  } catch (const FileError& error) {
    const std::string message = error.what();
    CHECK_REFUSED(FileError, message.substr(message.find(": ")), io::load_contents(path, options));
    throw;
  }
  io::Contents contents = io::load_contents(path, options);
  CHECK(contents.stored_dtypes == from_memory.stored_dtypes);
  for (const auto& [name, x] : contents.tensors)
    CHECK_FINE(difference(from_memory.tensors.at(name), x, exact));
  return contents;
}

Tensor only(const std::string& bytes) { return read(bytes).tensors.at(""); }

TEST_CASE("NumPy's files keep every dtype, layout and name", "[io][numpy]") {
  const TemporaryFolder folder;
  NamedTensors tensors{{"scalar", tensor(2.5)},
                       {"empty", zeros({0, 3})},
                       {"a/größe.npy", tensor({true})},
                       {"long", zeros({20'000})}};
  for (int dtype = 0; dtype <= static_cast<int>(DType::complex64); ++dtype)
    tensors[std::to_string(dtype)] = transpose(tensor({{0, 1, 2}, {3, 4, 100}}, {static_cast<DType>(dtype)}));
  io::save(folder / "plain.npz", tensors);
  io::save_npz(folder / "packed.npz", tensors, {.compress = true});
  CHECK(folder.read("packed.npz").size() < folder.read("plain.npz").size() / 10);
  const NamedTensors plain = io::load(folder / "plain.npz");
  const NamedTensors packed = io::load_npz(folder / "packed.npz");
  CHECK(plain.size() == tensors.size());
  for (const auto& [name, expected] : tensors) {
    io::save(folder / "one.NPY", {{name, expected}});
    for (const Tensor& got : {plain.at(name), packed.at(name), io::load_npy(folder / "one.NPY")}) {
      CHECK(got.dtype() == (expected.dtype() == DType::bfloat16 ? DType::float32 : expected.dtype()));
      CHECK_FINE(difference(got, expected, exact));
    }
  }
  io::save(folder / "none.npz", {});
  CHECK(io::load(folder / "none.npz").empty());
  CHECK_REFUSED(FileError, "holds one tensor", io::save(folder / "one.npy", tensors));
  CHECK_REFUSED(FileError, "must be UTF-8", io::save(folder / "plain.npz", {{"\xff", ones({1})}}));
  CHECK(io::load(folder / "plain.npz").size() == tensors.size());
}

TEST_CASE("an .npy file has the bytes that NumPy writes", "[io][numpy]") {
  const TemporaryFolder folder;
  io::save_npy(folder / "a.npy", tensor({1.F, -2.F}));
  CHECK(folder.read("a.npy") ==
        "\x93NUMPY\1\0\x76\0{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }"s +
            std::string(60, ' ') + "\n\0\0\x80\x3f\0\0\0\xc0"s);
}

TEST_CASE("an .npy file is read in any order, and widened without loss", "[io][numpy]") {
  for (const int version : {1, 2, 3})
    CHECK_FINE(difference(only(npy("|u1", "(2, 3)", "\1\2\3\4\5\6", true, version)), {2, 3},
                          {1, 3, 5, 2, 4, 6}, exact));
  CHECK(only(npy(">f4", "()", "\x3f\xc0\0\0"s)).item<float>() == 1.5F);
  CHECK(only(npy(">f2", "()", "\x3e\0"s)).item<float>() == 1.5F);
  CHECK_FINE(difference(only(npy(">c8", "()", "\x3f\xc0\0\0\xc0\0\0\0"s)), {}, {1.5, -2}, exact));
  CHECK(only(npy(">i2", "(2L,)", "\xff\xfe\1\0"s)).to_vector<int>() == std::vector{-2, 256});
  CHECK(only(npy("<u8", "()", std::string(7, '\xff') + "\x7f")).item<std::int64_t>() == INT64_MAX);
  CHECK(only(samples::npy_with_header(R"({"shape":(1,),"fortran_order":False,"descr":"|b1"})", "\7"))
            .item<int>() == 1);

  std::string parts;
  for (const double part : {0.1, 1., 2., 3., 4., 5., 6., 7.})
    parts.append(reinterpret_cast<const char*>(&part), sizeof(part));
  const io::Contents pairs = read(npy("<c16", "(2, 2)", parts, true));
  CHECK_FINE(difference(pairs.tensors.at(""), {2, 2, 2}, {0.1, 1, 4, 5, 2, 3, 6, 7}, exact));
  CHECK(pairs.stored_dtypes.at("") == "complex128");
  CHECK(read(npy("<u2", "()", "ab")).stored_dtypes.at("") == "uint16");
}

TEST_CASE("8-bit floats are widened without loss", "[io]") {
  const auto widened = [](const std::string& dtype) {
    return read(samples::safetensors(R"({"":{"dtype":")" + dtype + R"(","shape":[5],"data_offsets":[0,5]}})",
                                     "\x01\x7c\x7f\x80\xc2"))
        .tensors.at("");
  };
  // PyTorch's values for these bytes.
  CHECK_FINE(difference(widened("F8_E4M3"), {5}, {0x1p-9, 384, NAN, 0, -2.5}, exact));
  CHECK_FINE(difference(widened("F8_E4M3FNUZ"), {5}, {0x1p-10, 192, 240, NAN, -1.25}, exact));
  CHECK_FINE(difference(widened("F8_E5M2"), {5}, {0x1p-16, INFINITY, NAN, 0, -3}, exact));
  CHECK_FINE(difference(widened("F8_E5M2FNUZ"), {5}, {0x1p-17, 32768, 57344, NAN, -1.5}, exact));
  CHECK_FINE(difference(widened("F8_E8M0"), {5}, {0x1p-126, 0.125, 1, 2, 0x1p67}, exact));
}

TEST_CASE("an .npz file is read with or without Zip64, and in part", "[io][numpy]") {
  const std::string array = npy("|i1", "(2,)", "\xff\2");
  for (const bool zip64 : {false, true}) {
    const NamedTensors tensors =
        read(zip({{"d/", ""}, {"d/a.npy", array}, {"b.npy", array, true}, {"__MACOSX/._b.npy", "?"}}, zip64))
            .tensors;
    CHECK(tensors.size() == 2);
    CHECK(tensors.at("d/a").to_vector<int>() == std::vector{-1, 2});
    CHECK(tensors.at("b").to_vector<int>() == std::vector{-1, 2});
  }
  const io::LoadOptions only_a{.select = [](const std::string& name) { return name == "a"; }};
  const std::string mixed = zip({{"a.npy", array}, {"names.npy", npy("<U1", "()", "x\0\0\0"s)}});
  CHECK_REFUSED(FileError, "array 'names' has the dtype '<U1' (text)", read(mixed));
  CHECK(read(mixed, only_a).tensors.size() == 1);

  const TemporaryFolder folder;
  io::save(folder / "a.safetensors", {{"a", tensor(1.F)}, {"b", tensor(2.F)}});
  CHECK(io::load(folder / "a.safetensors", only_a).size() == 1);
}

TEST_CASE("a bad NumPy file is refused with the cause", "[io][numpy]") {
  const std::string array = npy("<f4", "(2,)", "12345678");
  const std::string archive = zip({{"a.npy", array}, {"b.npy", array, true}}, true);
  std::string flipped = archive;
  flipped[flipped.find("12345678")] ^= 1;
  std::string overlapping = zip({{"a.npy", array}, {"b.npy", array}});
  overlapping.replace(overlapping.rfind("b.npy") - 4, 4, 4, '\0');
  const std::string huge = npy("|u1", "(4000000000,)", "");
  const std::vector<std::pair<std::string, std::string>> faults{
      {npy("|O", "(1,)", "\x80\x04"), "pickled Python objects"},
      {samples::npy_with_header("{'descr': [('a', '<f4')]}", ""), "holds records"},
      {samples::npy_with_header("{'descr': '<f4', 'shape': ()}", "1234"), "corrupt header"},
      {npy("<f4", "(-1,)", ""), "expected a size"},
      {npy("<f4", "(99999999999999999999,)", ""), "expected a size"},
      {npy("<f4", "(4611686018427387904, 4)", ""), "impossible shape"},
      {npy("<f4", "(1,1,1,1,1,1,1,1,1)", "1234"), "more than 8 axes"},
      {npy("<f4", "(1,)", "12345"), "too much data"},
      {npy("<f4", "()", "1234", false, 4), "version 4"},
      {npy("<u8", "()", std::string(8, '\xff')), "18446744073709551615, which int64 cannot hold"},
      {huge, "truncated"},
      {zip({{"a.npy", huge, true, huge.size() + 4'000'000'000U}}, true), "cannot be as long as it says"},
      {zip({{"a.npy", array}, {"a.npy", array}}), "'a' is there twice"},
      {zip({{"notes.txt", "some long text"}}), "'notes.txt' is not in the .npy format"},
      {zip({{"model/data.pkl", "\x80\x02"}}), "pickle from torch.save"},
      {"\x80\x02\x8a\x0a and so on", "Python pickle"},
      {flipped, "array 'a' is corrupt"},
      {overlapping, "'a.npy' and 'b.npy' overlap"},
  };
  for (const auto& fault : faults) CHECK_REFUSED(FileError, fault.second, read(fault.first));
  for (const std::string& file : {array, archive}) {
    for (std::size_t length = 6; length < file.size(); length += 5)
      CHECK_REFUSED(FileError, "truncated", read(file.substr(0, length)));
  }
}

TEST_CASE("the limits hold for every format, and can be set", "[io]") {
  const std::string array = npy("|u1", "(1000,)", std::string(1000, 'a'));
  const std::string archive = zip({{"a.npy", array, true}, {"b.npy", array, true}});
  const std::string weights =
      samples::safetensors(R"({"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})", "a");
  const std::string idx = samples::gzip("\0\0\x08\x01\0\0\x07\xd0"s + std::string(2000, 'a'));
  for (const std::string& file : {array, archive, weights})
    CHECK_REFUSED(FileError, "max_header_bytes is 40", read(file, {.limits = {.max_header_bytes = 40}}));
  CHECK_REFUSED(FileError, "max_nesting", read(weights, {.limits = {.max_nesting = 2}}));
  for (const std::string& file : {archive, idx}) {
    CHECK_REFUSED(FileError, "max_decompressed_bytes is 1999",
                  read(file, {.limits = {.max_decompressed_bytes = 1999}}));
    CHECK(read(file, {.limits = {.max_decompressed_bytes = 2200}}).tensors.begin()->second.size() >= 1000);
  }
  CHECK_REFUSED(FileError, "1 bytes of its data belong to no tensor", read(weights + "b"));
}

TEST_CASE("files are written from a GPU and read onto it", "[io][vulkan]") {
  const TemporaryFolder folder;
  for (const Device& device : vulkan_test_devices()) {
    const Tensor values = transpose(tensor({{1.F, 2.F, 3.F}, {4.F, 5.F, 6.F}}).to(device));
    for (const char* name : {"a.npy", "a.npz", "a.safetensors"}) {
      io::save(folder / name, {{"", cast(values, DType::bfloat16)}});
      const Tensor loaded = io::load(folder / name, {.device = device}).at("");
      CHECK(loaded.device() == device);
      CHECK_FINE(difference(loaded, values, exact));
    }
    io::save_image(folder / "a.png", values / 255);
    CHECK_FINE(
        difference(io::load_image(folder / "a.png", {.device = device}), expand_dims(values, -1), exact));
  }
}

TEST_CASE("a large tensor reaches a GPU in parts", "[io][vulkan]") {
  const TemporaryFolder folder;
  // No part begins where the pattern does, and the last one ends within a word.
  const Tensor values = tile(cast(arange(251), DType::uint8), {50'001});
  for (const Device& device : vulkan_test_devices()) {
    for (const char* name : {"a.npz", "a.safetensors"}) {
      io::save(folder / name, {{"x", values}});
      cpu().reset_peak_memory();
      const std::int64_t before = cpu().memory().live_bytes;
      const Tensor loaded = io::load(folder / name, {.device = device}).at("x");
      CHECK(cpu().memory().peak_bytes - before < values.size() / 2);
      CHECK(loaded.device() == device);
      CHECK((loaded.to_vector<std::uint8_t>() == values.to_vector<std::uint8_t>()));
    }
  }
}

}  // namespace
}  // namespace reel::test
