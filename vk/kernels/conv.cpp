#include <algorithm>
#include <numeric>

#include <reel/kernels/conv.hpp>

#include "gemm.hpp"
#include "kernels.hpp"
#include "window.hpp"

namespace reel::vk {
namespace {

using kernels::ConvGeometry;
using kernels::WindowAxis;

/// The sizes that the three products are made of. Channels are those of one group.
struct Sizes {
  explicit Sizes(const ConvGeometry& g)
      : inputs(g.in_channels / g.groups),
        outputs(g.out_channels / g.groups),
        taps(g.window.dims(&WindowAxis::size).product()),
        in_pixels(g.window.input_shape(1).product()),
        out_pixels(g.window.output_shape(1).product()) {}

  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t taps;
  std::int64_t in_pixels;
  std::int64_t out_pixels;
};

/// The first two inputs are the operands of `gemm`, whose batches are yet to be set.
void convolve(std::string_view op, const ConvGeometry& g, Gemm gemm, bool transposed,
              const KernelCall& call) {
  gemm.batches = g.groups;
  gemm.interleaved = true;
  gemm.dots = gemm.is_thin();
  Launch launch(op, call.outputs[0], gemm.dots ? spirv::conv_dots : spirv::conv);
  add_window(launch.inputs(call.inputs[0], call.inputs[1]), g.window)
      .parameters(g.groups, Divisor{g.in_channels / g.groups}, Divisor{g.out_channels / g.groups})
      .constants(transposed);
  multiply(launch, gemm, optional(call.inputs, 2), call.outputs[0]);
}

/// Whether the products would be too narrow, so that the shaders that work across channels serve better.
/// Those give a thread a whole window, so it must be small.
bool is_depthwise(const ConvGeometry& g) {
  const Sizes s(g);
  return g.groups > 1 && s.inputs == 1 && s.outputs > 0 && s.outputs < 16 && s.taps * s.outputs <= 1024;
}

/// y, or if `transposed` dx.
void depthwise(std::string_view op, const ConvGeometry& g, bool transposed, const KernelCall& call,
               const kernels::Epilogue& epilogue = {}) {
  const Sizes s(g);
  const Tensor& source = call.inputs[0];
  const Tensor& filter = call.inputs[1];
  const Tensor& bias = optional(call.inputs, 2);
  const Tensor& target = call.outputs[0];
  const bool small = s.taps <= 49;
  Launch launch(op, target, spirv::depthwise);
  add_window(launch.inputs(source, filter, bias).outputs(target), g.window)
      .parameters(Divisor{target.shape().back()}, Divisor{s.outputs})
      .constants(transposed, small ? g.window.axes[1].size : 0, small ? g.window.axes[2].size : 0);
  add_epilogue(launch, epilogue)
      .packed(s.outputs == 1 && packs(g.groups, {&source, &filter, &bias}))
      .run(target.size(), Launch::element_cost * s.taps * (transposed ? s.outputs : 1));
}

void depthwise_grad_filter(const ConvGeometry& g, const KernelCall& call) {
  const Sizes s(g);
  const Tensor& dfilter = call.outputs[0];
  const std::int64_t quads = ceil_div(g.out_channels, 4);
  const bool packed = s.outputs == 1 && packs(g.groups, {&call.inputs[0], &call.inputs[1]});
  Launch launch(kernels::ConvGradFilter::name, dfilter, spirv::depthwise_grad_filter);
  add_window(launch.inputs(call.inputs[0], call.inputs[1]).outputs(dfilter), g.window)
      .parameters(g.out_channels, Divisor{quads}, Divisor{s.outputs})
      .packed(packed)
      .fold({s.taps * quads, s.out_pixels});
}

void conv(const kernels::Conv& kernel, const kernels::Epilogue& epilogue, const KernelCall& call) {
  if (is_depthwise(kernel.geometry))
    return depthwise(kernels::Conv::name, kernel.geometry, false, call, epilogue);
  const Sizes s(kernel.geometry);
  const Gemm gemm{.m = s.out_pixels,
                  .n = s.outputs,
                  .k = s.taps * s.inputs,
                  .a = {true, packs(s.inputs, {&call.inputs[0]})},
                  .b = {false, packs(s.outputs, {&call.inputs[1]})},
                  .epilogue = epilogue};
  convolve(kernels::Conv::name, kernel.geometry, gemm, false, call);
}

void conv_grad_filter(const kernels::ConvGradFilter& kernel, const KernelCall& call) {
  if (is_depthwise(kernel.geometry)) return depthwise_grad_filter(kernel.geometry, call);
  const Sizes s(kernel.geometry);
  const Gemm gemm{.m = s.taps * s.inputs,
                  .n = s.outputs,
                  .k = s.out_pixels,
                  .a = {false, packs(s.inputs, {&call.inputs[0]})},
                  .b = {false, packs(s.outputs, {&call.inputs[1]})}};
  convolve(kernels::ConvGradFilter::name, kernel.geometry, gemm, true, call);
}

std::int64_t phase_count(const WindowAxis& axis) { return std::min(axis.stride, axis.input); }

/// How far apart the taps are that reach one input position.
std::int64_t tap_step(const WindowAxis& axis) { return axis.stride / std::gcd(axis.stride, axis.dilation); }

/// The geometry of the input positions that are alike modulo the stride, and of the taps that reach them.
ConvGeometry of_one_phase(ConvGeometry g) {
  for (WindowAxis& axis : g.window.axes) {
    axis.input = ceil_div(axis.input, axis.stride);
    axis.size = ceil_div(axis.size, tap_step(axis));
    axis.dilation /= std::gcd(axis.stride, axis.dilation);
  }
  return g;
}

void conv_grad_input(const kernels::ConvGradInput& kernel, const KernelCall& call) {
  const ConvGeometry& g = kernel.geometry;
  if (is_depthwise(g)) return depthwise(kernels::ConvGradInput::name, g, true, call);
  const ConvGeometry phase = of_one_phase(g);
  const Sizes s(phase);
  Gemm gemm{.batches = g.groups,
            .m = Sizes(g).in_pixels,
            .n = s.inputs,
            .k = s.taps * s.outputs,
            .interleaved = true,
            .a = {true, packs(s.outputs, {&call.inputs[0]})},
            .b = {true, packs(s.outputs, {&call.inputs[1]})}};
  gemm.dots = gemm.is_thin();
  if (!gemm.dots) {
    gemm.m = s.in_pixels;
    for (const WindowAxis& axis : g.window.axes) gemm.batches *= phase_count(axis);
  }

  const bool strided =
      std::ranges::any_of(g.window.axes, [](const WindowAxis& axis) { return axis.stride > 1; });
  Launch launch(kernels::ConvGradInput::name, call.outputs[0],
                gemm.dots ? spirv::conv_grad_input_dots : spirv::conv_grad_input);
  add_window(launch.inputs(call.inputs[0], call.inputs[1]), phase.window)
      .parameters(Divisor{g.groups}, Divisor{s.inputs}, Divisor{s.outputs})
      .constants(strided);
  if (strided) {
    add_extents(launch, g.window, &WindowAxis::input, &WindowAxis::size, &WindowAxis::dilation, phase_count,
                tap_step);
  }
  multiply(launch.parameters(g.window.batch), gemm, {}, call.outputs[0]);
}

}  // namespace

void add_conv_kernels(KernelTable& table) {
  table.add<kernels::Conv>([](auto& kernel, auto& call) { conv(kernel, {}, call); }, {.dtypes = reals});
  table.add<kernels::ActivatedConv>(
      [](auto& kernel, auto& call) { conv(kernel.product, kernel.epilogue, call); }, {.dtypes = reals});
  table.add<kernels::ConvGradInput>(conv_grad_input, {.dtypes = reals});
  table.add<kernels::ConvGradFilter>(conv_grad_filter, {.dtypes = reals});
}

}  // namespace reel::vk
