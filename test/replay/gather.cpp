// The kernels that work with indices, the sparse and ragged ones among them.

#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

/// The scatter kernels take a vector, or a scalar, for a list of single coordinates.
Tensor coordinates(const Tensor& indices) {
  return indices.rank() < 2 ? reshape(indices, {indices.size(), 1}) : indices;
}

/// A shape that arrives as a tensor.
Shape shape_in(const Tensor& sizes) { return ensure_shape(sizes, {-1}).to_vector<std::int64_t>(); }

/// Empty weights stand for none, and lend their dtype.
Tensor count(const Request& r, bool binary) {
  const Tensor weights = r["weights"];
  const BincountOptions options{weights.size() > 0 && !binary ? weights : Tensor(), binary};
  return cast(bincount(r["x"], r("size").integer(), options), weights.dtype());
}

REEL_REPLAY(GatherV2) { return {gather(r["x"], r["indices"], {r("axis").axis(0), r("batchDims").axis(0)})}; }
REEL_REPLAY(GatherNd) { return {gather_nd(r["params"], r["indices"])}; }
REEL_REPLAY(ScatterNd) { return {scatter_nd(coordinates(r["indices"]), r["updates"], r("shape").dims())}; }
REEL_REPLAY(TensorScatterUpdate) {
  return {tensor_scatter_update(r["tensor"], coordinates(r["indices"]), r["updates"])};
}
REEL_REPLAY(UnsortedSegmentSum) {
  return {unsorted_segment_sum(r["x"], r["segmentIds"], r("numSegments").integer())};
}
REEL_REPLAY(Bincount) { return {count(r, false)}; }
REEL_REPLAY(DenseBincount) { return {count(r, r("binaryOutput").flag())}; }
REEL_REPLAY(Unique) {
  const auto [values, inverse] = unique(r["x"], r("axis").axis(0));
  return {values, inverse};
}

REEL_REPLAY(SparseSegmentSum) { return {sparse_segment_sum(r["data"], r["indices"], r["segmentIds"])}; }
REEL_REPLAY(SparseSegmentMean) { return {sparse_segment_mean(r["data"], r["indices"], r["segmentIds"])}; }
REEL_REPLAY(SparseToDense) {
  const Tensor indices = coordinates(r["sparseIndices"]);
  const Tensor given = r["sparseValues"];
  const Tensor values = given.rank() == 0 ? broadcast_to(given, {indices.shape(0)}) : given;
  return {sparse_to_dense({indices, values, r("outputShape").dims()}, ensure_shape(r["defaultValue"], {}))};
}
REEL_REPLAY(SparseReshape) {
  const Tensor indices = r["inputIndices"];
  const SparseTensor y = sparse_reshape({indices, zeros({indices.shape(0)}), shape_in(r["inputShape"])},
                                        shape_in(r["newShape"]));
  return {y.indices, tensor(std::span(y.shape), {DType::int32})};
}
REEL_REPLAY(SparseFillEmptyRows) {
  const FilledRows y =
      sparse_fill_empty_rows({r["indices"], r["values"], shape_in(r["denseShape"])}, r["defaultValue"]);
  return {y.filled.indices, y.filled.values, y.was_empty, y.positions};
}

std::vector<Tensor> outputs(RaggedTensor x) {
  x.splits.push_back(x.values);
  return x.splits;
}

REEL_REPLAY(RaggedGather) { return outputs(ragged_gather({r.list(), r["paramsDenseValues"]}, r["indices"])); }
REEL_REPLAY(RaggedRange) { return outputs(ragged_range(r["starts"], r["limits"], r["deltas"])); }
REEL_REPLAY(RaggedTensorToTensor) {
  RaggedTensor x{{}, r["values"]};
  std::int64_t rows = 0;
  int i = 0;
  for (const Attribute& type : r("rowPartitionTypes").items()) {
    const Tensor partition = r[std::to_string(i++)];
    if (type.text() == "FIRST_DIM_SIZE") {
      rows = partition.item<std::int64_t>();
    } else if (type.text() == "VALUE_ROWIDS") {
      x.splits.push_back(ragged_splits(partition, rows));
      rows = partition.size();
    } else {
      x.splits.push_back(partition);
    }
  }
  return {ragged_to_dense(x, r["defaultValue"], r["shape"].rank() == 0 ? Shape() : shape_in(r["shape"]))};
}

}  // namespace
}  // namespace reel::replay
