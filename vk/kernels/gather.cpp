#include <algorithm>
#include <cmath>
#include <utility>

#include <reel/kernels/gather.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::GatherGeometry;

void gather(const kernels::Gather& kernel, const KernelCall& call) {
  const GatherGeometry& g = kernel.geometry;
  const Tensor& table = call.inputs[0];
  Launch(kernels::Gather::name, table, spirv::gather)
      .inputs(table)
      .indices(call.inputs[1])
      .parameters(Divisor{g.outer()}, Divisor{g.count()}, Divisor{g.inner()}, g.length(), g.skip_negative)
      .packed(packs(g.inner(), {&table}))
      .store(call.outputs[0]);
}

/// Which updates go to which slice: for each batch, slice s takes `order[starts[s]]` up to `order[starts[s +
/// 1]]`.
struct Segments {
  Tensor order;
  Tensor starts;
};

Segments sort_indices(std::string_view op, const GatherGeometry& g, const Tensor& indices) {
  const std::int64_t count = g.count();
  const TensorSpec spec{{indices.size()}, DType::int32};
  Tensor keys = scratch(op, indices, spec);
  Launch(op, keys, spirv::gather_keys)
      .indices(indices)
      .outputs(keys)
      .parameters(g.length(), g.skip_negative)
      .run(keys.size());
  Tensor order;
  for (std::int64_t run = 1; run < count || !order.defined();) {
    const std::int64_t ways = run == 1 ? 64 : 16;
    Tensor new_keys = scratch(op, keys, spec);
    Tensor new_order = scratch(op, keys, spec);
    Launch(op, keys, spirv::gather_sort)
        .inputs(keys, order)
        .outputs(new_keys, new_order)
        .parameters(Divisor{count}, run, Divisor{std::min(run * ways, count)})
        .run(keys.size(), 64 * Launch::element_cost);
    keys = std::move(new_keys);
    order = std::move(new_order);
    run *= ways;
  }
  const Tensor starts = scratch(op, keys, {{g.batch(), g.length() + 1}, DType::int32});
  Launch(op, keys, spirv::gather_starts)
      .inputs(keys)
      .outputs(starts)
      .parameters(count, Divisor{g.length() + 1})
      .run(starts.size());
  return {order, starts};
}

/// Sorts the indices, so that each element of the table adds up its own updates in a fixed order. With sums
/// over blocks of about sqrt(count) updates, no thread takes more than three times that many steps.
void scatter_add(const kernels::ScatterAdd& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::ScatterAdd::name;
  const GatherGeometry& g = kernel.geometry;
  const Tensor& updates = call.inputs[0];
  const Segments segments = sort_indices(op, g, call.inputs[1]);
  const std::int64_t block = std::max<std::int64_t>(std::llround(std::sqrt(g.count())), 256);
  const auto sum = [&](const Tensor& starts, const Tensor& blocks, const Tensor& sums,
                       std::int64_t stretches) {
    Launch(op, sums, sums.dtype() == DType::int32 ? spirv::gather_scatter_int : spirv::gather_scatter)
        .inputs(updates, segments.order, starts, blocks)
        .outputs(sums)
        .parameters(Divisor{g.outer()}, Divisor{stretches}, Divisor{g.inner()}, g.count(), Divisor{block})
        .packed(packs(g.inner(), {&updates}))
        .run(sums.size(), (1 + g.count() / stretches) * Launch::element_cost);
  };
  Tensor blocks;
  if (g.count() > block) {
    blocks = scratch(op, updates, {{g.batch() * g.outer(), g.count() / block, g.inner()}, updates.dtype()});
    sum({}, {}, blocks, g.count() / block);
  }
  sum(segments.starts, blocks, call.outputs[0], g.length());
}

}  // namespace

void add_gather_kernels(KernelTable& table) {
  table.add<kernels::Gather>(gather);
  table.add<kernels::ScatterAdd>(scatter_add, {.dtypes = numbers | dtypes::indices});
}

}  // namespace reel::vk
