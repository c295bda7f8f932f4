// Times workloads, and prints one JSON line for each. docs/testing.md has the format.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <reel/default_device.hpp>
#include <reel/io.hpp>
#include <reel/open_device.hpp>

#include "workload.hpp"

namespace reel::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// The first four losses of a training workload; else the sum of squares of each result.
std::vector<double> check_values(const Workload& workload) {
  std::vector<Tensor> results;
  for (int i = 0; i < (workload.trains ? 4 : 1); ++i) workload.step(results);
  std::vector<double> check;
  for (const Tensor& result : results) {
    const std::vector<double> values = result.to_vector<double>();
    check.push_back(workload.trains ? values[0]
                                    : std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  }
  return check;
}

void measure(const NamedWorkload& named, const std::string& folder, double seconds) {
  const Device device = default_device();
  const Workload workload = named.make(Inputs(
      folder.empty() ? std::nullopt : std::optional(io::load(folder + "/" + named.name + ".safetensors"))));
  const std::vector<double> check = check_values(workload);

  std::vector<Tensor> results;
  const auto step = [&] {
    results.clear();
    workload.step(results);
  };
  const auto timed_step = [&] {
    const Clock::time_point start = Clock::now();
    step();
    device.synchronize();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  for (int i = 0; i < 3; ++i) timed_step();
  std::vector<double> times;
  for (double total = 0; times.size() < 5 || total < seconds * 1e3; total += times.back())
    times.push_back(timed_step());
  std::ranges::sort(times);

  const DeviceStats before = device.stats();
  step();
  const std::int64_t waits = device.stats().waits - before.waits;
  device.synchronize();
  const DeviceStats after = device.stats();

  std::cout << R"({"name": ")" << named.name << R"(", "ms": )" << times[times.size() / 2]
            << R"(, "check": [)";
  for (std::size_t i = 0; i < check.size(); ++i) {
    std::cout << (i > 0 ? ", " : "");
    std::isfinite(check[i]) ? std::cout << check[i] : std::cout << "NaN";
  }
  std::cout << R"(], "dispatches": )" << after.dispatches - before.dispatches << R"(, "submits": )"
            << after.submits - before.submits << R"(, "waits": )" << waits << R"(, "allocations": )"
            << after.allocations - before.allocations << R"(, "fallbacks": )"
            << after.fallbacks - before.fallbacks << "}\n"
            << std::flush;
}

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) try {
  const std::vector<reel::bench::NamedWorkload> all = reel::bench::workloads();
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &reel::bench::NamedWorkload::name);
  std::string device = "cpu";
  std::string inputs;
  int threads = 0;
  double seconds = 1;

  CLI::App app("Times Reel's workloads.");
  app.add_option("--device", device, "cpu, vulkan or vulkan:N");
  app.add_option("--threads", threads, "CPU threads");
  app.add_option("--seconds", seconds, "How long to time each workload");
  app.add_option("--inputs", inputs,
                 "A folder with NAME.safetensors for each workload; without it, inputs are random");
  app.add_option("names", names, "The workloads; by default all")->check(CLI::IsMember(std::vector(names)));
  CLI11_PARSE(app, argc, argv);

  const reel::DeviceScope scope(reel::open_device(device, {.threads = threads}));
  std::cout.precision(9);
  for (const std::string& name : names)
    reel::bench::measure(*std::ranges::find(all, name, &reel::bench::NamedWorkload::name), inputs, seconds);
} catch (const std::exception& error) {
  std::cerr << "reel-bench: " << error.what() << '\n';
  return 1;
}
