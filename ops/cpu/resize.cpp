#include <reel/kernels/resize.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backend.hpp"
#include "long_sum.hpp"
#include "simd/resize.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// The most output pixels that stem from one input pixel along either axis.
template <class K>
int64_t most_copies(const K& kernel) {
  return std::max(ceil_div(kernel.height.output, kernel.height.input),
                  ceil_div(kernel.width.output, kernel.width.input));
}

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
        const StreamingStore store(call);
        const bool streams = store.streams() && pixel % StreamingStore::least_streamed_run == 0;
        for (int64_t row = begin; row < end; ++row) {
          std::byte* to = call.output<std::byte>() + row * row_bytes;
          if (!streams && row > begin && source_row(row) == source_row(row - 1)) {
            std::memcpy(to, to - row_bytes, static_cast<std::size_t>(row_bytes));
            continue;
          }
          const std::byte* from = call.input<std::byte>(0) + source_row(row) * width.input * pixel;
          for (int64_t x = 0; x < width.output; ++x) store.copy(to + x * pixel, from + columns[x], pixel);
        }
      });
}

void resize_nearest_grad(const kernels::ResizeNearestGrad& kernel, const KernelCall& call) {
  if (runs_in_float64(kernel, call, most_copies(kernel))) return;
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

/// The rows of the matrix that resizes one axis, or of its transpose. Each holds a run of neighbours, and no
/// weight of zero: an infinity spreads no further than it must.
template <class T>
class Blends {
 public:
  using Blend = typename ResizeLoops<T>::Blend;

  Blends(detail::Pool& pool, const kernels::LinearAxis& axis, bool adjoint)
      : rows_(pool, adjoint ? axis.input : axis.output), weights_(pool, 2 * axis.output) {
    // Output pixel i lies at `target(i)`, and input pixel i at `source(i)`. Both rise, so each run begins no
    // earlier than the one before.
    const auto target = [&](int64_t i) { return axis.position(i); };
    const auto source = [&](int64_t i) { return i * axis.divisor; };
    const auto other = [&](int64_t i) { return adjoint ? target(i) : source(i); };
    const int64_t others = adjoint ? axis.output : axis.input;
    T* weight = weights_.data();
    int64_t first = 0;
    for (int64_t row = 0; row < (adjoint ? axis.input : axis.output); ++row) {
      const int64_t own = adjoint ? source(row) : target(row);
      while (first < others && other(first) <= own - axis.divisor) ++first;
      rows_[row] = {first, 0, weight};
      for (int64_t i = first; i < others && other(i) < own + axis.divisor; ++i, ++rows_[row].count) {
        const int64_t nearness = axis.divisor - std::max(other(i) - own, own - other(i));
        *weight++ = static_cast<T>(static_cast<double>(nearness) / static_cast<double>(axis.divisor));
      }
    }
  }

  const Blend* rows() const { return rows_.data(); }

 private:
  detail::Scratch<Blend> rows_;
  detail::Scratch<T> weights_;
};

/// Both directions are separable: each row of the result blends whole rows, and then pixels of that blend.
void blend_images(const kernels::LinearAxis& height, const kernels::LinearAxis& width, bool adjoint,
                  const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const Shape& from = call.inputs[0].shape();
  const Shape& to = call.outputs[0].shape();
  const int64_t line = from[2] * from[3];
  const int64_t row_size = to[2] * to[3];
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    const Blends<T> down(backend.pool(), height, adjoint);
    const Blends<T> across(backend.pool(), width, adjoint);
    const auto blend = backend.loops<ResizeLoops<T>>().blend;
    backend.threads().for_ranges(to[0] * to[1], 2 * (line + row_size), [&](int64_t begin, int64_t end) {
      const detail::Scratch<T> blended(backend.pool(), line);
      for (int64_t row = begin; row < end; ++row) {
        blend(call.input<T>(0) + row / to[1] * from[1] * line, from[1] * line, down.rows() + row % to[1], 1,
              line, blended.data());
        blend(blended.data(), line, across.rows(), to[2], to[3], call.output<T>() + row * row_size);
      }
    });
  });
}

void resize_bilinear(const kernels::ResizeBilinear& kernel, const KernelCall& call) {
  blend_images(kernel.height, kernel.width, false, call);
}

void resize_bilinear_grad(const kernels::ResizeBilinearGrad& kernel, const KernelCall& call) {
  if (runs_in_float64(kernel, call, 2 * most_copies(kernel))) return;
  blend_images(kernel.height, kernel.width, true, call);
}

}  // namespace

void add_resize_kernels(KernelTable& table) {
  table.add<kernels::ResizeBilinear>(resize_bilinear, {.dtypes = dtypes::floats});
  table.add<kernels::ResizeBilinearGrad>(resize_bilinear_grad, {.dtypes = dtypes::floats});
  table.add<kernels::ResizeNearest>(resize_nearest, {.dtypes = dtypes::wide_all});
  table.add<kernels::ResizeNearestGrad>(resize_nearest_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
