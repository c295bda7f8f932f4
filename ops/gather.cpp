#include <reel/ops/gather.hpp>

#include <utility>

#include <reel/kernels/gather.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "indices.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::tail;
using kernels::GatherGeometry;

void check_indices(const GatherGeometry& geometry, const Tensor& indices) {
  const std::string_view op = geometry.op;
  detail::check_dtype(op, "indices", indices, dtypes::indices);
  detail::check_shape(op, "indices", indices, geometry.indices);
  const int batch_dims = geometry.batch_dims;
  if (batch_dims < 0 || batch_dims > geometry.axis || batch_dims > indices.rank()) {
    fail(op, "batch_dims is ", batch_dims, "; expected at most the axis, ", geometry.axis,
         ", and the rank of indices of shape ", indices.shape());
  }
  if (geometry.table.slice(0, batch_dims) != indices.shape().slice(0, batch_dims)) {
    fail(op, "shapes ", geometry.table, " and ", indices.shape(), " differ in their first ", batch_dims,
         " axes");
  }
  if (geometry.table.size() - 1 + indices.rank() - batch_dims > max_rank) {
    fail(op, "indices of shape ", indices.shape(), " into shape ", geometry.table, " give more than ",
         max_rank, " axes");
  }
}

/// Runs `Gather` or `ScatterAdd`. No kernel runs for an empty result, so the indices are then checked apart.
template <class K>
Tensor run_indexed(const GatherGeometry& geometry, const Tensor& x, const Tensor& indices) {
  Tensor y = run(K{geometry}, x, indices);
  if (y.size() == 0) {
    run(kernels::FlatIndex{{geometry.length()}, geometry.op, geometry.skip_negative},
        reshape(indices, {indices.size(), 1}));
  }
  return y;
}

/// A tensor seen as a table with a row for each coordinate of its leading axes, and the rows that some
/// coordinates name.
struct Rows {
  Rows(std::string_view op, const Shape& shape, const Tensor& coordinates) {
    detail::check_size(op, shape);
    detail::check_min_rank(op, "indices", coordinates, 1);
    if (coordinates.shape(-1) > shape.size()) {
      fail(op, "indices of shape ", coordinates.shape(), " hold ", coordinates.shape(-1),
           " coordinates each, but shape ", shape, " has fewer axes");
    }
    const auto depth = static_cast<int>(coordinates.shape(-1));
    if (coordinates.rank() - 1 + shape.size() - depth > max_rank)
      fail(op, "indices of shape ", coordinates.shape(), " into shape ", shape, " give more than ", max_rank,
           " axes");
    const Tensor flat = run(kernels::FlatIndex{shape.slice(0, depth), op}, coordinates);
    picked = flat.shape().concat(tail(shape, depth));
    detail::check_size(op, picked);
    indices = reshape(flat, {flat.size()});
    geometry = {.table = {shape.slice(0, depth).product(), tail(shape, depth).product()},
                .indices = indices.shape(),
                .op = op};
  }

  Tensor indices;
  GatherGeometry geometry;
  /// The shape of the named rows, with the axes that the caller knows.
  Shape picked;
};

}  // namespace

TensorSpec kernels::Gather::infer(Inputs inputs) const {
  check_indices(geometry, inputs[1]);
  detail::check_shape(geometry.op, "x", inputs[0], geometry.table);
  return {geometry.picked(), inputs[0].dtype()};
}

TensorSpec kernels::ScatterAdd::infer(Inputs inputs) const {
  check_indices(geometry, inputs[1]);
  detail::check_shape(geometry.op, "updates", inputs[0], geometry.picked());
  detail::check_dtype(geometry.op, "updates", inputs[0], dtypes::wide_numbers | dtypes::complexes);
  return {geometry.table, inputs[0].dtype()};
}

TensorSpec kernels::FlatIndex::infer(Inputs inputs) const {
  const Tensor& coordinates = inputs[0];
  detail::check_dtype(op, "indices", coordinates, dtypes::indices);
  detail::check_min_rank(op, "indices", coordinates, 1);
  detail::check_size(op, shape);
  const Shape outer = coordinates.shape().slice(0, coordinates.rank() - 1);
  detail::check_shape(op, "indices", coordinates, outer.concat(shape.size()));
  return {outer, detail::index_dtype(shape.product())};
}

TensorSpec kernels::LastWriter::infer(Inputs inputs) const {
  detail::check_dtype(name, "indices", inputs[0], dtypes::indices);
  detail::check_size(name, {length});
  return {{length}, detail::index_dtype(length + inputs[0].size())};
}

TensorSpec kernels::Overwrite::infer(Inputs inputs) const {
  const Tensor& x = inputs[2];
  detail::check_dtype(name, "indices", inputs[1], dtypes::indices);
  detail::check_dtype(name, "updates", inputs[0], {x.dtype()});
  detail::check_shape(name, "indices", inputs[1], {inputs[1].size()});
  if (rows < 1 || x.size() % rows != 0) fail(name, "shape ", x.shape(), " does not have ", rows, " rows");
  detail::check_shape(name, "updates", inputs[0], {inputs[1].size(), x.size() / rows});
  return {x.shape(), x.dtype()};
}

Tensor gather(const Tensor& x, const Tensor& indices, const GatherOptions& options) {
  const int axis = resolve_axis(options.axis, x.shape(), kernels::Gather::name);
  const int batch_dims = options.batch_dims < 0 ? options.batch_dims + indices.rank() : options.batch_dims;
  return run_indexed<kernels::Gather>({x.shape(), indices.shape(), axis, batch_dims}, x, indices);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view op = "take_along_axis";
  const int at = resolve_axis(axis, x.shape(), op);
  if (indices.rank() != x.rank())
    fail(op, "indices have shape ", indices.shape(), "; expected the rank of shape ", x.shape());
  const Shape lines =
      broadcast_shapes(detail::without(x.shape(), at), detail::without(indices.shape(), at), op);
  const int last = lines.size();
  const Tensor picks = broadcast_to(moveaxis(indices, at, last), lines.concat(indices.shape(at)));
  // Trailing axes along which x is broadcast count as axes of the indices, so that x is not copied for each.
  const Tensor moved = moveaxis(x, at, last);
  int batch_dims = last;
  while (batch_dims > 0 && moved.shape(batch_dims - 1) == 1) --batch_dims;
  const Tensor table = broadcast_to(reshape(moved, moved.shape().slice(0, batch_dims).concat(x.shape(at))),
                                    lines.slice(0, batch_dims).concat(x.shape(at)));
  const GatherGeometry geometry{table.shape(), picks.shape(), batch_dims, batch_dims, false, op};
  return moveaxis(run_indexed<kernels::Gather>(geometry, table, picks), last, at);
}

Tensor gather_nd(const Tensor& x, const Tensor& indices) {
  constexpr std::string_view op = "gather_nd";
  detail::check_one_device(op, x, indices);
  const Rows rows(op, x.shape(), indices);
  return reshape(run(kernels::Gather{rows.geometry}, reshape(x, rows.geometry.table), rows.indices),
                 rows.picked);
}

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape) {
  constexpr std::string_view op = "scatter_nd";
  detail::check_one_device(op, indices, updates);
  const Rows rows(op, shape, indices);
  detail::check_shape(op, "updates", updates, rows.picked);
  return reshape(
      run(kernels::ScatterAdd{rows.geometry}, reshape(updates, rows.geometry.picked()), rows.indices), shape);
}

Tensor detail::overwrite(std::string_view op, Tensor x, const Tensor& indices, const Tensor& updates) {
  check_one_device(op, x, indices);
  check_one_device(op, x, updates);
  check_dtype(op, "updates", updates, {x.dtype()});
  const Rows rows(op, x.shape(), indices);
  if (!broadcasts_to(updates.shape(), rows.picked))
    fail(op, "updates of shape ", updates.shape(), " do not broadcast to ", rows.picked);
  if (x.size() == 0) return x;
  const Tensor table = reshape(broadcast_to(updates, rows.picked), rows.geometry.picked());
  return reel::run(kernels::Overwrite{rows.geometry.length()}, table, rows.indices, std::move(x));
}

Tensor tensor_scatter_update(Tensor x, const Tensor& indices, const Tensor& updates) {
  return detail::overwrite("tensor_scatter_update", std::move(x), indices, updates);
}

Tensor unsorted_segment_sum(const Tensor& x, const Tensor& segment_ids, std::int64_t segments) {
  constexpr std::string_view op = "unsorted_segment_sum";
  detail::check_one_device(op, x, segment_ids);
  detail::check_dtype(op, "segment_ids", segment_ids, dtypes::indices);
  if (segment_ids.rank() > x.rank() || x.shape().slice(0, segment_ids.rank()) != segment_ids.shape())
    fail(op, "segment_ids have shape ", segment_ids.shape(), "; expected the leading axes of ", x.shape());
  const Shape row = tail(x.shape(), segment_ids.rank());
  detail::resolve_new_axis(0, row, op);
  const Shape shape = Shape{segments}.concat(row);
  detail::check_size(op, shape);
  return run_indexed<kernels::ScatterAdd>({shape, segment_ids.shape(), 0, 0, true, op}, x, segment_ids);
}

Tensor bincount(const Tensor& x, std::int64_t size, const BincountOptions& options) {
  constexpr std::string_view op = "bincount";
  detail::check_dtype(op, "x", x, dtypes::indices);
  detail::check_min_rank(op, "x", x, 1);
  const int last = x.rank() - 1;
  const Shape shape = detail::replaced(x.shape(), last, size);
  detail::check_size(op, shape);
  if (options.binary && options.weights.defined()) fail(op, "a binary count takes no weights");
  const Tensor weights = options.weights.defined() ? options.weights : ones({}, {DType::int32, x.device()});
  detail::check_one_device(op, x, weights);
  detail::check_dtype(op, "weights", weights, dtypes::wide_numbers);
  if (!broadcasts_to(weights.shape(), x.shape()))
    fail(op, "weights of shape ", weights.shape(), " do not broadcast to ", x.shape());

  const Tensor bins =
      run(kernels::FlatIndex{.shape = {size}, .op = op, .skip_beyond = true}, reshape(x, {x.size(), 1}));
  Tensor counts = run(kernels::ScatterAdd{{shape, x.shape(), last, last, true, op}},
                      broadcast_to(weights, x.shape()), reshape(bins, x.shape()));
  return options.binary ? minimum(std::move(counts), 1) : counts;
}

}  // namespace reel
