#include <cstdlib>
#include <type_traits>
#include <utility>

#include <reel/kernels/reduce.hpp>
#include <reel/ops/elementwise.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::ReducedAxes;

/// The walk over the kept axes of x and of y, which has size 1 along `axes`, and the walk over `axes`.
std::pair<Walk<2>, Walk<1>> walks(const Tensor& x, const ReducedAxes& axes, const Strides& y_strides) {
  std::pair<Walk<2>, Walk<1>> result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes.contains(axis)) {
      result.second.add({x.shape()[axis], {x.strides()[axis]}});
    } else {
      result.first.add({x.shape()[axis], {x.strides()[axis], y_strides[axis]}});
    }
  }
  return result;
}

Fold fold_of(const Walk<2>& kept, const Walk<1>& reduced) {
  const auto step = [](const AnyWalk& walk) { return std::abs(walk.inner().strides[0]); };
  return {kept.size(), reduced.size(), kept.size() == 1 || step(reduced) < step(kept)};
}

/// `y` has the rank of x. What is too large to bind is halved.
void reduce(std::string_view op, Reduction reduction, const Tensor& x, const ReducedAxes& axes,
            const Tensor& y, double divisor) {
  if (fits(x) && fits(y)) {
    const auto [kept, reduced] = walks(x, axes, y.strides());
    return reduce_along(op, reduction, x, kept, reduced, y, divisor);
  }
  // Halving a reduced axis gives two of y, which then have to fit together.
  const int axis = widest_axis(y.size() > 1 && 4 * bound_bytes(y) > traits_of(y).max_binding_bytes ? y : x);
  if (!axes.contains(x.rank() + axis)) {
    for (const int which : {0, 1})
      reduce(op, reduction, half(x, axis, which), axes, half(y, axis, which), divisor);
    return;
  }
  Shape shape = y.shape();
  shape[y.rank() + axis] = 2;
  const Tensor both = scratch(op, y, {shape, y.dtype()});
  for (const int which : {0, 1})
    reduce(op, reduction, half(x, axis, which), axes, half(both, axis, which), 1);
  reduce(op, reduction, both, axes, y, divisor);
}

/// The call's output, with size 1 along `axes`.
Tensor kept_output(const KernelCall& call, const ReducedAxes& axes) {
  const Shape shape = axes.kept(call.inputs[0].shape());
  return storage::view(call.outputs[0], {shape, dense_strides(shape), call.outputs[0].layout().offset});
}

template <class K, Reduction reduction>
void reduce_kernel(const K& kernel, const KernelCall& call) {
  double divisor = 1;
  if constexpr (reduction == Reduction::sum) divisor = kernel.divisor;
  reduce(K::name, reduction, call.inputs[0], kernel.axes, kept_output(call, kernel.axes), divisor);
}

/// Halves the widest axis of what is too large to bind. `y` has the rank of x.
template <class K, bool least>
void reduce_index_halves(const Tensor& x, int axis, const Tensor& y) {
  Backend& backend = storage::backend(y);
  const int cut = widest_axis(fits(x) ? y : x);
  const auto index = [&](int which) { return run(K{axis, true}, half(x, cut, which)); };
  if (x.rank() + cut != axis) {
    for (const int which : {0, 1}) backend.copy(index(which), half(y, cut, which));
    return;
  }
  const std::conditional_t<least, kernels::Min, kernels::Max> extreme{
      {1U << static_cast<unsigned>(axis), true}};
  const Tensor first = run(extreme, half(x, cut, 0));
  const Tensor second = run(extreme, half(x, cut, 1));
  const Tensor first_wins = logical_or(least ? first <= second : first >= second, isnan(first));
  backend.copy(where(first_wins, index(0), index(1) + half(x, cut, 0).shape(cut)), y);
}

template <class K, bool least>
void reduce_index(const K& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const int axis = resolve_axis(kernel.axis, x.shape(), K::name);
  const ReducedAxes axes{1U << static_cast<unsigned>(axis)};
  if (!fits(x) || !fits(call.outputs[0]))
    return reduce_index_halves<K, least>(x, axis, kept_output(call, axes));
  const auto [kept, reduced] = walks(x, axes, Strides::filled(x.rank(), 0));
  Launch(
      K::name, x, is_real(K::name, x.dtype()) ? spirv::reduce_index : spirv::reduce_index_int,
      {.x = x, .y = call.outputs[0], .axis_stride = reduced.inner().strides[0], .least = least, .kept = kept})
      .fold(fold_of(kept, reduced));
}

}  // namespace

void reduce_along(std::string_view op, Reduction reduction, const Tensor& x, const Walk<2>& kept,
                  const Walk<1>& reduced, const Tensor& y, double divisor) {
  Launch(op, y, is_real(op, y.dtype()) ? spirv::reduce : spirv::reduce_int,
         {.x = x,
          .y = y,
          .divisor = divisor,
          .operation = reduction,
          .kept = kept,
          .reduced = reduced,
          .counting = x.dtype() == DType::boolean})
      .fold(fold_of(kept, reduced));
}

void add_reduce_kernels(KernelTable& table) {
  constexpr KernelOptions options{.dtypes = numbers, .strided = true};
  table.add<kernels::Sum>(reduce_kernel<kernels::Sum, Reduction::sum>,
                          {.dtypes = numbers | DTypeSet{DType::boolean}, .strided = true});
  table.add<kernels::Prod>(reduce_kernel<kernels::Prod, Reduction::product>, options);
  table.add<kernels::Max>(reduce_kernel<kernels::Max, Reduction::max>, options);
  table.add<kernels::Min>(reduce_kernel<kernels::Min, Reduction::min>, options);
  table.add<kernels::ArgMax>(reduce_index<kernels::ArgMax, false>, options);
  table.add<kernels::ArgMin>(reduce_index<kernels::ArgMin, true>, options);
}

}  // namespace reel::vk
