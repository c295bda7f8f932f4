// A reader's peak memory stays within twice its input and its result together, or it refuses at once. Each
// file is read in a process of its own, whose resident size shows that.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "../support/temporary_folder.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;

std::int64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;  // NOLINT(cppcoreguidelines-pro-type-union-access)
}

/// A text that is written piece by piece, so that the test itself holds none of it.
struct Text {
  std::string start;
  int repeats = 0;
  std::function<std::string(int)> piece;
  std::string end{};

  std::int64_t write(const std::function<void(const std::string&)>& put) const {
    std::size_t bytes = start.size() + end.size();
    put(start);
    for (int i = 0; i < repeats; ++i) {
      const std::string next = piece(i);
      bytes += next.size();
      put(next);
    }
    put(end);
    return static_cast<std::int64_t>(bytes);
  }
};

std::function<std::string(int)> always(const std::string& piece, int times = 1000) {
  std::string pieces;
  for (int i = 0; i < times; ++i) pieces += piece;
  return [pieces](int /*i*/) { return pieces; };
}

bool reads_within(const char* what, std::int64_t input_bytes, std::int64_t result_bytes,
                  const std::function<void()>& read, double factor = 2) {
  constexpr std::int64_t for_code_and_buffers = 6 << 20;
  std::cout.flush();
  if (fork() == 0) {
    const std::int64_t before = peak_resident_bytes();
    read();
    const std::int64_t used = peak_resident_bytes() - before;
    const std::int64_t allowed =
        static_cast<std::int64_t>(factor * static_cast<double>(input_bytes + result_bytes)) +
        for_code_and_buffers;
    std::cout << what << ": " << (used >> 20) << " of " << (allowed >> 20) << " MiB\n" << std::flush;
    std::_Exit(used <= allowed ? 0 : 1);
  }
  int status = 1;
  wait(&status);
  return status == 0;
}

bool reads_table(const char* what, const fs::path& path, const Text& text, std::int64_t result_bytes) {
  gzFile file = gzopen(path.c_str(), "w1");
  const std::int64_t bytes = text.write([&](const std::string& piece) { gzputs(file, piece.c_str()); });
  gzclose(file);
  return reads_within(what, bytes, result_bytes, [&] { io::load_csv(path); });
}

bool reads_header(const char* what, const fs::path& path, const Text& text, std::int64_t result_bytes) {
  const std::int64_t bytes = text.write([](const std::string& /*piece*/) {});
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&bytes), sizeof(bytes));
  text.write([&](const std::string& piece) { file << piece; });
  file.close();
  return reads_within(what, bytes, result_bytes, [&] { io::load(path); });
}

bool refuses_model(const fs::path& path) {
  std::ofstream file(path);
  const Text text{R"({"modelTopology": [)", 3000, always("[],"), "0]}"};
  const std::int64_t bytes = text.write([&](const std::string& piece) { file << piece; });
  file.close();
  return reads_within("a model of empty lists", bytes, 0, [&] {
    try {
      io::load_tfjs(path, {.limits = {.max_decompressed_bytes = 50'000'000}});
    } catch (const io::FileError& error) {
      if (std::string(error.what()).find("once parsed") != std::string::npos) return;
    }
    std::_Exit(1);
  });
}

/// Sizes just above a power of two are those that an allocator rounds up most.
bool reads_onnx(const fs::path& path) {
  if (fork() == 0) {
    nn::Sequential layers;
    for (int i = 0; i < 12; ++i) layers.add(nn::Linear(1025, 1025));
    io::save_onnx(path, layers, zeros({1, 1025}));
    std::_Exit(0);
  }
  wait(nullptr);
  return reads_within(
      "an ONNX model", static_cast<std::int64_t>(fs::file_size(path)), 0, [&] { io::load_onnx(path); }, 1.3);
}

bool check_readers() {
  // A tensor's node and its entry in a map, or a column.
  constexpr std::int64_t named_tensor_bytes = 336;
  constexpr std::int64_t many = 2'000'000;
  const TemporaryFolder folder;
  const fs::path path = folder / "file";
  const auto numbered = [](const std::string& before, const std::string& after) {
    return [=](int i) { return before + std::to_string(i) + after; };
  };
  const std::string empty_tensor = R"("dtype":"F32","shape":[0],"data_offsets":[0,0])";
  bool fine = reads_table("rows of one number", path, {"x\n", 2000, always("1\n")}, 8 * many);
  fine &= reads_table("rows of one letter", path, {"x\n", 2000, always("a\n")}, 4 * many);
  fine &=
      reads_table("different words", path, {"x\n", 400'000, numbered("w", "\n")}, std::int64_t{36} * 400'000);
  fine &= reads_table("many columns", path, {"", 100, always("1,"), "1"}, named_tensor_bytes * 100'000);
  fine &=
      reads_header("many tensors", path,
                   {"{", 100'000, numbered("\"t", "\":{" + empty_tensor + "},"), R"("__metadata__":null})"},
                   named_tensor_bytes * 100'000);
  fine &= reads_header("a long list", path,
                       {R"({"t":{)" + empty_tensor + R"(,"note":[)", 3000, always("0,[],"), "0]}}"}, 0);
  fine &= reads_onnx(path);
  return refuses_model(path) && fine;
}

}  // namespace
}  // namespace reel::test

int main() try { return reel::test::check_readers() ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
