#include <reel/kernels/signal.hpp>

#include <algorithm>
#include <cstdint>

#include "backend.hpp"
#include "long_sum.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Writes elements `begin` to `end` of one signal, from `count` frames of `length` that lie `step` apart.
template <class T>
void add_frames(const T* frames, int64_t count, int64_t length, int64_t step, int64_t begin, int64_t end,
                T* signal) {
  std::fill(signal + begin, signal + end, T{0});
  for (int64_t f = begin < length ? 0 : (begin - length) / step + 1; f < count && f * step < end; ++f) {
    const T* frame = frames + f * length;
    const int64_t start = f * step;
    const int64_t stop = std::min(end, start + length);
    for (int64_t i = std::max(begin, start); i < stop; ++i) signal[i] += frame[i - start];
  }
}

void overlap_add(const kernels::OverlapAdd& kernel, const KernelCall& call) {
  const kernels::Frame& frame = kernel.frame;
  if (runs_in_float64(kernel, call, std::min(frame.count, ceil_div(frame.length, frame.step)))) return;
  const Tensor& y = call.outputs[0];
  const bool pairs = dtypes::complexes.contains(y.dtype());
  // The later axes, and the parts of a complex number, only make each sample wider.
  const int64_t width = y.strides()[frame.axis] * (pairs ? 2 : 1);
  const int64_t line = kernel.samples * width;
  const int64_t lines = y.shape().slice(0, frame.axis).product();
  const int64_t step = std::min(frame.step, kernel.samples) * width;
  visit_number(detail::part_dtype(y.dtype()), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(
        lines * line, 1 + call.inputs[0].size() / y.size(), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin / line; i * line < end; ++i) {
            add_frames(call.input<T>(0) + i * frame.count * frame.length * width, frame.count,
                       frame.length * width, step, std::max<int64_t>(begin - i * line, 0),
                       std::min(end - i * line, line), call.output<T>() + i * line);
          }
        });
  });
}

}  // namespace

void add_signal_kernels(KernelTable& table) {
  table.add<kernels::OverlapAdd>(overlap_add, {.dtypes = dtypes::wide_numbers | dtypes::complexes});
}

}  // namespace reel::cpu_backend
