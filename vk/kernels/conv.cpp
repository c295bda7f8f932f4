#include <algorithm>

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

/// A shader, its `_dots` variant, and the value of its constant 1.
struct Shaders {
  const Shader* tiles;
  const Shader* dots;
  bool option;
};

/// The first two inputs are the operands of `gemm`, whose batches are yet to be set.
void convolve(std::string_view op, const ConvGeometry& g, Gemm gemm, const Shaders& shaders,
              const KernelCall& call) {
  gemm.batches = g.groups;
  gemm.interleaved = true;
  gemm.dots = gemm.is_thin();
  Launch launch(op, call.outputs[0], gemm.dots ? *shaders.dots : *shaders.tiles);
  add_window(launch.inputs(call.inputs[0], call.inputs[1]), g.window)
      .parameters(g.groups, Divisor{g.in_channels / g.groups}, Divisor{g.out_channels / g.groups})
      .constants(shaders.option);
  multiply(launch, gemm, optional(call.inputs, 2), call.outputs[0]);
}

void conv(const kernels::Conv& kernel, const KernelCall& call) {
  const Sizes s(kernel.geometry);
  const Gemm gemm{.m = s.out_pixels,
                  .n = s.outputs,
                  .k = s.taps * s.inputs,
                  .a = {true, packs(s.inputs, {&call.inputs[0]})},
                  .b = {false, packs(s.outputs, {&call.inputs[1]})}};
  convolve(kernels::Conv::name, kernel.geometry, gemm, {&spirv::conv, &spirv::conv_dots, false}, call);
}

void conv_grad_filter(const kernels::ConvGradFilter& kernel, const KernelCall& call) {
  const Sizes s(kernel.geometry);
  const Gemm gemm{.m = s.taps * s.inputs,
                  .n = s.outputs,
                  .k = s.out_pixels,
                  .a = {false, packs(s.inputs, {&call.inputs[0]})},
                  .b = {false, packs(s.outputs, {&call.inputs[1]})}};
  convolve(kernels::ConvGradFilter::name, kernel.geometry, gemm, {&spirv::conv, &spirv::conv_dots, true},
           call);
}

void conv_grad_input(const kernels::ConvGradInput& kernel, const KernelCall& call) {
  const Sizes s(kernel.geometry);
  const Gemm gemm{.m = s.in_pixels,
                  .n = s.inputs,
                  .k = s.taps * s.outputs,
                  .a = {true, packs(s.outputs, {&call.inputs[0]})},
                  .b = {true, packs(s.outputs, {&call.inputs[1]})}};
  const bool strided = std::ranges::any_of(kernel.geometry.window.axes,
                                           [](const WindowAxis& axis) { return axis.stride > 1; });
  convolve(kernels::ConvGradInput::name, kernel.geometry, gemm,
           {&spirv::conv_grad_input, &spirv::conv_grad_input_dots, strided}, call);
}

}  // namespace

void add_conv_kernels(KernelTable& table) {
  table.add<kernels::Conv>(conv, {.dtypes = reals});
  table.add<kernels::ConvGradInput>(conv_grad_input, {.dtypes = reals});
  table.add<kernels::ConvGradFilter>(conv_grad_filter, {.dtypes = reals});
}

}  // namespace reel::vk
