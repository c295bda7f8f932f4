#include <reel/ops/gather.hpp>

#include <reel/kernels/gather.hpp>

#include "check.hpp"

namespace reel {
namespace {

using detail::fail;

void check_indices(std::string_view op, const kernels::GatherGeometry& geometry, const Tensor& indices) {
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

}  // namespace

TensorSpec kernels::Gather::infer(Inputs inputs) const {
  check_indices(name, geometry, inputs[1]);
  detail::check_shape(name, "x", inputs[0], geometry.table);
  return {geometry.picked(), inputs[0].dtype()};
}

TensorSpec kernels::ScatterAdd::infer(Inputs inputs) const {
  check_indices(name, geometry, inputs[1]);
  detail::check_shape(name, "updates", inputs[0], geometry.picked());
  detail::check_dtype(name, "updates", inputs[0], dtypes::numbers);
  return {geometry.table, inputs[0].dtype()};
}

Tensor gather(const Tensor& x, const Tensor& indices, const GatherOptions& options) {
  const int axis = resolve_axis(options.axis, x.shape(), kernels::Gather::name);
  const int batch_dims = options.batch_dims < 0 ? options.batch_dims + indices.rank() : options.batch_dims;
  return run(kernels::Gather{{x.shape(), indices.shape(), axis, batch_dims}}, x, indices);
}

}  // namespace reel
