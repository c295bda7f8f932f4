#include <reel/kernels/conv.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include <reel/detail/optional_input.hpp>

#include "backend.hpp"
#include "long_sum.hpp"
#include "products/depthwise.hpp"
#include "products/gemm.hpp"
#include "products/gemm_plan.hpp"
#include "products/padded_images.hpp"
#include "products/pairing.hpp"
#include "products/winograd.hpp"

namespace reel::cpu_backend {
namespace {

// Each kernel is one or more matrix products that read images in place: the patch of target p has its term t
// at offset(p) + offset(t).

using kernels::ConvGeometry;
using kernels::WindowAxis;
using std::int64_t;
using SpatialStrides = std::array<int64_t, 3>;

/// The strides of a tensor's spatial axes, which start at `first`, as three; those that the window lacks get
/// zero.
SpatialStrides spatial_strides(const Tensor& tensor, int first, const ConvGeometry& geometry) {
  SpatialStrides strides{};
  std::copy_n(tensor.strides().begin() + first, geometry.window.rank, strides.end() - geometry.window.rank);
  return strides;
}

/// The source images of a kernel, as the left operand of its products.
class Patches {
 public:
  Patches(CpuBackend& backend, const Tensor& source, const ConvGeometry& geometry, Solved solved)
      : axes_(geometry.window.axes),
        solved_(solved),
        borders_(choose_borders(geometry, solved)),
        images_(backend, source, {reach(0), reach(1), reach(2)}) {}

  const PaddedImages& images() const { return images_; }

  /// For each way to pick a pairing along each axis, adds their targets to the rows of `start` and their
  /// terms to its depth, and calls `finish` with that. `b` and `c` are the strides through the other two
  /// arrays.
  template <class T, class Finish>
  void for_each_product(const Product<T>& start, const SpatialStrides& b, const SpatialStrides& c,
                        const Finish& finish) const {
    for_each_pairing(axes_[0], solved_, borders_, [&](const Pairing& depth) {
      for_each_pairing(axes_[1], solved_, borders_, [&](const Pairing& height) {
        for_each_pairing(axes_[2], solved_, borders_, [&](const Pairing& width) {
          Product<T> p = start;
          add_axis(p, depth, images_.stride(0), b[0], c[0]);
          add_axis(p, height, images_.stride(1), b[1], c[1]);
          add_axis(p, width, images_.stride(2), b[2], c[2]);
          finish(p);
        });
      });
    });
  }

 private:
  PaddedImages::Reach reach(std::size_t axis) const {
    PaddedImages::Reach reach{source_size(axes_[axis], solved_), 0, 0};
    if (borders_ == Borders::skipped) return reach;
    for_each_pairing(axes_[axis], solved_, borders_, [&](const Pairing& pairing) {
      if (pairing.terms.count == 0 || pairing.targets.count == 0) return;
      reach.low = std::min(reach.low, pairing.source);
      reach.high = std::max(reach.high, pairing.source_end());
    });
    return reach;
  }

  template <class T>
  static void add_axis(Product<T>& p, const Pairing& pairing, int64_t a, int64_t b, int64_t c) {
    const auto& [targets, terms, source, phases] = pairing;
    p.a += source * a;
    p.b += terms.first * b;
    p.c += targets.first * c;
    p.rows.add(targets.count, {targets.source_step * a, targets.step * c});
    p.depth.add(terms.count, {terms.source_step * a, terms.step * b});
    // Phases read the same of A. Where their columns follow each other, they are one wider product.
    if (phases > 1 && c == p.columns && (p.columns == 1 || b == p.columns * p.b_column_stride)) {
      if (p.columns == 1) p.b_column_stride = b;
      p.columns *= phases;
    } else {
      p.batch.add(phases, {0, b, c, 0});
    }
  }

  const std::array<WindowAxis, 3>& axes_;
  Solved solved_;
  Borders borders_;
  PaddedImages images_;
};

/// The size of Winograd's tile, or 0 for the plain sums.
template <class K>
int choose_winograd(const K& kernel, const KernelCall& call) {
  const DType dtype = call.outputs[0].dtype();
  const int tile = winograd_tile(kernel.geometry, dtype, kernel.precision);
  const bool rounds =
      tile != 0 && kernel.precision == Precision::bfloat16 &&
      std::min(kernel.geometry.in_channels, kernel.geometry.out_channels) >= least_rounded_side;
  return rounds && CpuBackend::of(call).matrix_unit().outruns_winograd ? 0 : tile;
}

int64_t tap_count(const ConvGeometry& geometry) { return geometry.window.dims(&WindowAxis::size).product(); }

template <class T>
void convolve(const kernels::Conv& kernel, const Finisher<T>& finish, const KernelCall& call) {
  const ConvGeometry& geometry = kernel.geometry;
  if (is_depthwise(geometry)) return depthwise_conv(geometry, finish, call);
  if constexpr (std::is_same_v<T, float>) {
    if (const int tile = choose_winograd(kernel, call)) return winograd_conv(tile, geometry, finish, call);
  }
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& filter = call.inputs[1];
  const Tensor& y = call.outputs[0];
  const Tensor bias = detail::dense_input(call.inputs, 2);
  const int64_t inputs = geometry.in_channels / geometry.groups;
  Product<T> start;
  start.may_round = kernel.precision == Precision::bfloat16;
  start.b = call.input<T>(1);
  start.c = call.output<T>();
  start.bias = detail::address_or_null<T>(bias);
  start.columns = geometry.out_channels / geometry.groups;
  start.b_column_stride = filter.strides().back();
  start.batch.add(geometry.groups,
                  {inputs, start.columns * start.b_column_stride, start.columns, start.columns});
  start.finish = &finish;
  start.weights = &filter;
  const auto complete = [&](Product<T>& p) {
    p.depth.add(inputs, {1, filter.strides()[geometry.window.rank]});
    multiply(backend, p);
  };

  const Tensor& images = call.inputs[0];
  if (images.is_dense() && is_unpadded(geometry)) {  // Then it is one product, of the input as it lies.
    start.a = call.input<T>(0);
    start.rows.add(geometry.window.batch, {images.strides()[0], y.strides()[0]});
    for (int i = 0; const WindowAxis& axis :
                    std::span(geometry.window.axes).last(static_cast<std::size_t>(geometry.window.rank))) {
      const int64_t stride = images.strides()[i + 1];
      start.a -= axis.before * stride;
      start.rows.add(axis.output, {axis.stride * stride, y.strides()[i + 1]});
      start.depth.add(axis.size, {axis.dilation * stride, filter.strides()[i++]});
    }
    return complete(start);
  }
  const Patches x(backend, images, geometry, Solved::y);
  start.a = x.images().origin<T>();
  start.rows.add(geometry.window.batch, {x.images().image_stride(), y.strides()[0]});
  x.for_each_product(start, spatial_strides(filter, 0, geometry), spatial_strides(y, 1, geometry), complete);
}

/// `epilogue` is whatever a `Finisher` is made of.
template <class Epilogue>
void conv(const kernels::Conv& kernel, const Epilogue& epilogue, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const std::array<const Tensor*, 3> operands{&call.inputs[0], &call.inputs[1],
                                              call.inputs.has(2) ? &call.inputs[2] : nullptr};
  const KernelCall product{call.backend, Inputs(std::span(operands).first(call.inputs.has(2) ? 3 : 2)),
                           call.outputs};
  const bool widened = is_depthwise(kernel.geometry) &&
                       runs_in_float64(kernel, product, tap_count(kernel.geometry), max_block_depth);
  visit_float(y.dtype(), [&]<class T>(T) {
    const Finisher<T> finish(call, epilogue);
    if (!widened) return convolve(kernel, finish, product);
    finish(call.output<T>(), call.output<T>(), y.size() / y.shape().back(), y.shape().back(),
           y.shape().back());
  });
}

void conv_grad_filter(const kernels::ConvGradFilter& kernel, const KernelCall& call) {
  const ConvGeometry& geometry = kernel.geometry;
  if (is_depthwise(geometry)) return depthwise_grad_filter(geometry, call);
  if (const int tile = choose_winograd(kernel, call)) return winograd_grad_filter(tile, geometry, call);
  CpuBackend& backend = CpuBackend::of(call);
  const Patches x(backend, call.inputs[0], geometry, Solved::dfilter);
  const Tensor& dy = call.inputs[1];
  const Tensor& dfilter = call.outputs[0];
  const int64_t inputs = geometry.in_channels / geometry.groups;
  visit_float(dfilter.dtype(), [&]<class T>(T) {
    Product<T> start;
    start.may_round = kernel.precision == Precision::bfloat16;
    start.a = x.images().origin<T>();
    start.b = call.input<T>(1);
    start.c = call.output<T>();
    start.columns = geometry.out_channels / geometry.groups;
    start.batch.add(geometry.groups, {inputs, start.columns, start.columns, 0});
    start.depth.add(geometry.window.batch, {x.images().image_stride(), dy.strides()[0]});
    x.for_each_product(start, spatial_strides(dy, 1, geometry), spatial_strides(dfilter, 0, geometry),
                       [&](Product<T>& p) {
                         p.rows.add(inputs, {1, geometry.out_channels});
                         multiply(backend, p);
                       });
  });
}

void conv_grad_input(const kernels::ConvGradInput& kernel, const KernelCall& call) {
  const ConvGeometry& geometry = kernel.geometry;
  if (is_depthwise(geometry)) {
    if (!runs_in_float64(kernel, call, tap_count(geometry), max_block_depth))
      depthwise_grad_input(geometry, call);
    return;
  }
  if (const int tile = choose_winograd(kernel, call)) return winograd_grad_input(tile, geometry, call);
  CpuBackend& backend = CpuBackend::of(call);
  const Patches dy(backend, call.inputs[0], geometry, Solved::dx);
  const Tensor& dx = call.outputs[0];
  const int64_t outputs = geometry.out_channels / geometry.groups;
  // Too few channels do not fill a register, but several phases do, if the filter is in its own order.
  constexpr int64_t enough_columns = 16;
  const bool joins_phases = geometry.in_channels < enough_columns && geometry.window.axes[2].stride > 1;
  const Tensor filter = joins_phases ? storage::dense(call.inputs[1]) : call.inputs[1];
  visit_float(dx.dtype(), [&]<class T>(T) {
    Product<T> start;
    start.may_round = kernel.precision == Precision::bfloat16;
    start.a = dy.images().origin<T>();
    start.b = storage::address<const T>(filter);
    start.weights = &filter;
    start.c = call.output<T>();
    start.columns = geometry.in_channels / geometry.groups;
    start.b_column_stride = filter.strides()[geometry.window.rank];
    start.batch.add(geometry.groups, {outputs, outputs * filter.strides().back(), start.columns, 0});
    start.rows.add(geometry.window.batch, {dy.images().image_stride(), dx.strides()[0]});
    dy.for_each_product(start, spatial_strides(filter, 0, geometry), spatial_strides(dx, 1, geometry),
                        [&](Product<T>& p) {
                          p.depth.add(outputs, {1, filter.strides().back()});
                          multiply(backend, p);
                        });
  });
}

}  // namespace

void add_conv_kernels(KernelTable& table) {
  table.add<kernels::Conv>([](auto& kernel, auto& call) { conv(kernel, kernels::Epilogue(), call); },
                           {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::ActivatedConv>(
      [](auto& kernel, auto& call) { conv(kernel.product, kernel.epilogue, call); },
      {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::FusedProduct<kernels::Conv>>(
      [](auto& kernel, auto& call) { conv(kernel.product, *kernel.program, call); },
      {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::ConvGradInput>(conv_grad_input, {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::ConvGradFilter>(conv_grad_filter, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
