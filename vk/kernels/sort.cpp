#include <reel/kernels/sort.hpp>

#include <algorithm>
#include <utility>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// No run keeps more than the elements that are asked for, so a few of a long row take linear time.
void argsort(const kernels::ArgSort& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::ArgSort::name;
  constexpr std::int64_t ways = 16;
  Tensor keys = call.inputs[0];
  Tensor order;
  std::int64_t size = keys.shape().back();
  const std::int64_t rows = keys.size() / size;
  for (std::int64_t run = 1;;) {
    const std::int64_t span = std::min(run * ways, size);
    const std::int64_t kept = std::min(span, kernel.count);
    const std::int64_t new_size = size / span * kept + std::min(size % span, kept);
    Tensor new_keys = scratch(op, keys, {{rows, new_size}, keys.dtype()});
    Tensor new_order = span == size ? call.outputs[0] : scratch(op, keys, {{rows, new_size}, DType::int32});
    Launch(op, keys, spirv::sort,
           {.keys = keys,
            .order = order,
            .new_keys = new_keys,
            .new_order = new_order,
            .size = size,
            .run = run,
            .span = span,
            .kept = kept,
            .new_size = new_size,
            .flip = kernel.descending,
            .sort = {.floating = is_real(op, keys.dtype())}})
        .run(keys.size(), 64 * element_cost);
    if (span == size) return;
    keys = std::move(new_keys);
    order = std::move(new_order);
    size = new_size;
    run = kept;
  }
}

void searchsorted(const kernels::SearchSorted& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::SearchSorted::name;
  const Tensor& sorted = call.inputs[0];
  const Tensor& values = call.inputs[1];
  const std::int64_t per_row = sorted.rank() == 1 ? values.size() : values.shape().back();
  Launch(op, values, spirv::sort_search,
         {.keys = sorted,
          .values = values,
          .y = call.outputs[0],
          .size = sorted.shape().back(),
          .per_row = per_row,
          .right = kernel.right,
          .sort = {.floating = is_real(op, values.dtype())}})
      .run(values.size(), 16 * element_cost);
}

}  // namespace

void add_sort_kernels(KernelTable& table) {
  table.add<kernels::ArgSort>(argsort, {.dtypes = numbers});
  table.add<kernels::SearchSorted>(searchsorted, {.dtypes = numbers});
}

}  // namespace reel::vk
