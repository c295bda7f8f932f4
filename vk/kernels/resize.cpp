#include <algorithm>
#include <initializer_list>
#include <utility>

#include <reel/kernels/resize.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::LinearAxis;
using kernels::NearestAxis;

/// (i scale + shift) / divisor, for i up to `last`: the `Ratio` of spirv/resize.glsl.
struct Ratio {
  std::int64_t scale;
  std::int64_t shift;
  std::int64_t divisor;
  std::int64_t last;
};

template <class Axis>
Ratio source(const Axis& axis) {
  return {axis.scale, axis.shift, axis.divisor, axis.output - 1};
}

/// The first output pixel whose source is a given pixel or later, before it is limited to the output.
template <class Axis>
Ratio first_target(const Axis& axis) {
  if (axis.scale == 0) return {axis.output, 0, 1, axis.input};
  return {axis.divisor, axis.scale - 1 - axis.shift, axis.scale, axis.input};
}

Launch& add_ratios(Launch& launch, std::initializer_list<Ratio> ratios) {
  bool wide = false;
  for (const Ratio& ratio : ratios) {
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
  add_ratios(launch, {source(height), source(width)}).packed(packs(channels, {&x})).store(call.outputs[0]);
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
  add_ratios(launch, {first_target(height), first_target(width)})
      .fold({dx.size(), most_copies(height) * most_copies(width)});
}

void resize_bilinear(const kernels::ResizeBilinear& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const std::int64_t channels = x.shape().back();
  Launch launch(kernels::ResizeBilinear::name, x, spirv::resize_bilinear);
  launch.inputs(x).outputs(y).parameters(Divisor{channels}, Divisor{height.output}, Divisor{width.output},
                                         height.input, width.input);
  add_ratios(launch, {source(height), source(width)})
      .packed(packs(channels, {&x, &y}))
      .run(y.size(), 4 * Launch::element_cost);
}

void resize_bilinear_grad(const kernels::ResizeBilinearGrad& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& dx = call.outputs[0];
  const auto most_samples = [](const LinearAxis& axis) {
    const Ratio ratio = first_target(axis);
    return std::min(ceil_div(2 * ratio.scale, ratio.divisor), axis.output);
  };
  Launch launch(kernels::ResizeBilinearGrad::name, dx, spirv::resize_bilinear_grad);
  launch.inputs(call.inputs[0])
      .outputs(dx)
      .parameters(Divisor{dx.shape().back()}, Divisor{height.input}, Divisor{width.input}, height.output,
                  width.output, Divisor{most_samples(width)});
  add_ratios(launch, {source(height), source(width), first_target(height), first_target(width)})
      .fold({dx.size(), most_samples(height) * most_samples(width)});
}

}  // namespace

void add_resize_kernels(KernelTable& table) {
  table.add<kernels::ResizeBilinear>(resize_bilinear, {.dtypes = reals});
  table.add<kernels::ResizeBilinearGrad>(resize_bilinear_grad, {.dtypes = reals});
  table.add<kernels::ResizeNearest>(resize_nearest);
  table.add<kernels::ResizeNearestGrad>(resize_nearest_grad, {.dtypes = reals});
}

}  // namespace reel::vk
