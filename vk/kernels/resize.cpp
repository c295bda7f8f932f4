#include <algorithm>
#include <utility>

#include <reel/kernels/resize.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::NearestAxis;

/// (i scale + shift) / divisor, for i up to `last`: the `Ratio` of spirv/resize.glsl.
struct Ratio {
  std::int64_t scale;
  std::int64_t shift;
  std::int64_t divisor;
  std::int64_t last;
};

Ratio source(const NearestAxis& axis) { return {axis.scale, axis.shift, axis.divisor, axis.output - 1}; }

/// `NearestAxis::first_target`, before it is limited to the output.
Ratio first_target(const NearestAxis& axis) {
  if (axis.scale == 0) return {axis.output, 0, 1, axis.input};
  return {axis.divisor, axis.scale - 1 - axis.shift, axis.scale, axis.input};
}

Launch& add_ratios(Launch& launch, const Ratio& rows, const Ratio& columns) {
  bool wide = false;
  for (const Ratio& ratio : {rows, columns}) {
    launch.parameters(ratio.scale, ratio.shift, Divisor{ratio.divisor});
    wide |= !std::in_range<std::int32_t>(ratio.last * ratio.scale + ratio.shift);
  }
  return launch.constants(wide);
}

void resize_nearest(const kernels::ResizeNearest& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& x = call.inputs[0];
  const std::int64_t channels = x.shape().back();
  Launch launch(kernels::ResizeNearest::name, x, spirv::resize_nearest);
  launch.inputs(x).parameters(Divisor{channels}, Divisor{height.output}, Divisor{width.output}, height.input,
                              width.input);
  add_ratios(launch, source(height), source(width)).packed(packs(channels, {&x})).store(call.outputs[0]);
}

void resize_nearest_grad(const kernels::ResizeNearestGrad& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& dx = call.outputs[0];
  const auto most_copies = [](const NearestAxis& axis) {
    const Ratio ratio = first_target(axis);
    return std::min(ceil_div(ratio.scale, ratio.divisor), axis.output);
  };
  Launch launch(kernels::ResizeNearestGrad::name, dx, spirv::resize_nearest_grad);
  launch.inputs(call.inputs[0])
      .outputs(dx)
      .parameters(Divisor{dx.shape().back()}, Divisor{height.input}, Divisor{width.input}, height.output,
                  width.output, Divisor{most_copies(width)});
  add_ratios(launch, first_target(height), first_target(width))
      .fold({dx.size(), most_copies(height) * most_copies(width)});
}

}  // namespace

void add_resize_kernels(KernelTable& table) {
  table.add<kernels::ResizeNearest>(resize_nearest);
  table.add<kernels::ResizeNearestGrad>(resize_nearest_grad, {.dtypes = reals});
}

}  // namespace reel::vk
