// Prints the speed of large matrix products as a share of what the processor's multipliers can do. The two
// are measured in turn, since the clock and the neighbours of a machine change from second to second.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>
#include <vector>

#include <immintrin.h>

#include <reel/cpu_device.hpp>
#include <reel/detail/platform.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/random.hpp>

namespace {

constexpr int chains = 12;
constexpr int turns = 4'000'000;
volatile float opaque = 0.5F;

// Each gives the floating-point operations that it did.
#define DEFINE_SPIN(name, features, prefix, Register)                                                    \
  [[gnu::target(features)]] double name() {                                                              \
    Register sums[chains];                                                                               \
    for (Register & sum : sums) sum = prefix##_set1_ps(opaque);                                          \
    const Register factor = prefix##_set1_ps(opaque);                                                    \
    for (int turn = 0; turn < turns; ++turn) {                                                           \
      _Pragma("GCC unroll 12") for (Register & sum : sums) sum = prefix##_fmadd_ps(sum, factor, factor); \
    }                                                                                                    \
    for (const Register& sum : sums) [[maybe_unused]]                                                    \
      const volatile float kept = sum[0];                                                                \
    return 2.0 * chains * turns * sizeof(Register) / sizeof(float);                                      \
  }
DEFINE_SPIN(spin_avx2, "avx2,fma", _mm256, __m256)
DEFINE_SPIN(spin_avx512, "avx512f", _mm512, __m512)

/// The GFLOP/s of `f`, which gives its operations.
template <class F>
double rate(const F& f) {
  const auto start = std::chrono::steady_clock::now();
  const double operations = f();
  return operations /
         std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(const char* set, double (*spin)()) {
  constexpr int n = 2048;
  const int threads = reel::detail::platform::usable_cores();
  const reel::Device device = reel::make_cpu_device({.threads = threads, .instruction_set = set});
  const reel::Tensor a = reel::random_normal({n, n}, 0, 1, {.device = device});
  const reel::Tensor b = reel::random_normal({n, n}, 0, 1, {.device = device});
  for (const int form : {0, 1, 2, 3}) {
    std::vector<double> peaks;
    std::vector<double> products;
    for (int round = 0; round < 15; ++round) {
      products.push_back(rate([&] { return matmul(a, b, {form / 2 == 1, form % 2 == 1}), 2.0 * n * n * n; }));
      peaks.push_back(rate([&] {
        std::vector<std::jthread> others(static_cast<std::size_t>(threads - 1));
        for (std::jthread& thread : others) thread = std::jthread(spin);
        return threads * spin();
      }));
    }
    std::printf("%-7s %c%c  %5.0f of %5.0f GFLOP/s  %3.0f%%\n", set, "NT"[form / 2], "NT"[form % 2],
                median(products), median(peaks), 100 * median(products) / median(peaks));
  }
}

}  // namespace

int main() try {
  for (const std::string& set : reel::cpu_instruction_sets()) {
    if (set == "avx2" || set == "avx512") measure(set.c_str(), set == "avx2" ? spin_avx2 : spin_avx512);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "reel-peak: %s\n", error.what());
  return 1;
}
