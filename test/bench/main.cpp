// Times workloads, and prints one JSON line for each. docs/testing.md has the format.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <reel/default_device.hpp>
#include <reel/generator.hpp>
#include <reel/io.hpp>
#include <reel/open_device.hpp>
#include <reel/precision.hpp>

#include "workload.hpp"

namespace reel::bench {
namespace {

using Clock = std::chrono::steady_clock;

double sum_of_squares(const Tensor& x) {
  const std::vector<double> values = x.to_vector<double>();
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// The first losses of a training workload; else the sum of squares of each result.
std::vector<double> check_values(const Workload& workload, int checked_steps) {
  std::vector<double> check;
  if (workload.checked_loss) {
    for (int i = 0; i < checked_steps; ++i) check.push_back(workload.checked_loss().item<double>());
    return check;
  }
  std::vector<Tensor> results;
  workload.step(results);
  std::ranges::transform(results, std::back_inserter(check), sum_of_squares);
  return check;
}

Workload make_workload(const std::string& name, const std::string& folder, int scale, bool compiles) {
  const Inputs inputs(
      folder.empty() ? std::nullopt : std::optional(io::load(folder + "/" + name + ".safetensors")), scale,
      compiles);
  const std::vector<NamedWorkload> all = all_workloads();
  const auto found = std::ranges::find(all, name, &NamedWorkload::name);
  return found != all.end() ? found->make(inputs) : sized_workload(name, inputs);
}

/// Begins the line of a workload.
void print_check(const std::string& name, const std::vector<double>& check) {
  std::cout << R"({"name": ")" << name << R"(", "check": [)";
  for (std::size_t i = 0; i < check.size(); ++i) {
    std::cout << (i > 0 ? ", " : "");
    std::isfinite(check[i]) ? std::cout << check[i] : std::cout << "NaN";
  }
  std::cout << ']';
}

void check_only(const std::string& name, const Workload& workload, int steps) {
  const Device device = default_device();
  const std::int64_t before = device.stats().fallbacks;
  print_check(name, check_values(workload, steps));
  if (workload.mean_gradients) {
    double total = 0;
    for (const Tensor& mean : workload.mean_gradients()) total += sum_of_squares(mean);
    std::cout << R"(, "gradient_norm": )" << std::sqrt(total);
  }
  std::cout << R"(, "fallbacks": )" << device.stats().fallbacks - before << "}\n" << std::flush;
}

/// A timed turn is `repeats` steps, and then a wait for the device.
void measure(const std::string& name, const Workload& workload, double seconds, int repeats) {
  constexpr int checked_steps = 4;
  const Device device = default_device();
  const std::vector<double> check = check_values(workload, checked_steps);

  std::vector<Tensor> results;
  const auto step = [&] {
    results.clear();
    workload.step(results);
  };
  const auto timed_step = [&] {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < repeats; ++i) step();
    device.synchronize();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count() / repeats;
  };
  // On a software driver a step may take so long that one is enough.
  constexpr double slow_ms = 2000;
  std::vector<double> times{timed_step()};
  if (times[0] < slow_ms || !workload.checked_loss) {
    for (int i = 0; i < 2; ++i) timed_step();
    times.clear();
    double total = 0;
    while (times.size() < 5 || total < seconds * 1e3) total += times.emplace_back(timed_step()) * repeats;
  }
  std::ranges::sort(times);

  results.clear();
  device.reset_peak_memory();
  const DeviceStats before = device.stats();
  step();
  const std::int64_t waits = device.stats().waits - before.waits;
  device.synchronize();
  const DeviceStats after = device.stats();

  print_check(name, check);
  std::cout << R"(, "ms": )" << times[times.size() / 2] << R"(, "dispatches": )"
            << after.dispatches - before.dispatches << R"(, "submits": )" << after.submits - before.submits
            << R"(, "waits": )" << waits << R"(, "allocations": )" << after.allocations - before.allocations
            << R"(, "fallbacks": )" << after.fallbacks - before.fallbacks << R"(, "peak_bytes": )"
            << device.memory().peak_bytes << "}\n"
            << std::flush;
}

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) try {
  const std::vector<reel::bench::NamedWorkload> all = reel::bench::workloads();
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &reel::bench::NamedWorkload::name);
  std::string device = "cpu";
  std::string precision = "standard";
  std::string inputs;
  int threads = 0;
  int scale = 1;
  bool compiles = false;
  double seconds = 1;
  int repeats = 1;
  int checked_steps = 0;
  int seed = 0;

  CLI::App app("Times Reel's workloads.");
  app.add_option("--device", device, "cpu, vulkan or vulkan:N");
  app.add_option("--precision", precision, "standard, exact, bfloat16 or float16");
  app.add_option("--threads", threads, "CPU threads");
  app.add_option("--seconds", seconds, "How long to time each workload");
  app.add_option("--repeats", repeats, "Steps between two waits for the device")->check(CLI::PositiveNumber);
  app.add_option("--check-only", checked_steps, "Give only the answers, of this many training steps")
      ->check(CLI::PositiveNumber);
  app.add_option("--seed", seed, "Of each workload's random inputs");
  app.add_option("--inputs", inputs,
                 "A folder with NAME.safetensors for each workload; without it, inputs are random");
  app.add_flag("--compile", compiles, "Compile the loss of each training step");
  app.add_option("--scale", scale, "Makes each workload this many times as large")
      ->check(CLI::PositiveNumber)
      ->excludes("--inputs");
  app.add_option("names", names, "The workloads; by default all those of a fixed size");
  app.footer(
      "Full-size workloads: train_gpt2, train_resnet_224, infer_resnet\n"
      "Workloads of any size:\n"
      "  matmul:M,K,N:TRANSPOSE_A,TRANSPOSE_B\n"
      "  linear:ROWS,INPUTS,OUTPUTS:BITS   with weights of 32 bits, or in bfloat16\n"
      "  qr:M,N, svd:M,N, eigh:N,N\n"
      "  conv:BATCH,SIDE,INPUTS,OUTPUTS:SIZE,STRIDE   with both gradients\n"
      "  attention:HEADS,QUERIES,KEYS,DEPTH:CAUSAL, layer_norm:ROWS,COLUMNS, softmax:ROWS,COLUMNS   with "
      "gradients\n"
      "  sum:SHAPE:AXES, max:SHAPE:AXES, transpose:SHAPE:ORDER\n"
      "  conv_input:BATCH,SIDE,INPUTS,OUTPUTS:SIZE     the input's gradient, without padding\n"
      "  dilated:BATCH,SIDE,INPUTS,OUTPUTS:SIZE,DILATION, upconv:LENGTH,INPUTS,OUTPUTS:SIZE,STRIDE\n"
      "  gather_view:ROWS,COLUMNS:PICKS, sum_broadcast:ROWS,COLUMNS:AXES, any:SHAPE:AXES\n"
      "  write_rows:ROWS,COLUMNS:WRITES, add_rows:ROWS,COLUMNS, rfft:ROWS,LENGTH");
  CLI11_PARSE(app, argc, argv);

  const reel::DeviceScope scope(reel::open_device(device, {.threads = threads}));
  const reel::PrecisionScope level(reel::parse_precision(precision));
  std::cout.precision(9);
  for (const std::string& name : names) {
    reel::seed(static_cast<std::uint64_t>(seed));
    const reel::bench::Workload workload = reel::bench::make_workload(name, inputs, scale, compiles);
    checked_steps > 0 ? reel::bench::check_only(name, workload, checked_steps)
                      : reel::bench::measure(name, workload, seconds, repeats);
  }
} catch (const std::exception& error) {
  std::cerr << "reel-bench: " << error.what() << '\n';
  return 1;
}
