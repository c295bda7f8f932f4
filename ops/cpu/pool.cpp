#include <reel/kernels/pool.hpp>

#include <algorithm>
#include <cstdint>

#include "backend.hpp"
#include "long_sum.hpp"
#include "simd/pool.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::Window;
using kernels::WindowAxis;
using std::int64_t;

int64_t rows_in_image(const Window& window) { return window.axes[0].output * window.axes[1].output; }

/// Shares out the output rows.
template <class F>
void forward(const Window& window, const KernelCall& call, const F& f) {
  CpuBackend& backend = CpuBackend::of(call);
  const int64_t channels = call.outputs[0].shape().back();
  const int64_t cost = window.axes[2].output * channels * window.dims(&WindowAxis::size).product();
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    backend.threads().for_ranges(window.batch * rows_in_image(window), cost, [&](int64_t begin, int64_t end) {
      f(backend.loops<PoolLoops<T>>(), PoolPart{&window, channels, begin, end});
    });
  });
}

/// Shares out the images, since windows may overlap within one. Each is zeroed just before it is added to.
template <class K, class F>
void backward(const K& kernel, const KernelCall& call, const F& f) {
  const Window& window = kernel.window;
  int64_t overlapping = 1;
  for (const WindowAxis& axis : window.axes) overlapping *= axis.spanning_windows();
  if (runs_in_float64(kernel, call, overlapping)) return;
  CpuBackend& backend = CpuBackend::of(call);
  const int64_t channels = call.outputs[0].shape().back();
  const int64_t image = call.outputs[0].size() / window.batch;
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    backend.threads().for_ranges(window.batch, image, [&](int64_t begin, int64_t end) {
      for (int64_t n = begin; n < end; ++n) {
        std::fill_n(call.output<T>() + n * image, image, T{0});
        f(backend.loops<PoolLoops<T>>(),
          PoolPart{&window, channels, n * rows_in_image(window), (n + 1) * rows_in_image(window)});
      }
    });
  });
}

void max_pool(const kernels::MaxPool& kernel, const KernelCall& call) {
  forward(kernel.window, call, [&]<class T>(const PoolLoops<T>& loops, const PoolPart& part) {
    loops.max(part, call.input<T>(0), call.output<T>(0), call.output<std::int32_t>(1));
  });
}

void max_pool_grad(const kernels::MaxPoolGrad& kernel, const KernelCall& call) {
  backward(kernel, call, [&]<class T>(const PoolLoops<T>& loops, const PoolPart& part) {
    loops.max_backward(part, call.input<T>(0), call.input<std::int32_t>(1), call.output<T>());
  });
}

void max_pool_select(const kernels::MaxPoolSelect& kernel, const KernelCall& call) {
  const int64_t positions = kernel.window.dims(&WindowAxis::input).product();
  const int64_t row_length = kernel.window.axes[2].output * call.outputs[0].shape().back();
  const auto* argmax = call.input<std::int32_t>(1);
  forward(kernel.window, call, [&]<class T>(const PoolLoops<T>&, const PoolPart& part) {
    for (int64_t row = part.first_row; row < part.end_row; ++row) {
      const T* image = call.input<T>(0) + row / rows_in_image(kernel.window) * positions * part.channels;
      for (int64_t i = row * row_length; i < (row + 1) * row_length; ++i) {
        call.output<T>()[i] = argmax[i] >= 0 && argmax[i] < positions
                                  ? image[argmax[i] * part.channels + i % part.channels]
                                  : T{0};
      }
    }
  });
}

void avg_pool(const kernels::AvgPool& kernel, const KernelCall& call) {
  // Each line of a window is summed, and then the lines.
  const auto& [depth, height, width] = kernel.window.axes;
  if (runs_in_float64(kernel, call, std::max(depth.size * height.size, width.size))) return;
  forward(kernel.window, call, [&]<class T>(const PoolLoops<T>& loops, const PoolPart& part) {
    loops.average(part, call.input<T>(0), call.output<T>());
  });
}

void avg_pool_grad(const kernels::AvgPoolGrad& kernel, const KernelCall& call) {
  backward(kernel, call, [&]<class T>(const PoolLoops<T>& loops, const PoolPart& part) {
    loops.average_backward(part, call.input<T>(0), call.output<T>());
  });
}

}  // namespace

void add_pool_kernels(KernelTable& table) {
  table.add<kernels::MaxPool>(max_pool, {.dtypes = dtypes::floats | DTypeSet{DType::int32}});
  table.add<kernels::MaxPoolGrad>(max_pool_grad, {.dtypes = dtypes::floats | DTypeSet{DType::int32}});
  table.add<kernels::MaxPoolSelect>(max_pool_select, {.dtypes = dtypes::floats | DTypeSet{DType::int32}});
  table.add<kernels::AvgPool>(avg_pool, {.dtypes = dtypes::floats});
  table.add<kernels::AvgPoolGrad>(avg_pool_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
