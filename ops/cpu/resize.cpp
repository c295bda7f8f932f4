#include <reel/kernels/resize.hpp>

#include <cstdint>
#include <cstring>

#include "backend.hpp"
#include "kernels.hpp"
#include "simd/resize.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

void resize_nearest(const kernels::ResizeNearest& kernel, const KernelCall& call) {
  const auto& height = kernel.height;
  const auto& width = kernel.width;
  const Tensor& y = call.outputs[0];
  const int64_t pixel = y.shape().back() * static_cast<int64_t>(size_of(y.dtype()));
  const int64_t row_bytes = width.output * pixel;
  const detail::Scratch<int64_t> columns(call.backend.pool(), width.output);
  for (int64_t x = 0; x < width.output; ++x) columns[x] = width.source(x) * pixel;
  const auto source_row = [&](int64_t row) {
    return row / height.output * height.input + height.source(row % height.output);
  };

  CpuBackend::of(call).threads().for_ranges(
      y.shape()[0] * height.output, y.strides()[1], [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          std::byte* to = call.output<std::byte>() + row * row_bytes;
          if (row > begin && source_row(row) == source_row(row - 1)) {
            std::memcpy(to, to - row_bytes, static_cast<std::size_t>(row_bytes));
            continue;
          }
          const std::byte* from = call.input<std::byte>(0) + source_row(row) * width.input * pixel;
          for (int64_t x = 0; x < width.output; ++x)
            std::memcpy(to + x * pixel, from + columns[x], static_cast<std::size_t>(pixel));
        }
      });
}

void resize_nearest_grad(const kernels::ResizeNearestGrad& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const auto& height = kernel.height;
  const auto& width = kernel.width;
  const Tensor& dx = call.outputs[0];
  const int64_t channels = dx.shape().back();
  const int64_t rows = dx.shape()[0] * height.input;
  const detail::Scratch<int64_t> bounds(backend.pool(), width.input + 1);
  for (int64_t x = 0; x <= width.input; ++x) bounds[x] = width.first_target(x);

  visit_float(dx.dtype(), [&]<class T>(T) {
    backend.threads().for_ranges(
        rows, (call.inputs[0].size() + dx.size()) / rows, [&](int64_t begin, int64_t end) {
          for (int64_t row = begin; row < end; ++row) {
            const int64_t first = height.first_target(row % height.input);
            const T* dy =
                call.input<T>(0) + (row / height.input * height.output + first) * width.output * channels;
            backend.loops<ResizeLoops<T>>().sum_boxes(
                dy, width.output * channels, height.first_target(row % height.input + 1) - first,
                bounds.data(), width.input, channels, call.output<T>() + row * width.input * channels);
          }
        });
  });
}

}  // namespace

void add_resize_kernels(KernelTable& table) {
  table.add<kernels::ResizeNearest>(resize_nearest);
  table.add<kernels::ResizeNearestGrad>(resize_nearest_grad);
}

}  // namespace reel::cpu_backend
