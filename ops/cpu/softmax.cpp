#include <reel/kernels/softmax.hpp>

#include <cstdint>

#include <reel/detail/message.hpp>

#include "backend.hpp"
#include "kernels.hpp"
#include "simd/softmax.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Calls `f(loops, row, length)` for each row of the first input.
template <class F>
void each_row(const KernelCall& call, const F& f) {
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& x = call.inputs[0];
  const int64_t length = x.shape().back();
  visit_float(x.dtype(), [&]<class T>(T) {
    backend.threads().for_ranges(x.size() / length, 2 * length + 32, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) f(backend.loops<SoftmaxLoops<T>>(), row, length);
    });
  });
}

void softmax(const kernels::Softmax& kernel, const KernelCall& call) {
  each_row(call, [&]<class T>(const SoftmaxLoops<T>& loops, int64_t row, int64_t length) {
    loops.forward(call.input<T>(0) + row * length, length, kernel.log, 0, call.output<T>() + row * length);
  });
}

void softmax_grad(const kernels::SoftmaxGrad& kernel, const KernelCall& call) {
  each_row(call, [&]<class T>(const SoftmaxLoops<T>& loops, int64_t row, int64_t length) {
    loops.backward(call.input<T>(0) + row * length, call.input<T>(1) + row * length, length, kernel.log,
                   call.output<T>() + row * length);
  });
}

void cross_entropy(const kernels::CrossEntropy& /*kernel*/, const KernelCall& call) {
  const bool wide = call.inputs[1].dtype() == DType::int64;
  each_row(call, [&]<class T>(const SoftmaxLoops<T>& loops, int64_t row, int64_t length) {
    const int64_t label = wide ? call.input<int64_t>(1)[row] : call.input<std::int32_t>(1)[row];
    if (label < 0 || label >= length) {
      detail::fail(kernels::CrossEntropy::name, "label ", label, " is out of range for ", length, " classes");
    }
    T* slopes = call.output<T>(1) + row * length;
    call.output<T>(0)[row] = 0 - loops.forward(call.input<T>(0) + row * length, length, false, label, slopes);
    slopes[label] -= 1;
  });
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table.add<kernels::Softmax>(softmax);
  table.add<kernels::SoftmaxGrad>(softmax_grad);
  table.add<kernels::CrossEntropy>(cross_entropy);
}

}  // namespace reel::cpu_backend
