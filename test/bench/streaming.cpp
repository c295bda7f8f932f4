// Times small audio models on a real-time device, a sample at a time and in blocks.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <span>
#include <tuple>
#include <vector>

#include <reel/reel.hpp>

namespace {

namespace nn = reel::nn;
using reel::Tensor;

constexpr int block_samples = 64;

/// The median microseconds for each sample, where `process` maps `[1, samples, 1]` to the same.
template <class Process>
double time_per_sample(int samples, Process process) {
  constexpr int round_samples = 64 * block_samples;
  std::vector<float> audio(static_cast<std::size_t>(samples), 0.5F);
  std::vector<float> output(audio.size());
  std::vector<double> times(41);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < round_samples; done += samples)
      process(reel::borrow(std::span(audio), {1, samples, 1})).copy_to(output);
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           round_samples;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// `step` takes the samples and `States` tensors of state, and gives an array of the output and the new
/// state.
template <std::size_t States, class Step>
void report(const char* name, const Step& step) {
  const auto measure = [](int samples, const auto& f) {
    std::array<Tensor, States + 1> carried;
    return time_per_sample(samples, [&](Tensor x) {
      carried[0] = std::move(x);
      carried = std::apply(f, carried);
      return carried[0];
    });
  };
  const auto compiled = reel::compile(step);
  std::printf("%-14s%12.3f%12.3f%12.3f%12.3f\n", name, measure(1, step), measure(1, compiled),
              measure(block_samples, step), measure(block_samples, compiled));
}

void report_lstm() {
  const nn::Lstm lstm(1, 32);
  const nn::Linear head(32, 1);
  report<2>("lstm", [&](const Tensor& x, const Tensor& h, const Tensor& c) {
    const auto [y, state] = lstm(x, nn::RecurrentState{h, c});
    return std::array{head(y), state.h, state.c};
  });
}

/// Ten layers of 16 channels and three taps, whose dilations double.
void report_convolutions() {
  constexpr std::size_t depth = 10;
  constexpr int channels = 16;
  std::vector<nn::CausalConv1d> layers;
  layers.reserve(depth);
  for (std::size_t i = 0; i < depth; ++i)
    layers.emplace_back(i == 0 ? 1 : channels, i + 1 == depth ? 1 : channels, 3,
                        nn::CausalConvOptions{.dilation = 1 << i});
  report<depth>("convolutions", [&](const auto&... given) {
    std::array carried{given...};
    for (std::size_t i = 0; i < depth; ++i) {
      auto [y, history] = layers[i](carried[0], carried[i + 1]);
      carried[0] = tanh(std::move(y));
      carried[i + 1] = std::move(history);
    }
    return carried;
  });
}

}  // namespace

int main() try {
  const reel::DeviceScope scope(
      reel::make_cpu_device({.threads = 1, .arena_bytes = 16 << 20, .weight_cache_bytes = 1 << 20}));
  std::printf("%-14s%24s%24s\n%-14s%12s%12s%12s%12s\n", "us a sample", "one at a time", "blocks of 64", "",
              "eager", "compiled", "eager", "compiled");
  report_lstm();
  report_convolutions();
} catch (const std::exception& error) {
  std::fprintf(stderr, "reel-bench-streaming: %s\n", error.what());
  return 1;
}
