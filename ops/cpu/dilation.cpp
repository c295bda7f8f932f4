#include <reel/kernels/dilation.hpp>

#include <cmath>
#include <cstdint>

#include "backend.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::Window;
using kernels::WindowAxis;
using std::int64_t;

/// Calls `f(position, tap)`, both row-major, for the real taps of the window at `pixel` of its image.
template <class F>
void each_real_tap(const Window& window, int64_t pixel, const F& f) {
  const WindowAxis& depth = window.axes[0];
  const WindowAxis& height = window.axes[1];
  const WindowAxis& width = window.axes[2];
  const auto along = [](const WindowAxis& axis, int64_t output, const auto& visit) {
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      const int64_t source = axis.source(output, tap);
      if (source >= 0 && source < axis.input) visit(source, tap);
    }
  };
  along(depth, pixel / width.output / height.output, [&](int64_t z, int64_t i) {
    along(height, pixel / width.output % height.output, [&](int64_t y, int64_t j) {
      along(width, pixel % width.output, [&](int64_t x, int64_t k) {
        f((z * height.input + y) * width.input + x, (i * height.size + j) * width.size + k);
      });
    });
  });
}

template <class T>
void find_winners(const Window& window, const KernelCall& call, int64_t begin, int64_t end) {
  const int64_t channels = call.outputs[0].shape().back();
  const int64_t pixels = window.dims(&WindowAxis::output).product();
  const int64_t image_size = call.inputs[0].size() / window.batch;
  const T* filter = call.input<T>(1);
  const detail::Scratch<T> best(call.backend.pool(), channels);
  for (int64_t i = begin; i < end; ++i) {
    const T* image = call.input<T>(0) + i / pixels * image_size;
    auto* positions = call.output<std::int32_t>(0) + i * channels;
    auto* weights = call.output<std::int32_t>(1) + i * channels;
    bool first = true;
    each_real_tap(window, i % pixels, [&](int64_t position, int64_t tap) {
      for (int64_t c = 0; c < channels; ++c) {
        const T value = image[position * channels + c] + filter[tap * channels + c];
        if (!first && (value <= best[c] || std::isnan(best[c]))) continue;
        best[c] = value;
        positions[c] = static_cast<std::int32_t>(position);
        weights[c] = static_cast<std::int32_t>(tap * channels + c);
      }
      first = false;
    });
  }
}

void dilation_argmax(const kernels::DilationArgmax& kernel, const KernelCall& call) {
  const Tensor& positions = call.outputs[0];
  CpuBackend::of(call).threads().for_ranges(
      positions.size() / positions.shape().back(), call.inputs[1].size(), [&](int64_t begin, int64_t end) {
        visit_float(call.inputs[0].dtype(),
                    [&]<class T>(T) { find_winners<T>(kernel.window, call, begin, end); });
      });
}

}  // namespace

void add_dilation_kernels(KernelTable& table) {
  table.add<kernels::DilationArgmax>(dilation_argmax, {.dtypes = dtypes::floats | DTypeSet{DType::int32}});
}

}  // namespace reel::cpu_backend
