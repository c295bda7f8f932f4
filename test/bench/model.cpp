// Times the inference of a TensorFlow.js model, for against_wasm.js. It prints the median of a warm run in
// milliseconds, and with a trace file also where the time goes.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <reel/io/tensor_file.hpp>
#include <reel/io/tfjs.hpp>
#include <reel/open_device.hpp>
#include <reel/profiler.hpp>

int main(int argc, char** argv) try {
  if (argc != 5 && argc != 6) {
    std::cerr << "usage: reel-bench-model MODEL.json INPUT.safetensors DEVICE SECONDS [TRACE.json]\n";
    return 2;
  }
  const reel::Device device = reel::open_device(argv[3]);
  const reel::io::TfjsModel model = reel::io::load_tfjs(argv[1], {.device = device});
  const reel::NamedTensors file = reel::io::load(argv[2], {.device = device});
  std::vector<reel::Tensor> inputs;
  for (const reel::io::TfjsInput& input : model.inputs()) inputs.push_back(file.at(input.name));
  // As a user would, it reads every output. The sum of their squares tells that the peer did the same work.
  const auto infer = [&] {
    double check = 0;
    for (const reel::Tensor& output : model(inputs)) {
      for (const double value : output.to_vector<double>()) check += value * value;
    }
    return check;
  };

  using Clock = std::chrono::steady_clock;
  const double check = infer();
  const reel::DeviceStats before = device.stats();
  std::vector<double> times;
  for (double left = std::stod(argv[4]) * 1000; times.size() < 3 || left > 0; left -= times.back()) {
    const Clock::time_point start = Clock::now();
    infer();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::cout << R"({"ms": )" << times[times.size() / 2] << R"(, "check": )" << check << R"(, "waits": )"
            << (device.stats().waits - before.waits) / std::ssize(times) << "}\n";
  if (argc == 5) return 0;

  const reel::Profiler profiler;
  for (int i = 0; i < 20; ++i) infer();
  std::cerr << profiler;
  std::ofstream trace(argv[5]);
  profiler.write_chrome_trace(trace);
} catch (const std::exception& error) {
  std::cerr << "reel-bench-model: " << error.what() << '\n';
  return 1;
}
