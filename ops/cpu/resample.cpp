#include <reel/kernels/resample.hpp>

#include <algorithm>
#include <cstdint>

#include "backend.hpp"
#include "long_sum.hpp"

namespace reel::cpu_backend {
namespace {

/// `out += weight * x`. The compiler makes one SIMD instruction of each group, even at -O2.
template <class T>
void add_scaled(const T* __restrict x, T weight, std::int64_t count, T* __restrict out) {
  constexpr std::int64_t group = 4;
  std::int64_t i = 0;
  for (; i + group <= count; i += group) {
    for (std::int64_t k = 0; k < group; ++k) out[i + k] += weight * x[i + k];
  }
  for (; i < count; ++i) out[i] += weight * x[i];
}

void resample(const kernels::Resample& kernel, const KernelCall& call) {
  const kernels::ResampleMatrix matrix(kernel, call.backend.pool());
  if (runs_in_float64(kernel, call, matrix.longest_row)) return;
  const Tensor& y = call.outputs[0];
  const std::int64_t inner = y.shape().slice(kernel.axis + 1, y.rank()).product();
  const std::int64_t block = call.inputs[0].shape(kernel.axis) * inner;
  visit_float(y.dtype(), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(
        y.size() / inner, inner * matrix.longest_row, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t line = begin; line < end; ++line) {
            const std::int64_t row = line % matrix.rows;
            const T* x = call.input<T>(0) + line / matrix.rows * block;
            T* out = call.output<T>() + line * inner;
            std::fill_n(out, inner, T{0});
            for (std::int64_t entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry) {
              add_scaled(x + matrix.columns[entry] * inner, static_cast<T>(matrix.weights[entry]), inner,
                         out);
            }
          }
        });
  });
}

}  // namespace

void add_resample_kernels(KernelTable& table) {
  table.add<kernels::Resample>(resample, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
