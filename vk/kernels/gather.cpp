#include <algorithm>
#include <cmath>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::GatherGeometry;

/// Whether `gather` and `scatter_add` need `in_halves`. A table of a single line of slices is bound in
/// stretches.
bool is_too_large(const GatherGeometry& g, const Tensor& table, const Tensor& picked) {
  const bool has_lines = g.batch() * g.outer() > 1;
  return (has_lines && !fits(table)) || ((has_lines || g.count() > 1) && !fits(picked));
}

/// Calls `f(geometry, table, picked, indices, which)` for each half of the batch, or else of the outer axes,
/// or else of the indices. All are dense.
template <class F>
void in_halves(const GatherGeometry& g, const Tensor& table, const Tensor& picked, const Tensor& indices,
               const F& f) {
  const int axis = g.batch() > 1 ? -4 : g.outer() > 1 ? -3 : -2;
  const Tensor whole_table = reshape(table, {g.batch(), g.outer(), g.length(), g.inner()});
  const Tensor whole_picked = reshape(picked, {g.batch(), g.outer(), g.count(), g.inner()});
  const Tensor whole_indices = reshape(indices, {g.batch(), 1, g.count(), 1});
  for (const int which : {0, 1}) {
    const Tensor own_table = axis == -2 ? whole_table : half(whole_table, axis, which);
    const Tensor own_indices = half(whole_indices, axis, which);
    const Shape picks{own_indices.shape(0), own_indices.shape(2)};
    f(GatherGeometry{own_table.shape(), picks, 2, 1, g.skip_negative, g.op}, own_table,
      half(whole_picked, axis, which), reshape(own_indices, picks), which);
  }
}

void gather_into(const GatherGeometry& g, const Tensor& table, const Tensor& indices, const Tensor& y) {
  if (is_too_large(g, table, y)) {
    return in_halves(g, storage::dense(table), y, indices,
                     [](auto&& own, auto&& own_table, auto&& picked, auto&& picks, int /*which*/) {
                       gather_into(own, own_table, picks, picked);
                     });
  }
  Walk<1> lines;
  Walk<1> slice;
  for (int axis = 0; axis < table.rank(); ++axis) {
    if (axis != g.axis) (axis < g.axis ? lines : slice).add({table.shape()[axis], {table.strides()[axis]}});
  }
  for_each_stretch(g.length(), {&table}, [&](const Stretch& s) {
    Launch(g.op, table, spirv::gather,
           {.table = s(table),
            .indices = indices,
            .earlier = s.first > 0 ? y : Tensor(),
            .first_slice = s.first,
            .bound_slices = s.rows,
            .outer = g.outer(),
            .count = g.count(),
            .inner = g.inner(),
            .slices = g.length(),
            .slice_stride = table.strides()[g.axis],
            .skip_negative = g.skip_negative,
            .lines = lines,
            .slice = slice})
        .packed(table.is_dense() && packs(g.inner(), {&table, &y}))
        .store(y);
  });
}

void gather(const kernels::Gather& kernel, const KernelCall& call) {
  // A view may span more than can be bound, though its elements would fit.
  const Tensor table = fits(call.inputs[0]) ? call.inputs[0] : storage::dense(call.inputs[0]);
  gather_into(kernel.geometry, table, storage::dense(call.inputs[1]), call.outputs[0]);
}

/// Which updates go to which slice: for each batch, slice s takes `order[starts[s]]` up to `order[starts[s +
/// 1]]`.
struct Segments {
  Tensor order;
  Tensor starts;
};

Segments sort_indices(std::string_view op, const GatherGeometry& g, const Tensor& indices) {
  // How many runs a pass merges. The first has runs of one key, which take no search.
  constexpr std::int64_t first_ways = 64;
  constexpr std::int64_t later_ways = 16;
  const std::int64_t count = g.count();
  const TensorSpec spec{{indices.size()}, DType::int32};
  Tensor keys = scratch(op, indices, spec);
  Launch(op, keys, spirv::gather_keys,
         {.indices = indices, .keys = keys, .slices = g.length(), .skip_negative = g.skip_negative})
      .run(keys.size());
  Tensor order;
  std::int64_t run = 1;
  do {
    const std::int64_t ways = run == 1 ? first_ways : later_ways;
    Tensor new_keys = scratch(op, keys, spec);
    Tensor new_order = scratch(op, keys, spec);
    Launch(op, keys, spirv::gather_sort,
           {.keys = keys,
            .order = order,
            .new_keys = new_keys,
            .new_order = new_order,
            .count = count,
            .run = run,
            .span = std::min(run * ways, count)})
        .run(keys.size(), 64 * element_cost);
    keys = std::move(new_keys);
    order = std::move(new_order);
    run *= ways;
  } while (run < count);
  const Tensor starts = scratch(op, keys, {{g.batch(), g.length() + 1}, DType::int32});
  Launch(op, keys, spirv::gather_starts,
         {.keys = keys, .starts = starts, .count = count, .bounds = g.length() + 1})
      .run(starts.size());
  return {order, starts};
}

/// A dense complex tensor as a vector of twice as many floats; any other as it is.
Tensor real_parts(const Tensor& x) {
  if (x.dtype() != DType::complex64) return x;
  return storage::view(x, {{2 * x.size()}, {1}, 2 * x.layout().offset}, DType::float32);
}

/// Sorts the indices, so that each element of the table adds up its own updates in a fixed order. With sums
/// over blocks of about sqrt(count) updates, no thread takes more than three times that many steps.
void scatter_into(const GatherGeometry& g, const Tensor& picked, const Tensor& indices, const Tensor& table) {
  const std::string_view op = g.op;
  if (is_too_large(g, table, picked)) {
    return in_halves(g, table, picked, indices,
                     [&](auto&& own, auto&& own_table, auto&& own_picked, auto&& picks, int which) {
                       if (which == 0 || own_table.size() < table.size())
                         return scatter_into(own, own_picked, picks, own_table);
                       const Tensor share = scratch(op, table, {own_table.shape(), table.dtype()});
                       scatter_into(own, own_picked, picks, share);
                       storage::backend(table).copy(real_parts(share) + real_parts(own_table),
                                                    real_parts(own_table));
                     });
  }
  const Tensor updates = real_parts(picked);
  const std::int64_t inner = g.inner() * (picked.dtype() == DType::complex64 ? 2 : 1);
  const Segments segments = sort_indices(op, g, indices);
  const std::int64_t block = std::max<std::int64_t>(std::llround(std::sqrt(g.count())), 256);
  const auto sum = [&](const Tensor& starts, const Tensor& blocks, const Tensor& sums,
                       std::int64_t stretches) {
    Launch(op, sums, is_real(op, sums.dtype()) ? spirv::gather_scatter : spirv::gather_scatter_int,
           {.updates = updates,
            .order = segments.order,
            .starts = starts,
            .blocks = blocks,
            .sums = sums,
            .outer = g.outer(),
            .stretches = stretches,
            .inner = inner,
            .count = g.count(),
            .block = block})
        .packed(packs(inner, {&updates, &sums}))
        .run(sums.size(), (1 + g.count() / stretches) * element_cost);
  };
  Tensor blocks;
  if (g.count() > block) {
    blocks = scratch(op, updates, {{g.batch() * g.outer(), g.count() / block, inner}, updates.dtype()});
    sum({}, {}, blocks, g.count() / block);
  }
  const Tensor sums = real_parts(table);
  for_each_stretch(g.length(), {&sums}, [&](const Stretch& s) {
    sum(s.is_whole() ? segments.starts : slice(segments.starts, {0, s.first}, {1, s.rows + 1}), blocks,
        s(sums), s.rows);
  });
}

void scatter_add(const kernels::ScatterAdd& kernel, const KernelCall& call) {
  scatter_into(kernel.geometry, call.inputs[0], call.inputs[1], call.outputs[0]);
}

/// The shaders count in 32 bits, so a result that needs more is refused.
void check_narrow(std::string_view op, const Tensor& y) {
  if (y.dtype() != DType::int32) {
    detail::fail<DeviceError>(op, "there are more rows than a shader on ", y.device().name(), " can count, ",
                              INT32_MAX, "; work in parts");
  }
}

void flat_index(const kernels::FlatIndex& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  check_narrow(kernel.op, y);
  Launch(kernel.op, y, spirv::gather_flat_index,
         {.coordinates = call.inputs[0],
          .positions = y,
          .skip_negative = kernel.skip_negative,
          .skip_beyond = kernel.skip_beyond,
          .shape = kernel.shape})
      .run(y.size());
}

void last_writer(const kernels::LastWriter& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::LastWriter::name;
  const Tensor& y = call.outputs[0];
  check_narrow(op, y);
  for (const bool claiming : {false, true}) {
    Launch(op, y, spirv::gather_last_writer,
           {.claiming = claiming, .indices = call.inputs[0], .writers = y, .rows = kernel.length})
        .run(claiming ? call.inputs[0].size() : y.size());
  }
}

void overwrite(const kernels::Overwrite& kernel, const KernelCall& call) {
  constexpr std::int64_t word_bytes = 4;
  const Tensor& x = call.inputs[2];
  const Tensor& y = call.outputs[0];
  const Tensor updates = storage::dense(call.inputs[0]);
  const Tensor indices = storage::dense(call.inputs[1]);
  const Tensor writers = run(kernels::LastWriter{kernel.rows}, indices);
  const std::int64_t row_bytes = updates.shape(1) * static_cast<std::int64_t>(size_of(y.dtype()));
  if (row_bytes % word_bytes != 0 ||
      updates.layout().offset * static_cast<std::int64_t>(size_of(y.dtype())) % word_bytes != 0) {
    // Rows share words, and a word must have one writer: each row is picked from x or the updates.
    const Tensor both = concat({reshape(x, {kernel.rows, updates.shape(1)}), updates});
    return call.backend.copy(reshape(reel::gather(both, writers), y.shape()), y);
  }
  if (storage::buffer(x) != storage::buffer(y)) call.backend.copy(x, y);
  if (updates.size() == 0) return;
  Launch(kernels::Overwrite::name, y, spirv::gather_overwrite,
         {.updates = updates,
          .indices = indices,
          .writers = writers,
          .y = y,
          .row_words = row_bytes / word_bytes,
          .rows = kernel.rows})
      .run(indices.size() * row_bytes / word_bytes);
}

}  // namespace

void add_gather_kernels(KernelTable& table) {
  table.add<kernels::Gather>(gather, {.dtypes = movable, .strided = true});
  table.add<kernels::Overwrite>(overwrite, {.dtypes = movable, .strided = true});
  table.add<kernels::ScatterAdd>(scatter_add,
                                 {.dtypes = numbers | dtypes::indices | DTypeSet{DType::complex64}});
  table.add<kernels::FlatIndex>(flat_index, {.dtypes = dtypes::indices});
  table.add<kernels::LastWriter>(last_writer, {.dtypes = dtypes::indices});
}

}  // namespace reel::vk
