#include <algorithm>

#include <reel/kernels/dilation.hpp>
#include <reel/kernels/pool.hpp>

#include "kernels.hpp"
#include "window.hpp"

namespace reel::vk {
namespace {

using kernels::Window;
using kernels::WindowAxis;

/// Folds each window into an element of `y`.
void pool(Launch& launch, const Window& window, const Tensor& y) {
  add_window(launch, window)
      .parameters(Divisor{y.shape().back()})
      .fold({y.size(), window.dims(&WindowAxis::size).product()});
}

void max_pool(const kernels::MaxPool& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  pool(Launch(kernels::MaxPool::name, y, spirv::pool_max).inputs(call.inputs[0]).outputs(y, call.outputs[1]),
       kernel.window, y);
}

void avg_pool(const kernels::AvgPool& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  pool(Launch(kernels::AvgPool::name, y, spirv::pool_average).inputs(call.inputs[0]).outputs(y),
       kernel.window, y);
}

void dilation_argmax(const kernels::DilationArgmax& kernel, const KernelCall& call) {
  const Tensor& positions = call.outputs[0];
  pool(Launch(kernels::DilationArgmax::name, positions, spirv::dilation_argmax)
           .inputs(call.inputs[0], call.inputs[1])
           .outputs(positions, call.outputs[1]),
       kernel.window, positions);
}

template <class K>
void pool_grad(const K& kernel, const KernelCall& call) {
  const Tensor& dx = call.outputs[0];
  Launch launch(K::name, dx, spirv::pool_grad);
  launch.inputs(call.inputs[0], optional(call.inputs, 1)).outputs(dx);
  add_window(launch, kernel.window).parameters(Divisor{dx.shape().back()});
  std::int64_t windows = 1;
  for (const WindowAxis& axis : shader_axes(kernel.window)) {
    const std::int64_t spanning =
        std::min(ceil_div((axis.size - 1) * axis.dilation + 1, axis.stride), axis.output);
    launch.parameters(Divisor{spanning});
    windows *= spanning;
  }
  launch.constants(std::is_same_v<K, kernels::AvgPoolGrad>).fold({dx.size(), windows});
}

void max_pool_select(const kernels::MaxPoolSelect& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::MaxPoolSelect::name, y, spirv::pool_select)
      .inputs(call.inputs[0])
      .indices(call.inputs[1])
      .outputs(y)
      .parameters(Divisor{y.shape().back()}, Divisor{kernel.window.dims(&WindowAxis::output).product()},
                  kernel.window.dims(&WindowAxis::input).product())
      .run(y.size());
}

}  // namespace

void add_pool_kernels(KernelTable& table) {
  table.add<kernels::MaxPool>(max_pool, {.dtypes = numbers});
  table.add<kernels::MaxPoolGrad>(pool_grad<kernels::MaxPoolGrad>, {.dtypes = numbers});
  table.add<kernels::MaxPoolSelect>(max_pool_select, {.dtypes = numbers});
  table.add<kernels::AvgPool>(avg_pool, {.dtypes = reals});
  table.add<kernels::AvgPoolGrad>(pool_grad<kernels::AvgPoolGrad>, {.dtypes = reals});
  table.add<kernels::DilationArgmax>(dilation_argmax, {.dtypes = numbers});
}

}  // namespace reel::vk
