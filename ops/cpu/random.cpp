#include <reel/kernels/random.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "backend.hpp"
#include "simd/random.hpp"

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
      constexpr int64_t chunk = 8 * philox_batch;
      std::array<std::array<std::uint32_t, 4>, chunk> words{};
      for (int64_t block = begin; block < end; ++block) {
        const int64_t i = (block - begin) % chunk;
        if (i == 0) {
          CpuBackend::of(call).loops<RandomLoops<T>>().words(
              stream.key, stream.draw, static_cast<std::uint64_t>(block), std::min(chunk, end - block),
              reinterpret_cast<std::uint32_t*>(words.data()));
        }
        Units<T> values = units_of<T>(words.data()[i]);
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

/// Sets each element of the output to `draw(its first block's number)`.
template <class T, class F>
void generate_each(const KernelCall& call, const F& draw) {
  T* out = call.output<T>();
  CpuBackend::of(call).threads().for_ranges(call.outputs[0].size(), 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) out[i] = draw(static_cast<std::uint64_t>(i));
  });
}

void random_uniform_int(const kernels::RandomUniformInt& kernel, const KernelCall& call) {
  const auto choices = static_cast<std::uint64_t>(kernel.high - kernel.low);
  const std::uint64_t surplus = (std::uint64_t{1} << 32U) % choices;
  generate_each<std::int32_t>(call, [&](std::uint64_t block) {
    for (;; block += kernels::retry_stride) {
      for (const std::uint32_t word : kernel.stream.block(block)) {
        const std::uint64_t scaled = word * choices;
        if ((scaled & 0xFFFFFFFFU) >= surplus)
          return static_cast<std::int32_t>(kernel.low + static_cast<int64_t>(scaled >> 32U));
      }
    }
  });
}

/// log(1 + w) less the first three terms of its series, which would cancel near 0.
double log1p_tail(double w) {
  if (std::abs(w) < 1.0 / 32) return w * w * w * w * (-1.0 / 4 + w * (1.0 / 5 + w * (-1.0 / 6 + w / 7)));
  return std::log1p(w) - w * (1 + w * (-1.0 / 2 + w / 3));
}

template <class T>
T draw_gamma(const kernels::RandomGamma& kernel, std::uint64_t block) {
  const bool raised = kernel.alpha < 1;
  const double d = kernel.alpha + (raised ? 2.0 / 3 : -1.0 / 3);
  for (;;) {
    std::array<double, 4> u{};
    for (double* next = u.data(); next != u.data() + u.size(); block += kernels::retry_stride)
      next = std::ranges::copy(units_of<T>(kernel.stream.block(block)), next).out;
    const double w = std::sqrt(-2 * std::log(1 - u[0]) / d) / 3 * std::cos(2 * std::numbers::pi * u[1]);
    if (w <= -1 || std::log(1 - u[2]) > 3 * (d * log1p_tail(w))) continue;
    const double factor = raised ? std::pow(1 - u[3], 1 / kernel.alpha) : 1;
    const double value = d * (1 + w) * (1 + w) * (1 + w) * factor / kernel.beta;
    return std::max(static_cast<T>(value), std::numeric_limits<T>::min());
  }
}

void random_gamma(const kernels::RandomGamma& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    generate_each<T>(call, [&](std::uint64_t block) { return draw_gamma<T>(kernel, block); });
  });
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add<kernels::RandomUniform>(random_uniform, {.dtypes = dtypes::floats});
  table.add<kernels::RandomNormal>(random_normal, {.dtypes = dtypes::floats});
  table.add<kernels::RandomUniformInt>(random_uniform_int, {.dtypes = {DType::int32}});
  table.add<kernels::RandomGamma>(random_gamma, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
