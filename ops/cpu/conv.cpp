#include <reel/kernels/conv.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

#include <reel/detail/optional_input.hpp>

#include "backend.hpp"
#include "products/depthwise.hpp"
#include "products/gemm.hpp"
#include "products/padded_images.hpp"
#include "products/phase.hpp"
#include "products/winograd.hpp"

namespace reel::cpu_backend {
namespace {

// Each kernel is a matrix product over padded images, which the product reads in place: the patch of output
// position p has its tap t at offset(p) + offset(t).

using kernels::ConvGeometry;
using kernels::WindowAxis;
using std::int64_t;

PaddedImages pad_input(CpuBackend& backend, const Tensor& x, const ConvGeometry& geometry) {
  std::array<PaddedImages::Reach, 3> reach{};
  std::ranges::transform(geometry.window.axes, reach.begin(), [](const WindowAxis& axis) {
    return PaddedImages::Reach{axis.input, -axis.before, axis.source(axis.output - 1, axis.size - 1) + 1};
  });
  return {backend, x, reach};
}

/// The first tap of the first patch.
template <class T>
const T* first_tap(const PaddedImages& x, const ConvGeometry& geometry) {
  const T* tap = x.origin<T>();
  for (std::size_t axis = 0; axis < 3; ++axis) tap -= geometry.window.axes[axis].before * x.stride(axis);
  return tap;
}

/// The strides of a tensor's spatial axes, which start at `first`, as three; those that the window lacks get
/// zero.
std::array<int64_t, 3> spatial_strides(const Tensor& tensor, int first, const ConvGeometry& geometry) {
  std::array<int64_t, 3> strides{};
  std::copy_n(tensor.strides().begin() + first, geometry.window.rank, strides.end() - geometry.window.rank);
  return strides;
}

/// Adds the output positions, through the padded input and the dense `y`.
template <class W>
void add_positions(W& walk, const PaddedImages& x, const Tensor& y, const ConvGeometry& geometry) {
  const Strides dense =
      dense_strides({geometry.window.batch, geometry.window.axes[0].output, geometry.window.axes[1].output,
                     geometry.window.axes[2].output, y.shape().back()});
  walk.add(geometry.window.batch, {x.image_stride(), dense[0]});
  for (std::size_t i = 0; i < 3; ++i) {
    const WindowAxis& axis = geometry.window.axes[i];
    walk.add(axis.output, {axis.stride * x.stride(i), dense[static_cast<int>(i) + 1]});
  }
}

/// Adds the taps and a group's input channels, through the padded input and `filter`.
template <class W>
void add_taps(W& walk, const PaddedImages& x, const Tensor& filter, const ConvGeometry& geometry) {
  const std::array<int64_t, 3> strides = spatial_strides(filter, 0, geometry);
  for (std::size_t i = 0; i < 3; ++i) {
    const WindowAxis& axis = geometry.window.axes[i];
    walk.add(axis.size, {axis.dilation * x.stride(i), strides[i]});
  }
  walk.add(geometry.in_channels / geometry.groups, {1, filter.strides()[geometry.window.rank]});
}

void conv(const kernels::Conv& kernel, const kernels::Epilogue& epilogue, const KernelCall& call) {
  if (is_depthwise(kernel.geometry)) return depthwise_conv(kernel.geometry, epilogue, call);
  if (suits_winograd(kernel.geometry, call.outputs[0].dtype()))
    return winograd_conv(kernel.geometry, epilogue, call);
  CpuBackend& backend = CpuBackend::of(call);
  const ConvGeometry& geometry = kernel.geometry;
  const PaddedImages x = pad_input(backend, call.inputs[0], geometry);
  const Tensor& filter = call.inputs[1];
  const Tensor bias = detail::dense_input(call.inputs, 2);
  visit_float(filter.dtype(), [&]<class T>(T) {
    Product<T> p;
    p.a = first_tap<T>(x, geometry);
    p.b = call.input<T>(1);
    p.c = call.output<T>();
    p.bias = detail::address_or_null<T>(bias);
    p.columns = geometry.out_channels / geometry.groups;
    p.b_column_stride = filter.strides().back();
    p.batch.add(geometry.groups, {geometry.in_channels / geometry.groups, p.columns * p.b_column_stride,
                                  p.columns, p.columns});
    add_positions(p.rows, x, call.outputs[0], geometry);
    add_taps(p.depth, x, filter, geometry);
    p.activate = {backend, epilogue};
    multiply(backend, p);
  });
}

void conv_grad_filter(const kernels::ConvGradFilter& kernel, const KernelCall& call) {
  if (is_depthwise(kernel.geometry)) return depthwise_grad_filter(kernel.geometry, call);
  if (suits_winograd(kernel.geometry, call.outputs[0].dtype()))
    return winograd_grad_filter(kernel.geometry, call);
  CpuBackend& backend = CpuBackend::of(call);
  const ConvGeometry& geometry = kernel.geometry;
  const PaddedImages x = pad_input(backend, call.inputs[0], geometry);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    Product<T> p;
    p.a = first_tap<T>(x, geometry);
    p.b = call.input<T>(1);
    p.c = call.output<T>();
    p.columns = geometry.out_channels / geometry.groups;
    p.batch.add(geometry.groups, {geometry.in_channels / geometry.groups, p.columns, p.columns, 0});
    add_taps(p.rows, x, call.outputs[0], geometry);
    add_positions(p.depth, x, call.inputs[1], geometry);
    multiply(backend, p);
  });
}

PaddedImages::Reach reach_of_phases(const WindowAxis& axis) {
  PaddedImages::Reach reach{axis.output, 0, 0};
  for (int64_t offset = 0; offset < phase_count(axis); ++offset) {
    const Phase phase(axis, offset);
    if (phase.taps == 0) continue;
    reach.low = std::min(reach.low, phase.first_output - (phase.taps - 1) * phase.output_step);
    reach.high = std::max(reach.high, phase.first_output + phase.positions);
  }
  return reach;
}

template <class T>
void conv_grad_phase(const KernelCall& call, const ConvGeometry& geometry, const PaddedImages& dy,
                     const std::array<int64_t, 3>& offsets) {
  const Tensor& filter = call.inputs[1];
  const Tensor& dx = call.outputs[0];
  const std::array<int64_t, 3> filter_strides = spatial_strides(filter, 0, geometry);
  const std::array<int64_t, 3> dx_strides = spatial_strides(dx, 1, geometry);
  const int64_t outputs = geometry.out_channels / geometry.groups;
  Product<T> p;
  p.a = dy.origin<T>();
  p.b = call.input<T>(1);
  p.c = call.output<T>();
  p.columns = geometry.in_channels / geometry.groups;
  p.b_column_stride = filter.strides()[geometry.window.rank];
  p.batch.add(geometry.groups, {outputs, outputs * filter.strides().back(), p.columns, 0});
  p.rows.add(geometry.window.batch, {dy.image_stride(), dx.strides()[0]});
  for (std::size_t i = 0; i < 3; ++i) {
    const WindowAxis& axis = geometry.window.axes[i];
    const Phase phase(axis, offsets[i]);
    p.a += phase.first_output * dy.stride(i);
    p.b += phase.first_tap * filter_strides[i];
    p.c += offsets[i] * dx_strides[i];
    p.rows.add(phase.positions, {dy.stride(i), axis.stride * dx_strides[i]});
    p.depth.add(phase.taps, {-phase.output_step * dy.stride(i), phase.tap_step * filter_strides[i]});
  }
  p.depth.add(outputs, {1, filter.strides().back()});
  multiply(CpuBackend::of(call), p);
}

void conv_grad_input(const kernels::ConvGradInput& kernel, const KernelCall& call) {
  if (is_depthwise(kernel.geometry)) return depthwise_grad_input(kernel.geometry, call);
  if (suits_winograd(kernel.geometry, call.outputs[0].dtype()))
    return winograd_grad_input(kernel.geometry, call);
  const auto& [depth, height, width] = kernel.geometry.window.axes;
  const PaddedImages dy(CpuBackend::of(call), call.inputs[0],
                        {reach_of_phases(depth), reach_of_phases(height), reach_of_phases(width)});
  for (int64_t z = 0; z < phase_count(depth); ++z) {
    for (int64_t y = 0; y < phase_count(height); ++y) {
      for (int64_t x = 0; x < phase_count(width); ++x) {
        visit_float(call.outputs[0].dtype(),
                    [&]<class T>(T) { conv_grad_phase<T>(call, kernel.geometry, dy, {z, y, x}); });
      }
    }
  }
}

}  // namespace

void add_conv_kernels(KernelTable& table) {
  table.add<kernels::Conv>([](auto& kernel, auto& call) { conv(kernel, {}, call); },
                           {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::ActivatedConv>(
      [](auto& kernel, auto& call) { conv(kernel.product, kernel.epilogue, call); },
      {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::ConvGradInput>(conv_grad_input, {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::ConvGradFilter>(conv_grad_filter, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
