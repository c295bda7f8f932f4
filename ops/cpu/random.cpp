#include <reel/kernels/random.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "backend.hpp"
#include "kernels.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// The unit numbers in one block of a stream.
template <class T>
using Units = std::array<T, 16 / sizeof(T)>;

template <class T>
Units<T> units_of(const std::array<std::uint32_t, 4>& words) {
  Units<T> units{};
  for (std::size_t i = 0; i < units.size(); ++i) {
    if constexpr (sizeof(T) == 4) {
      units[i] = static_cast<T>(words[i] >> 8U) * 0x1p-24F;
    } else {
      units[i] = static_cast<T>((std::uint64_t{words[2 * i]} << 32U | words[2 * i + 1]) >> 11U) * 0x1p-53;
    }
  }
  return units;
}

/// Fills the output with the stream's unit numbers, after `shape` has changed each block of them in place.
template <class F>
void generate(const RandomStream& stream, const KernelCall& call, const F& shape) {
  const int64_t size = call.outputs[0].size();
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    constexpr int64_t width = 16 / sizeof(T);
    T* out = call.output<T>();
    CpuBackend::of(call).threads().for_ranges(ceil_div(size, width), 64, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        Units<T> values = units_of<T>(stream.block(static_cast<std::uint64_t>(block)));
        shape(values);
        std::copy_n(values.begin(), std::min(width, size - block * width), out + block * width);
      }
    });
  });
}

void random_uniform(const kernels::RandomUniform& kernel, const KernelCall& call) {
  generate(kernel.stream, call, [&]<class T, std::size_t N>(std::array<T, N>& values) {
    const auto low = static_cast<T>(kernel.low);
    const auto high = static_cast<T>(kernel.high);
    for (T& value : values) {
      value = low + (high - low) * value;
      if (value >= high) value = low;
    }
  });
}

void random_normal(const kernels::RandomNormal& kernel, const KernelCall& call) {
  generate(kernel.stream, call, [&]<class T, std::size_t N>(std::array<T, N>& values) {
    for (std::size_t i = 0; i < N; i += 2) {
      const T radius = static_cast<T>(kernel.stddev) * std::sqrt(-2 * std::log(1 - values[i]));
      const T angle = 2 * std::numbers::pi_v<T> * values[i + 1];
      values[i] = static_cast<T>(kernel.mean) + radius * std::cos(angle);
      values[i + 1] = static_cast<T>(kernel.mean) + radius * std::sin(angle);
    }
  });
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add<kernels::RandomUniform>(random_uniform);
  table.add<kernels::RandomNormal>(random_normal);
}

}  // namespace reel::cpu_backend
