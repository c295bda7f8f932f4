#include <algorithm>
#include <initializer_list>
#include <utility>

#include <reel/kernels/resize.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::LinearAxis;
using kernels::NearestAxis;

/// (i scale + shift) / divisor, for i up to `last`: the `Ratio` of spirv/common/resize.glsl.
struct Ratio {
  std::int64_t scale;
  std::int64_t shift;
  std::int64_t divisor;
  std::int64_t last;

  operator spirv::common::Ratio() const { return {.scale = scale, .shift = shift, .divisor = divisor}; }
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

spirv::common::Resize resize_of(std::initializer_list<Ratio> ratios) {
  const auto is_wide = [](const Ratio& ratio) {
    return !std::in_range<std::int32_t>(ratio.last * ratio.scale + ratio.shift);
  };
  return {.wide = std::ranges::any_of(ratios, is_wide)};
}

void resize_nearest(const kernels::ResizeNearest& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& x = call.inputs[0];
  const std::int64_t channels = x.shape().back();
  Launch(kernels::ResizeNearest::name, x, spirv::resize_nearest,
         {.resize = resize_of({source(height), source(width)}),
          .x = x,
          .channels = channels,
          .height = height.output,
          .width = width.output,
          .in_height = height.input,
          .in_width = width.input,
          .source_row = source(height),
          .source_column = source(width)})
      .packed(packs(channels, {&x}))
      .store(call.outputs[0]);
}

void resize_nearest_grad(const kernels::ResizeNearestGrad& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& dx = call.outputs[0];
  const auto most_copies = [](const NearestAxis& axis) {
    const Ratio ratio = first_target(axis);
    return std::min(ceil_div(ratio.scale, ratio.divisor), axis.output);
  };
  Launch(kernels::ResizeNearestGrad::name, dx, spirv::resize_nearest_grad,
         {.resize = resize_of({first_target(height), first_target(width)}),
          .dy = call.inputs[0],
          .dx = dx,
          .channels = dx.shape().back(),
          .height = height.input,
          .width = width.input,
          .out_height = height.output,
          .out_width = width.output,
          .box_width = most_copies(width),
          .first_row = first_target(height),
          .first_column = first_target(width)})
      .fold({dx.size(), most_copies(height) * most_copies(width)});
}

void resize_bilinear(const kernels::ResizeBilinear& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const std::int64_t channels = x.shape().back();
  Launch(kernels::ResizeBilinear::name, x, spirv::resize_bilinear,
         {.resize = resize_of({source(height), source(width)}),
          .x = x,
          .y = y,
          .channels = channels,
          .height = height.output,
          .width = width.output,
          .in_height = height.input,
          .in_width = width.input,
          .source_row = source(height),
          .source_column = source(width)})
      .packed(packs(channels, {&x, &y}))
      .run(y.size(), 4 * element_cost);
}

void resize_bilinear_grad(const kernels::ResizeBilinearGrad& kernel, const KernelCall& call) {
  const auto& [height, width] = kernel;
  const Tensor& dx = call.outputs[0];
  const auto most_samples = [](const LinearAxis& axis) {
    const Ratio ratio = first_target(axis);
    return std::min(ceil_div(2 * ratio.scale, ratio.divisor), axis.output);
  };
  Launch(kernels::ResizeBilinearGrad::name, dx, spirv::resize_bilinear_grad,
         {.resize = resize_of({source(height), source(width), first_target(height), first_target(width)}),
          .dy = call.inputs[0],
          .dx = dx,
          .channels = dx.shape().back(),
          .height = height.input,
          .width = width.input,
          .out_height = height.output,
          .out_width = width.output,
          .box_width = most_samples(width),
          .source_row = source(height),
          .source_column = source(width),
          .first_row = first_target(height),
          .first_column = first_target(width)})
      .fold({dx.size(), most_samples(height) * most_samples(width)});
}

}  // namespace

void add_resize_kernels(KernelTable& table) {
  table.add<kernels::ResizeBilinear>(resize_bilinear, {.dtypes = reals});
  table.add<kernels::ResizeBilinearGrad>(resize_bilinear_grad, {.dtypes = reals});
  table.add<kernels::ResizeNearest>(resize_nearest, {.dtypes = movable});
  table.add<kernels::ResizeNearestGrad>(resize_nearest_grad, {.dtypes = reals});
}

}  // namespace reel::vk
