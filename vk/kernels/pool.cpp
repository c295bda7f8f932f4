#include <algorithm>

#include <reel/kernels/pool.hpp>

#include "kernels.hpp"
#include "window.hpp"

namespace reel::vk {
namespace {

using kernels::WindowAxis;

void max_pool(const kernels::MaxPool& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::MaxPool::name, y, spirv::pool_max,
         {.x = call.inputs[0], .y = y, .argmax = call.outputs[1], .pool = pool_of(kernel.window, y)})
      .fold(window_fold(kernel.window, y));
}

void avg_pool(const kernels::AvgPool& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::AvgPool::name, y, spirv::pool_average,
         {.x = call.inputs[0], .y = y, .pool = pool_of(kernel.window, y)})
      .fold(window_fold(kernel.window, y));
}

template <class K>
void pool_grad(const K& kernel, const KernelCall& call) {
  const Tensor& dx = call.outputs[0];
  const Dims spanning =
      per_axis(kernel.window, [](const WindowAxis& axis) { return axis.spanning_windows(); });
  Launch(K::name, dx, spirv::pool_grad,
         {.dy = call.inputs[0],
          .argmax = optional(call.inputs, 1),
          .dx = dx,
          .pool = pool_of(kernel.window, dx),
          .spanning = spanning,
          .average = std::is_same_v<K, kernels::AvgPoolGrad>})
      .fold({dx.size(), spanning.product()});
}

void max_pool_select(const kernels::MaxPoolSelect& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::MaxPoolSelect::name, y, spirv::pool_select,
         {.x = call.inputs[0],
          .argmax = call.inputs[1],
          .y = y,
          .channels = y.shape().back(),
          .out_pixels = kernel.window.dims(&WindowAxis::output).product(),
          .in_pixels = kernel.window.dims(&WindowAxis::input).product()})
      .run(y.size());
}

}  // namespace

void add_pool_kernels(KernelTable& table) {
  table.add<kernels::MaxPool>(max_pool, {.dtypes = reals_and_positions});
  table.add<kernels::MaxPoolGrad>(pool_grad<kernels::MaxPoolGrad>, {.dtypes = reals_and_positions});
  table.add<kernels::MaxPoolSelect>(max_pool_select, {.dtypes = reals_and_positions});
  table.add<kernels::AvgPool>(avg_pool, {.dtypes = reals});
  table.add<kernels::AvgPoolGrad>(pool_grad<kernels::AvgPoolGrad>, {.dtypes = reals});
}

}  // namespace reel::vk
