#include <reel/kernels/norm.hpp>

#include <cmath>
#include <cstdint>

#include <reel/ops/elementwise.hpp>

#include "backend.hpp"
#include "channel_norm.hpp"
#include "simd/norm.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using std::int64_t;

template <class T>
void normalize_by_channel(double epsilon, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const int64_t channels = call.outputs[0].shape().back();
  const T* scale = call.input<T>(3);
  const T* offset = call.input<T>(4);
  const Scratch<T> factors(backend.pool(), channels);
  const Scratch<T> offsets(backend.pool(), channels);
  for (int64_t c = 0; c < channels; ++c) {
    factors[c] = static_cast<T>((scale != nullptr ? scale[c] : 1) / std::sqrt(call.input<T>(2)[c] + epsilon));
    offsets[c] = offset != nullptr ? offset[c] : 0;
  }
  backend.threads().for_ranges(call.outputs[0].size() / channels, channels, [&](int64_t begin, int64_t end) {
    StreamingStore(call).write(call.output<T>(), begin, end, channels, [&](int64_t row, int64_t rows, T* to) {
      backend.loops<NormLoops<T>>().affine(call.input<T>(0) + row * channels, call.input<T>(1),
                                           factors.data(), offsets.data(), rows, channels, to);
    });
  });
}

void batch_norm(const kernels::BatchNorm& kernel, const KernelCall& call) {
  const Inputs& in = call.inputs;
  bool by_channel = in[0].rank() > 0;
  for (int i = 1; by_channel && i < in.size(); ++i) {
    by_channel = !in.has(i) || (in[i].rank() > 0 && in[i].size() == in[i].shape().back() &&
                                in[i].size() == in[0].shape().back());
  }
  if (by_channel)
    return visit_float(in[0].dtype(), [&]<class T>(T) { normalize_by_channel<T>(kernel.epsilon, call); });
  const Tensor factor = (in.has(3) ? Operand(in[3]) : Operand(1)) / sqrt(in[2] + kernel.epsilon);
  call.backend.copy(multiply_add(in[0] - in[1], factor, in.has(4) ? Operand(in[4]) : Operand(0)),
                    call.outputs[0]);
}

void running_statistics(const kernels::RunningStatistics& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    for (int i = 0; i < 2; ++i) {
      const auto kept = static_cast<T>(1 - kernel.momentum);
      const auto share = static_cast<T>(kernel.momentum * (i == 0 ? 1 : kernel.correction));
      const T* running = call.input<T>(i);
      const T* batch = call.input<T>(i + 2);
      T* blended = call.output<T>(i);
      for (int64_t c = 0, end = call.outputs[0].size(); c < end; ++c)
        blended[c] = running[c] * kept + batch[c] * share;
    }
  });
}

}  // namespace

void add_norm_kernels(KernelTable& table) {
  table.add<kernels::BatchNorm>(batch_norm, {.dtypes = dtypes::floats});
  table.add<kernels::BatchNormTraining>(
      [](auto& kernel, auto& call) { channel_norm({kernel.epsilon}, call); }, {.dtypes = dtypes::floats});
  table.add<kernels::BatchNormTrainingGrad>(
      [](auto& kernel, auto& call) { channel_norm_grad({{kernel.epsilon}}, call); },
      {.dtypes = dtypes::floats});
  table.add<kernels::RunningStatistics>(running_statistics, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
