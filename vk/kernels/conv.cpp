#include <algorithm>
#include <numeric>
#include <utility>

#include <reel/detail/derived.hpp>
#include <reel/detail/optional_input.hpp>
#include <reel/kernels/conv.hpp>
#include <reel/ops/elementwise.hpp>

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

/// The dense operands of one of the three kernels, for as many images as can be bound.
struct Operands {
  ConvGeometry geometry;
  Precision precision;
  Tensor a;
  Tensor b;
  Tensor result;
  Tensor bias{};
  Epilogue epilogue{};
};

/// Four channels of a group are neighbours, but a window's next four are so only if the channels come in
/// fours.
GemmAccess access_to_patches(std::int64_t channels, const Tensor& x) {
  return channels > 0 && packs(channels, {&x}) ? GemmAccess::quads : GemmAccess::scalars;
}

/// For an operand whose columns are the channels of a group.
GemmAccess access_to_columns(std::int64_t channels, const Tensor& x) {
  const GemmAccess access = access_to_patches(channels, x);
  return access == GemmAccess::scalars && channels >= 4 && traits_of(x).packed ? GemmAccess::runs : access;
}

/// `gemm` has a batch for each group.
void convolve(std::string_view op, const Operands& in, Gemm gemm, bool transposed) {
  const ConvGeometry& g = in.geometry;
  gemm.interleaved = true;
  gemm.precision = in.precision;
  gemm.dots = is_thin(gemm.shape);
  multiply(op, spirv::conv, spirv::conv_dots,
           {.a = in.a,
            .b = in.b,
            .window = window_of(g.window),
            .groups = g.groups,
            .group_inputs = g.in_channels / g.groups,
            .group_outputs = g.out_channels / g.groups,
            .transposed = transposed},
           gemm, in.bias, in.result);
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
void depthwise(std::string_view op, const Operands& in, bool transposed) {
  const auto& [g, precision, source, filter, target, bias, epilogue] = in;
  const Sizes s(g);
  constexpr std::int64_t max_unrolled_taps = 49;
  const bool unrolled = s.taps <= max_unrolled_taps;
  Launch(op, target, spirv::depthwise,
         {.source = source,
          .weights = filter,
          .bias = bias,
          .target = target,
          .window = window_of(g.window),
          .target_channels = transposed ? g.in_channels : g.out_channels,
          .multiplier = s.outputs,
          .epilogue = epilogue.arguments(),
          .transposed = transposed,
          .fixed_height = unrolled ? g.window.axes[1].size : 0,
          .fixed_width = unrolled ? g.window.axes[2].size : 0})
      .packed(s.outputs == 1 && packs(g.groups, {&source, &filter, &bias}) &&
              epilogue.packs(g.groups, target))
      .run(target.size(), element_cost * s.taps * (transposed ? s.outputs : 1));
}

void depthwise_grad_filter(const Operands& in) {
  const ConvGeometry& g = in.geometry;
  const Sizes s(g);
  const Tensor& dfilter = in.result;
  const std::int64_t quads = ceil_div(g.out_channels, 4);
  const bool packed = s.outputs == 1 && packs(g.groups, {&in.a, &in.b});
  Launch(kernels::ConvGradFilter::name, dfilter, spirv::depthwise_grad_filter,
         {.x = in.a,
          .dy = in.b,
          .dfilter = dfilter,
          .window = window_of(g.window),
          .out_channels = g.out_channels,
          .quads = quads,
          .multiplier = s.outputs})
      .packed(packed)
      .fold({s.taps * quads, s.out_pixels});
}

void solve_for_output(const Operands& in) {
  if (is_depthwise(in.geometry)) return depthwise(kernels::Conv::name, in, false);
  const Sizes s(in.geometry);
  const Gemm gemm{
      .shape = {.batches = in.geometry.groups, .m = s.out_pixels, .n = s.outputs, .k = s.taps * s.inputs},
      .a = {true, access_to_patches(s.inputs, in.a)},
      .b = {false, access_to_columns(s.outputs, in.b)},
      .epilogue = in.epilogue};
  convolve(kernels::Conv::name, in, gemm, false);
}

void solve_for_filter(const Operands& in) {
  if (is_depthwise(in.geometry)) return depthwise_grad_filter(in);
  const Sizes s(in.geometry);
  const Gemm gemm{
      .shape = {.batches = in.geometry.groups, .m = s.taps * s.inputs, .n = s.outputs, .k = s.out_pixels},
      .a = {false, access_to_patches(s.inputs, in.a)},
      .b = {false, access_to_columns(s.outputs, in.b)}};
  convolve(kernels::ConvGradFilter::name, in, gemm, true);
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

void solve_for_input(const Operands& in) {
  const ConvGeometry& g = in.geometry;
  if (is_depthwise(g)) return depthwise(kernels::ConvGradInput::name, in, true);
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
                  .a = {true, access_to_patches(s.outputs, in.a)},
                  .b = {true, access_to_patches(s.outputs, in.b)},
                  .dots = dots,
                  .precision = in.precision};

  const bool strided =
      std::ranges::any_of(g.window.axes, [](const WindowAxis& axis) { return axis.stride > 1; });
  const auto if_strided = [&](const auto& measure) { return strided ? per_axis(g.window, measure) : Dims(); };
  multiply(kernels::ConvGradInput::name, spirv::conv_grad_input, spirv::conv_grad_input_dots,
           {.a = in.a,
            .b = in.b,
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
           gemm, {}, in.result);
}

ConvGeometry of_stretch(ConvGeometry g, const Stretch& images) {
  g.window.batch = images.rows;
  return g;
}

/// For the two kernels that take images and the filter, and give images. A layer's filter is a transposed
/// view, whose dense copy is kept while the weights stay as they are.
template <class K>
void map_images(void (*solve)(const Operands&), const K& kernel, const Epilogue& epilogue,
                const KernelCall& call) {
  const ConvGeometry& g = kernel.geometry;
  const Tensor source = storage::dense(call.inputs[0]);
  const Tensor filter = detail::cached_dense(call.inputs[1]);
  const Tensor bias = detail::dense_input(call.inputs, 2);
  const Tensor& target = call.outputs[0];
  for_each_stretch(g.window.batch, {&source, &target, &epilogue.residual}, [&](const Stretch& s) {
    solve({of_stretch(g, s), kernel.precision, s(source), filter, s(target), bias, epilogue(s)});
  });
}

void conv_grad_filter(const kernels::ConvGradFilter& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& dy = call.inputs[1];
  const Tensor& dfilter = call.outputs[0];
  for_each_stretch(kernel.geometry.window.batch, {&x, &dy}, [&](const Stretch& s) {
    Tensor share = s.first == 0 ? dfilter : scratch(kernels::ConvGradFilter::name, x, {dfilter.shape()});
    solve_for_filter({of_stretch(kernel.geometry, s), kernel.precision, s(x), s(dy), share});
    if (s.first > 0) call.backend.copy(std::move(share) + dfilter, dfilter);
  });
}

}  // namespace

void add_conv_kernels(KernelTable& table) {
  constexpr KernelOptions options{.dtypes = reals, .strided = true};
  table.add<kernels::Conv>([](auto& kernel, auto& call) { map_images(solve_for_output, kernel, {}, call); },
                           options);
  table.add<kernels::ActivatedConv>(
      [](auto& kernel, auto& call) { map_images(solve_for_output, kernel.product, {kernel.epilogue}, call); },
      options);
  table.add<kernels::FusedProduct<kernels::Conv>>(
      [](auto& kernel, auto& call) {
        run_with_program(*kernel.program, call, [&](auto& epilogue, auto& own) {
          map_images(solve_for_output, kernel.product, epilogue, own);
        });
      },
      options);
  table.add<kernels::ConvGradInput>(
      [](auto& kernel, auto& call) { map_images(solve_for_input, kernel, {}, call); }, options);
  table.add<kernels::ConvGradFilter>(conv_grad_filter, {.dtypes = reals});
}

}  // namespace reel::vk
