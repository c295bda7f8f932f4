// Ops that work with indices, the sparse and ragged ones among them.

#include <array>

#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/ragged.hpp>
#include <reel/ops/select.hpp>
#include <reel/ops/sort.hpp>
#include <reel/ops/sparse.hpp>
#include <reel/ops/view.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

/// The two members of a result, in their order.
template <class Pair>
Tensors both(const Pair& pair) {
  const auto& [first, second] = pair;
  return {first, second};
}

/// A vector, or a scalar, stands for a list of single coordinates.
Tensor coordinates(const Tensor& indices) { return indices.rank() < 2 ? reshape(indices, {-1, 1}) : indices; }

Function take(const Node& n) {
  return [batch_dims = n["batch_dims"].integer(0)](Call& c) {
    const int axis = c.inputs.size() > 2 ? integer_in(c[2]) : 0;
    return Tensors{gather(c[0], cast(c[1], DType::int32), {axis, batch_dims})};
  };
}

/// Empty weights stand for none, and lend their dtype.
Tensor count(const Tensor& x, const Call& c, bool binary) {
  const Tensor weights = c[2].size() > 0 && !binary ? reshape(c[2], x.shape()) : Tensor();
  return cast(bincount(x, integer_in(c[1]), {weights, binary}), c[2].dtype());
}

Function dense_bincount(const Node& n) {
  return [binary = n["binary_output"].flag()](Call& c) { return Tensors{count(c[0], c, binary)}; };
}

Function top(const Node& n) {
  return [k = n["k"].integer()](Call& c) { return both(top_k(c[0], k)); };
}

Tensors densify(Call& c) {
  const Tensor indices = coordinates(c[0]);
  return {sparse_to_dense({indices, broadcast_to(c[2], {indices.shape(0)}), dims_in(c[1])}, c[3])};
}

Tensors reshape_sparse(Call& c) {
  const SparseTensor y = sparse_reshape({c[0], zeros({c[0].shape(0)}), dims_in(c[1])}, dims_in(c[2]));
  return {y.indices, tensor_of(y.shape)};
}

Tensors fill_empty_rows(Call& c) {
  const FilledRows rows = sparse_fill_empty_rows({c[0], c[1], dims_in(c[2])}, c[3]);
  return {rows.filled.indices, rows.filled.values, rows.was_empty, rows.positions};
}

Tensors parts(RaggedTensor x) {
  x.splits.push_back(std::move(x.values));
  return std::move(x.splits);
}

Function ragged_to_tensor(const Node& n) {
  enum class Partition : std::uint8_t { size, ids, splits };
  std::vector<Partition> partitions;
  for (const std::string& type : n.texts("row_partition_types")) {
    partitions.push_back(choose<Partition>("a row partition", type,
                                           {{"FIRST_DIM_SIZE", Partition::size},
                                            {"VALUE_ROWIDS", Partition::ids},
                                            {"ROW_SPLITS", Partition::splits}}));
  }
  return [partitions](Call& c) {
    RaggedTensor x{{}, c[1]};
    std::int64_t rows = 0;
    for (std::size_t i = 0; i < partitions.size(); ++i) {
      const Tensor& level = c[3 + i];
      if (partitions[i] == Partition::ids) x.splits.push_back(ragged_splits(level, rows));
      if (partitions[i] == Partition::splits) x.splits.push_back(level);
      rows = partitions[i] == Partition::size ? integer_in(level) : level.size();
    }
    return Tensors{ragged_to_dense(x, c[2], c[0].rank() == 0 ? Shape() : dims_in(c[0]))};
  };
}

constexpr auto index_op_table = std::to_array<Op>({
    {"Gather", "wx", take},
    {"GatherV2", "wxh", take},
    {"GatherNd", "xx", REEL_RUN(gather_nd(c[0], c[1]))},
    {"ScatterNd", "xxh", REEL_RUN(scatter_nd(coordinates(c[0]), c[1], dims_in(c[2])))},
    {"TensorScatterAdd", "xxx", REEL_RUN(c[0] + scatter_nd(coordinates(c[1]), c[2], c[0].shape()))},
    {"TensorScatterUpdate", "xxx", REEL_RUN(tensor_scatter_update(c[0], coordinates(c[1]), c[2]))},
    {"UnsortedSegmentSum", "xxh", REEL_RUN(unsorted_segment_sum(c[0], c[1], integer_in(c[2])))},
    {"Bincount", "xhx", REEL_RUN(count(flatten(c[0]), c, false))},
    {"DenseBincount", "xhx", dense_bincount},

    {"InTopKV2", "xxh", REEL_RUN(in_top_k(c[0], c[1], integer_in(c[2])))},
    {"LowerBound", "xx", REEL_RUN(searchsorted(c[0], c[1], {Side::left}))},
    {"UpperBound", "xx", REEL_RUN(searchsorted(c[0], c[1], {Side::right}))},
    {"TopK", "x", top},
    {"TopKV2", "xh", REEL_RUN(both(top_k(c[0], integer_in(c[1]))))},
    {"ListDiff", "xx", REEL_RUN(both(setdiff1d(c[0], c[1])))},
    {"Unique", "x", REEL_RUN(both(unique(c[0])))},
    {"UniqueV2", "xh", REEL_RUN(both(unique(c[0], c[1].size() > 0 ? integer_in(c[1]) : 0)))},
    {"Where", "x", REEL_RUN(argwhere(c[0]))},

    {"SparseFillEmptyRows", "xxhx", fill_empty_rows},
    {"SparseReshape", "xhh", reshape_sparse},
    {"SparseSegmentMean", "wxx", REEL_RUN(sparse_segment_mean(c[0], c[1], c[2]))},
    {"SparseSegmentSum", "wxx", REEL_RUN(sparse_segment_sum(c[0], c[1], c[2]))},
    {"SparseToDense", "xhxx", densify},

    {"RaggedGather", "xx*xx",
     REEL_RUN(parts(ragged_gather({c.rest(0, 2), c[c.inputs.size() - 2]}, c.inputs.back())))},
    {"RaggedRange", "xxx", REEL_RUN(parts(ragged_range(c[0], c[1], c[2])))},
    {"RaggedTensorToTensor", "hxxxx*", ragged_to_tensor},
});

}  // namespace

std::span<const Op> index_ops() { return index_op_table; }

}  // namespace reel::io::tfjs
