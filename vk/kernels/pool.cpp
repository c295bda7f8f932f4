#include <algorithm>

#include <reel/kernels/pool.hpp>

#include "kernels.hpp"
#include "window.hpp"

namespace reel::vk {
namespace {

using kernels::WindowAxis;

void max_pool(const kernels::MaxPool& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  for_each_stretch(kernel.window.batch, {&x, &y}, [&](const Stretch& s) {
    Launch(kernels::MaxPool::name, y, spirv::pool_max,
           {.x = s(x), .y = s(y), .argmax = s(call.outputs[1]), .pool = pool_of(kernel.window, y)})
        .fold(window_fold(kernel.window, s(y)));
  });
}

void avg_pool(const kernels::AvgPool& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  for_each_stretch(kernel.window.batch, {&x, &y}, [&](const Stretch& s) {
    Launch(kernels::AvgPool::name, y, spirv::pool_average,
           {.x = s(x), .y = s(y), .pool = pool_of(kernel.window, y)})
        .fold(window_fold(kernel.window, s(y)));
  });
}

template <class K>
void pool_grad(const K& kernel, const KernelCall& call) {
  const Tensor& dy = call.inputs[0];
  const Tensor& argmax = optional(call.inputs, 1);
  const Tensor& dx = call.outputs[0];
  const Dims spanning =
      per_axis(kernel.window, [](const WindowAxis& axis) { return axis.spanning_windows(); });
  for_each_stretch(kernel.window.batch, {&dy, &argmax, &dx}, [&](const Stretch& s) {
    Launch(K::name, dx, spirv::pool_grad,
           {.dy = s(dy),
            .argmax = s(argmax),
            .dx = s(dx),
            .pool = pool_of(kernel.window, dx),
            .spanning = spanning,
            .average = std::is_same_v<K, kernels::AvgPoolGrad>})
        .fold({s(dx).size(), spanning.product()});
  });
}

void max_pool_select(const kernels::MaxPoolSelect& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& argmax = call.inputs[1];
  const Tensor& y = call.outputs[0];
  for_each_stretch(kernel.window.batch, {&x, &argmax, &y}, [&](const Stretch& s) {
    Launch(kernels::MaxPoolSelect::name, y, spirv::pool_select,
           {.x = s(x),
            .argmax = s(argmax),
            .y = s(y),
            .channels = y.shape().back(),
            .out_pixels = kernel.window.dims(&WindowAxis::output).product(),
            .in_pixels = kernel.window.dims(&WindowAxis::input).product()})
        .run(s(y).size());
  });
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
