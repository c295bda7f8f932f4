#include <reel/kernels/reduce.hpp>

#include <cmath>
#include <cstdint>
#include <functional>

#include "backend.hpp"
#include "fold.hpp"
#include "refold.hpp"

namespace reel::cpu_backend {
namespace {

/// Turns the sums over the distinct elements, each of which stands for `copies`, into the results.
void scale_sums(const Tensor& y, std::int64_t copies, double divisor) {
  visit_number(y.dtype(), [&]<class T>(T) {
    for (T& total : std::span(storage::address<T>(y), static_cast<std::size_t>(y.size()))) {
      if constexpr (std::is_integral_v<T>) {
        total = static_cast<T>(static_cast<std::uint64_t>(total) * static_cast<std::uint64_t>(copies));
      } else {
        total = total * static_cast<T>(copies) / static_cast<T>(divisor);
      }
    }
  });
}

void reduce(Fold how, const kernels::ReducedAxes& axes, const KernelCall& call, double divisor = 1) {
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  // Along an axis that is broadcast, one element stands for all.
  Layout distinct = x.layout();
  std::int64_t copies = 1;
  FoldPlan plan;
  for (int axis = 0; axis < x.rank(); ++axis) {
    std::int64_t& size = distinct.shape[axis];
    const bool folded = axes.contains(axis);
    if (x.strides()[axis] == 0 && size > 1 && !(folded && how == Fold::product)) {
      copies *= folded ? size : 1;
      size = 1;
    }
    plan.add({size, folded});
  }
  const Tensor terms = storage::dense(distinct.shape == x.shape() ? x : storage::view(x, distinct));
  const Shape kept = axes.kept(distinct.shape);
  const bool repeats = kept.product() < y.size();
  const Tensor results = repeats ? storage::allocate(backend, {kept, y.dtype()}, "reduce") : y;

  fold(backend, how, plan, terms, results);
  if (how == Fold::sum && (copies != 1 || divisor != 1)) scale_sums(results, copies, divisor);
  if (dtypes::floats.contains(y.dtype()))
    refold_out_of_range(backend, how, terms, axes,
                        how == Fold::sum ? divisor / static_cast<double>(copies) : 1, results);
  if (!repeats) return;
  const Shape all = axes.kept(x.shape());
  backend.copy(storage::view(results, {all, broadcast_strides(results.layout(), all.size()), 0}),
               storage::view(y, {all, dense_strides(all), y.layout().offset}));
}

template <class K, Fold how>
void reduce_kernel(const K& kernel, const KernelCall& call) {
  reduce(how, kernel.axes, call);
}

void sum(const kernels::Sum& kernel, const KernelCall& call) {
  reduce(Fold::sum, kernel.axes, call, kernel.divisor);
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
  constexpr KernelOptions options{.dtypes = dtypes::wide_numbers, .strided = true};
  table.add<kernels::Sum>(sum, {.dtypes = dtypes::wide_numbers | DTypeSet{DType::boolean}, .strided = true});
  table.add<kernels::Prod>(reduce_kernel<kernels::Prod, Fold::product>, options);
  table.add<kernels::Max>(reduce_kernel<kernels::Max, Fold::max>, options);
  table.add<kernels::Min>(reduce_kernel<kernels::Min, Fold::min>, options);
  table.add<kernels::ArgMax>(index_of_extreme<kernels::ArgMax, std::greater<>>,
                             {.dtypes = dtypes::wide_numbers});
  table.add<kernels::ArgMin>(index_of_extreme<kernels::ArgMin, std::less<>>,
                             {.dtypes = dtypes::wide_numbers});
}

}  // namespace reel::cpu_backend
