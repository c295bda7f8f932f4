#include <reel/kernels/reduce.hpp>

#include <cmath>
#include <cstdint>
#include <functional>

#include "backend.hpp"
#include "fold.hpp"

namespace reel::cpu_backend {
namespace {

void reduce(Fold how, const kernels::ReducedAxes& axes, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  FoldPlan plan;
  for (int axis = 0; axis < x.rank(); ++axis) plan.add({x.shape()[axis], axes.contains(axis)});
  fold(CpuBackend::of(call), how, plan, x, call.outputs[0]);
}

void sum(const kernels::Sum& kernel, const KernelCall& call) {
  reduce(Fold::sum, kernel.axes, call);
  if (kernel.divisor == 1 || call.outputs[0].dtype() == DType::int32) return;
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    for (T& total : std::span(call.output<T>(), static_cast<std::size_t>(call.outputs[0].size())))
      total /= static_cast<T>(kernel.divisor);
  });
}

template <class K, class Better>
void index_of_extreme(const K& kernel, const KernelCall& call) {
  const Shape& shape = call.inputs[0].shape();
  const int axis = resolve_axis(kernel.axis, shape, K::name);
  const std::int64_t length = shape[axis];
  const std::int64_t inner = shape.slice(axis + 1, shape.size()).product();
  auto* out = call.output<std::int32_t>();
  visit_number(call.inputs[0].dtype(), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(
        call.outputs[0].size(), length, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t o = begin; o < end; ++o) {
            const T* line = call.input<T>(0) + o / inner * length * inner + o % inner;
            std::int64_t best = 0;
            T value = line[0];
            for (std::int64_t i = 1; i < length && !std::isnan(value); ++i) {
              if (const T next = line[i * inner]; Better{}(next, value) || std::isnan(next)) {
                best = i;
                value = next;
              }
            }
            out[o] = static_cast<std::int32_t>(best);
          }
        });
  });
}

}  // namespace

void add_reduce_kernels(KernelTable& table) {
  table.add<kernels::Sum>(sum, {.dtypes = dtypes::numbers});
  table.add<kernels::Prod>(
      [](const kernels::Prod& kernel, const KernelCall& call) { reduce(Fold::product, kernel.axes, call); },
      {.dtypes = dtypes::numbers});
  table.add<kernels::Max>(
      [](const kernels::Max& kernel, const KernelCall& call) { reduce(Fold::max, kernel.axes, call); },
      {.dtypes = dtypes::numbers});
  table.add<kernels::Min>(
      [](const kernels::Min& kernel, const KernelCall& call) { reduce(Fold::min, kernel.axes, call); },
      {.dtypes = dtypes::numbers});
  table.add<kernels::ArgMax>(index_of_extreme<kernels::ArgMax, std::greater<>>, {.dtypes = dtypes::numbers});
  table.add<kernels::ArgMin>(index_of_extreme<kernels::ArgMin, std::less<>>, {.dtypes = dtypes::numbers});
}

}  // namespace reel::cpu_backend
