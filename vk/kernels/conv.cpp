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

/// The first two inputs are the operands of `gemm`, which has a batch for each group.
void convolve(std::string_view op, const ConvGeometry& g, Gemm gemm, bool transposed,
              const KernelCall& call) {
  gemm.interleaved = true;
  gemm.dots = is_thin(gemm.shape);
  multiply(op, spirv::conv, spirv::conv_dots,
           {.a = call.inputs[0],
            .b = call.inputs[1],
            .window = window_of(g.window),
            .groups = g.groups,
            .group_inputs = g.in_channels / g.groups,
            .group_outputs = g.out_channels / g.groups,
            .transposed = transposed},
           gemm, optional(call.inputs, 2), call.outputs[0]);
}

/// Whether the products would be too narrow, so that the shaders that work across channels serve better.
bool is_depthwise(const ConvGeometry& g) {
  // From this many outputs for a channel on, a product fills the narrowest tile of a GPU.
  constexpr std::int64_t wide_multiplier = 16;
  // Those shaders give a thread a whole window, for each output of its channel.
  constexpr std::int64_t max_thread_terms = 1024;
  const Sizes s(g);
  const bool group_per_channel = g.groups > 1 && s.inputs == 1 && s.outputs > 0;
  return group_per_channel && s.outputs < wide_multiplier && s.taps * s.outputs <= max_thread_terms;
}

/// y, or if `transposed` dx.
void depthwise(std::string_view op, const ConvGeometry& g, bool transposed, const KernelCall& call,
               const kernels::Epilogue& epilogue = {}) {
  const Sizes s(g);
  const Tensor& source = call.inputs[0];
  const Tensor& filter = call.inputs[1];
  const Tensor& bias = optional(call.inputs, 2);
  const Tensor& target = call.outputs[0];
  constexpr std::int64_t max_unrolled_taps = 49;
  const bool unrolled = s.taps <= max_unrolled_taps;
  Launch(op, target, spirv::depthwise,
         {.source = source,
          .weights = filter,
          .bias = bias,
          .target = target,
          .window = window_of(g.window),
          .target_channels = target.shape().back(),
          .multiplier = s.outputs,
          .epilogue = epilogue_of(epilogue),
          .transposed = transposed,
          .fixed_height = unrolled ? g.window.axes[1].size : 0,
          .fixed_width = unrolled ? g.window.axes[2].size : 0})
      .packed(s.outputs == 1 && packs(g.groups, {&source, &filter, &bias}))
      .run(target.size(), element_cost * s.taps * (transposed ? s.outputs : 1));
}

void depthwise_grad_filter(const ConvGeometry& g, const KernelCall& call) {
  const Sizes s(g);
  const Tensor& dfilter = call.outputs[0];
  const std::int64_t quads = ceil_div(g.out_channels, 4);
  const bool packed = s.outputs == 1 && packs(g.groups, {&call.inputs[0], &call.inputs[1]});
  Launch(kernels::ConvGradFilter::name, dfilter, spirv::depthwise_grad_filter,
         {.x = call.inputs[0],
          .dy = call.inputs[1],
          .dfilter = dfilter,
          .window = window_of(g.window),
          .out_channels = g.out_channels,
          .quads = quads,
          .multiplier = s.outputs})
      .packed(packed)
      .fold({s.taps * quads, s.out_pixels});
}

void conv(const kernels::Conv& kernel, const kernels::Epilogue& epilogue, const KernelCall& call) {
  if (is_depthwise(kernel.geometry))
    return depthwise(kernels::Conv::name, kernel.geometry, false, call, epilogue);
  const Sizes s(kernel.geometry);
  const Gemm gemm{
      .shape = {.batches = kernel.geometry.groups, .m = s.out_pixels, .n = s.outputs, .k = s.taps * s.inputs},
      .a = {true, packs(s.inputs, {&call.inputs[0]})},
      .b = {false, packs(s.outputs, {&call.inputs[1]})},
      .epilogue = epilogue};
  convolve(kernels::Conv::name, kernel.geometry, gemm, false, call);
}

void conv_grad_filter(const kernels::ConvGradFilter& kernel, const KernelCall& call) {
  if (is_depthwise(kernel.geometry)) return depthwise_grad_filter(kernel.geometry, call);
  const Sizes s(kernel.geometry);
  const Gemm gemm{
      .shape = {.batches = kernel.geometry.groups, .m = s.taps * s.inputs, .n = s.outputs, .k = s.out_pixels},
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
  // Dot products take all pixels together, and tiles take each phase as a batch.
  const GemmShape whole{.batches = g.groups, .m = Sizes(g).in_pixels, .n = s.inputs, .k = s.taps * s.outputs};
  const GemmShape by_phase{.batches = g.groups * per_axis(g.window, phase_count).product(),
                           .m = s.in_pixels,
                           .n = whole.n,
                           .k = whole.k};
  const bool dots = is_thin(whole);
  const Gemm gemm{.shape = dots ? whole : by_phase,
                  .interleaved = true,
                  .a = {true, packs(s.outputs, {&call.inputs[0]})},
                  .b = {true, packs(s.outputs, {&call.inputs[1]})},
                  .dots = dots};

  const bool strided =
      std::ranges::any_of(g.window.axes, [](const WindowAxis& axis) { return axis.stride > 1; });
  const auto if_strided = [&](const auto& measure) { return strided ? per_axis(g.window, measure) : Dims(); };
  multiply(kernels::ConvGradInput::name, spirv::conv_grad_input, spirv::conv_grad_input_dots,
           {.a = call.inputs[0],
            .b = call.inputs[1],
            .window = window_of(phase.window),
            .groups = g.groups,
            .group_inputs = s.inputs,
            .group_outputs = s.outputs,
            .strided = strided,
            .whole_size = if_strided(&WindowAxis::input),
            .whole_taps = if_strided(&WindowAxis::size),
            .whole_dilation = if_strided(&WindowAxis::dilation),
            .phases = if_strided(phase_count),
            .tap_step = if_strided(tap_step),
            .images = g.window.batch},
           gemm, {}, call.outputs[0]);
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
