#include <reel/kernels/scan.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "backend.hpp"

namespace reel::cpu_backend {
namespace {

/// How many neighbouring lines advance together.
constexpr std::int64_t most_lanes = 256;

/// float32 runs in float64, so that a long axis loses no digits.
template <class T>
using State = std::conditional_t<std::is_same_v<T, float>, double, T>;

/// `advance(state, position)` is the state after the element at `position`.
template <class T, class Advance>
void scan_lines(const kernels::Scan& kernel, const KernelCall& call, State<T> initial, Advance advance) {
  const Shape& shape = call.outputs[0].shape();
  const std::int64_t length = shape[kernel.axis];
  const std::int64_t inner = shape.slice(kernel.axis + 1, shape.size()).product();
  const std::int64_t lines = shape.product() / length;
  const std::int64_t step = kernel.reverse ? -inner : inner;
  const bool exclusive = kernel.exclusive;
  T* y = call.output<T>();
  const auto visit = [=](State<T>& state, std::int64_t position) {
    const State<T> next = advance(state, position);
    y[position] = static_cast<T>(exclusive ? state : next);
    state = next;
  };
  CpuBackend::of(call).threads().for_ranges(lines, length, [&](std::int64_t line, std::int64_t end) {
    std::array<State<T>, most_lanes> storage;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    State<T>* states = storage.data();
    while (line < end) {
      const std::int64_t lanes = std::min({most_lanes, end - line, inner - line % inner});
      std::int64_t position =
          (line / inner * length + (kernel.reverse ? length - 1 : 0)) * inner + line % inner;
      if (lanes == 1) {
        State<T> state = initial;
        for (std::int64_t i = 0; i < length; ++i, position += step) visit(state, position);
      } else {
        std::fill_n(states, lanes, initial);
        for (std::int64_t i = 0; i < length; ++i, position += step) {
          for (std::int64_t lane = 0; lane < lanes; ++lane) visit(states[lane], position + lane);
        }
      }
      line += lanes;
    }
  });
}

void scan(const kernels::Scan& kernel, const KernelCall& call) {
  visit_number(call.outputs[0].dtype(), [&]<class T>(T) {
    const T* a = call.input<T>(0);
    const T* b = call.input<T>(1);
    if (a == nullptr) {
      scan_lines<T>(kernel, call, 0, [=](State<T> y, std::int64_t i) { return y + b[i]; });
    } else if (b == nullptr) {
      scan_lines<T>(kernel, call, 1, [=](State<T> y, std::int64_t i) { return a[i] * y; });
    } else {
      scan_lines<T>(kernel, call, 0, [=](State<T> y, std::int64_t i) { return a[i] * y + b[i]; });
    }
  });
}

}  // namespace

void add_scan_kernels(KernelTable& table) {
  table.add<kernels::Scan>(scan, {.dtypes = dtypes::wide_numbers});
}

}  // namespace reel::cpu_backend
