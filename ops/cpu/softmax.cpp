#include <reel/kernels/softmax.hpp>

#include <cstdint>

#include <reel/detail/message.hpp>

#include "backend.hpp"
#include "simd/softmax.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Calls `f(loops, row, length, to)` for each row of the first input, to write that row of the last output.
template <class F>
void each_row(const KernelCall& call, const F& f) {
  const std::size_t last = call.outputs.size() - 1;
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& x = call.inputs[0];
  const int64_t length = x.shape().back();
  visit_float(x.dtype(), [&]<class T>(T) {
    backend.threads().for_ranges(x.size() / length, 2 * length + 32, [&](int64_t begin, int64_t end) {
      T* y = storage::address<T>(call.outputs[last]);
      StreamingStore(call, last).write(y, begin, end, length, [&](int64_t first, int64_t rows, T* to) {
        for (int64_t r = 0; r < rows; ++r)
          f(backend.loops<SoftmaxLoops<T>>(), first + r, length, to + r * length);
      });
    });
  });
}

void softmax(const kernels::Softmax& kernel, const KernelCall& call) {
  each_row(call, [&]<class T>(const SoftmaxLoops<T>& loops, int64_t row, int64_t length, T* to) {
    loops.forward(call.input<T>(0) + row * length, length, kernel.log, -1, to);
  });
}

void softmax_grad(const kernels::SoftmaxGrad& kernel, const KernelCall& call) {
  each_row(call, [&]<class T>(const SoftmaxLoops<T>& loops, int64_t row, int64_t length, T* to) {
    loops.backward(call.input<T>(0) + row * length, call.input<T>(1) + row * length, length, kernel.log, to);
  });
}

void cross_entropy(const kernels::CrossEntropy& /*kernel*/, const KernelCall& call) {
  each_row(call, [&]<class T>(const SoftmaxLoops<T>& loops, int64_t row, int64_t length, T* to) {
    int64_t label = 0;
    visit_index(call.inputs[1].dtype(), [&]<class I>(I) { label = call.input<I>(1)[row]; });
    if (label < 0 || label >= length) {
      detail::fail(kernels::CrossEntropy::name, "label ", label, " is out of range for ", length, " classes");
    }
    call.output<T>(0)[row] = 0 - loops.forward(call.input<T>(0) + row * length, length, false, label, to);
    to[label] -= 1;
  });
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table.add<kernels::Softmax>(softmax, {.dtypes = dtypes::floats});
  table.add<kernels::SoftmaxGrad>(softmax_grad, {.dtypes = dtypes::floats});
  table.add<kernels::CrossEntropy>(cross_entropy, {.dtypes = dtypes::floats | dtypes::indices});
}

}  // namespace reel::cpu_backend
