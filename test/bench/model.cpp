// Times the inference of an ONNX or TensorFlow.js model. It prints the median of a warm run in
// milliseconds, and with a trace file also where the time goes.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <reel/default_device.hpp>
#include <reel/io/onnx.hpp>
#include <reel/io/tensor_file.hpp>
#include <reel/io/tfjs.hpp>
#include <reel/open_device.hpp>
#include <reel/ops/view.hpp>
#include <reel/profiler.hpp>

namespace {

void time_model(const auto& model, const reel::Device& device, const std::string& input, double seconds,
                const char* trace_file) {
  const std::vector<reel::Tensor> inputs = model.order_inputs(reel::io::load(input, {.device = device}));
  // As a user would, it brings every output to the host.
  const auto infer = [&] {
    std::vector<reel::Tensor> outputs = model(inputs);
    for (reel::Tensor& output : outputs) output = contiguous(output.to(reel::cpu()));
    return outputs;
  };
  // The sum of their squares tells that the peer did the same work.
  double check = 0;
  for (const reel::Tensor& output : infer()) {
    for (const double value : output.to_vector<double>()) check += value * value;
  }

  using Clock = std::chrono::steady_clock;
  const reel::DeviceStats before = device.stats();
  std::vector<double> times;
  double left = seconds * 1000;
  while (times.size() < 3 || left > 0) {
    const Clock::time_point start = Clock::now();
    infer();
    left -= times.emplace_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::cout << R"({"ms": )" << times[times.size() / 2] << R"(, "check": )" << check << R"(, "waits": )"
            << (device.stats().waits - before.waits) / std::ssize(times) << "}\n";
  if (trace_file == nullptr) return;

  const reel::Profiler profiler;
  for (int i = 0; i < 20; ++i) infer();
  std::cerr << profiler;
  std::ofstream trace(trace_file);
  profiler.write_chrome_trace(trace);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5 && argc != 6) {
    std::cerr << "usage: reel-bench-model MODEL INPUT.safetensors DEVICE SECONDS [TRACE.json]\n";
    return 2;
  }
  const reel::Device device = reel::open_device(argv[3]);
  const auto time = [&](const auto& model) {
    time_model(model, device, argv[2], std::stod(argv[4]), argv[5]);
  };
  std::string_view(argv[1]).ends_with(".onnx") ? time(reel::io::load_onnx(argv[1], {.device = device}))
                                               : time(reel::io::load_tfjs(argv[1], {.device = device}));
} catch (const std::exception& error) {
  std::cerr << "reel-bench-model: " << error.what() << '\n';
  return 1;
}
