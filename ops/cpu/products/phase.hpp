#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include <reel/kernels/window.hpp>

#include "thread_pool.hpp"

namespace reel::cpu_backend {

/// The input positions `offset + q * stride` along one axis. All of them meet the same taps, `first_tap + j *
/// tap_step`, at output `q + first_output - j * output_step`; so no multiplication is spent on the gaps
/// between strides.
struct Phase {
  Phase(const kernels::WindowAxis& axis, std::int64_t offset)
      : positions(ceil_div(axis.input - offset, axis.stride)),
        tap_step(axis.stride / std::gcd(axis.stride, axis.dilation)),
        output_step(axis.dilation * tap_step / axis.stride) {
    const auto distance = [&] { return offset + axis.before - first_tap * axis.dilation; };
    while (first_tap < axis.size && distance() % axis.stride != 0) ++first_tap;
    taps = ceil_div(axis.size - first_tap, tap_step);
    if (taps == 0) first_tap = 0;
    first_output = taps > 0 ? distance() / axis.stride : 0;
  }

  std::int64_t positions;
  std::int64_t tap_step;
  std::int64_t output_step;
  std::int64_t first_tap = 0;
  std::int64_t taps = 0;
  std::int64_t first_output = 0;
};

/// How many phases have a position.
inline std::int64_t phase_count(const kernels::WindowAxis& axis) { return std::min(axis.stride, axis.input); }

}  // namespace reel::cpu_backend
