#include <reel/ops/attention.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/generator_of.hpp>
#include <reel/detail/tape.hpp>
#include <reel/kernels/attention.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "matrices.hpp"

namespace reel {
namespace {

constexpr std::string_view attention_op = kernels::Attention::name;

void check_matrices(const Tensor& q, const Tensor& k, const Tensor& v) {
  if (std::min({q.rank(), k.rank(), v.rank()}) < 2 || q.shape(-1) != k.shape(-1) ||
      k.shape(-2) != v.shape(-2) || k.shape(-2) == 0) {
    detail::fail(
        attention_op, "q, k and v have shapes ", q.shape(), ", ", k.shape(), " and ", v.shape(),
        "; expected [..., queries, depth], [..., keys, depth] and [..., keys, width], with at least one key");
  }
}

/// The mask as floats to add. Those of bools are made once for all that a broadcast repeats.
Tensor bias_of(const Tensor& mask, const Shape& scores, DType dtype) {
  if (!mask.defined()) return {};
  if (!broadcasts_to(mask.shape(), scores))
    detail::fail(attention_op, "the mask has shape ", mask.shape(), ", which does not broadcast to ", scores);
  if (mask.dtype() != DType::boolean) {
    // Adding a mask of zeros and ones would hide nothing.
    if (!dtypes::floats.contains(mask.dtype()))
      detail::fail(attention_op, "the mask is ", mask.dtype(), "; expected bool, or ", dtypes::floats,
                   " to add");
    return cast(mask, dtype);
  }
  Shape distinct = mask.shape();
  for (int axis = 0; axis < mask.rank(); ++axis) {
    if (mask.strides()[axis] == 0) distinct[axis] = std::min<std::int64_t>(distinct[axis], 1);
  }
  const Tensor seen = distinct == mask.shape() ? mask : run_view(detail::corner(distinct), mask);
  return cast(where(seen, 0.0, -std::numeric_limits<double>::infinity()), dtype);
}

/// Gives the heads of queries that share one of keys an axis of their own, along which the keys broadcast.
Tensor grouped_attention(const Tensor& q, const Tensor& k, const Tensor& v, AttentionOptions options) {
  if (std::min({q.rank(), k.rank(), v.rank()}) < 3 || k.shape(-3) != v.shape(-3) || k.shape(-3) == 0 ||
      q.shape(-3) % k.shape(-3) != 0) {
    detail::fail(
        attention_op, "q, k and v have shapes ", q.shape(), ", ", k.shape(), " and ", v.shape(),
        "; for grouped heads, the third axis from the end must be the same in k and v, and divide that of q");
  }
  const Dims groups{k.shape(-3), q.shape(-3) / k.shape(-3)};
  const auto split = [&](const Tensor& x) {
    return reshape(x, detail::replaced(x.shape(), x.rank() - 3, groups));
  };
  if (Tensor& mask = options.mask; mask.defined() && mask.rank() >= 3) {
    if (mask.shape(-3) != 1 && mask.shape(-3) != q.shape(-3))
      detail::fail(attention_op, "the mask has shape ", mask.shape(), ", but there are ", q.shape(-3),
                   " heads");
    mask = mask.shape(-3) == 1 ? expand_dims(mask, -3) : split(mask);
  }
  options.grouped_heads = false;
  return flatten(attention(split(q), expand_dims(k, -3), expand_dims(v, -3), options), -4, -3);
}

}  // namespace

std::array<TensorSpec, 2> kernels::Attention::infer(Inputs inputs) const {
  const Tensor& q = inputs[0];
  check_matrices(q, inputs[1], inputs[2]);
  if (detail::stack_shape(inputs[1]) != detail::stack_shape(q) ||
      detail::stack_shape(inputs[2]) != detail::stack_shape(q))
    detail::fail(name, "the leading axes of q, k and v differ");
  if (!std::isfinite(scale)) detail::fail(name, "scale is ", scale, "; expected a finite number");
  const DType dtype = detail::common_dtype(name, inputs, dtypes::floats);
  const Shape rows = detail::stack_shape(q).concat(q.shape(-2));
  return {{{rows.concat(inputs[2].shape(-1)), dtype}, {rows.concat(saves ? 2 : 0), dtype}}};
}

std::array<TensorSpec, 3> kernels::AttentionGrad::infer(Inputs inputs) const {
  const auto [y, statistics] = Attention::infer(inputs);
  detail::check_shape(name, "dy", inputs[4], y.shape);
  detail::check_shape(name, "y", inputs[5], y.shape);
  detail::check_shape(name, "the statistics", inputs[6], statistics.shape);
  return {{{inputs[0].shape(), y.dtype}, {inputs[1].shape(), y.dtype}, {inputs[2].shape(), y.dtype}}};
}

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options) {
  check_matrices(q, k, v);
  if (options.grouped_heads) return grouped_attention(q, k, v, options);
  if (!(options.dropout >= 0 && options.dropout <= 1))
    detail::fail(attention_op, "dropout is ", options.dropout, "; expected 0 to 1");
  if (options.causal_offset < 0 || (options.causal_offset > 0 && !options.causal))
    detail::fail(attention_op, "causal_offset is ", options.causal_offset, "; expected 0",
                 options.causal ? " or more" : " without `causal`");
  const DType dtype = detail::real_dtype(attention_op, {&q, &k, &v});
  const Shape batch = broadcast_shapes(
      detail::stack_shape(q), broadcast_shapes(detail::stack_shape(k), detail::stack_shape(v), attention_op),
      attention_op);
  const auto prepare = [&](const Tensor& x) {
    return broadcast_to(cast(x, dtype), batch.concat({x.shape(-2), x.shape(-1)}));
  };
  const double scale = options.scale.value_or(1 / std::sqrt(std::max(static_cast<double>(q.shape(-1)), 1.0)));
  const Tensor bias = bias_of(options.mask, batch.concat({q.shape(-2), k.shape(-2)}), dtype);
  kernels::Attention kernel{scale, options.causal, std::min(options.causal_offset, k.shape(-2)),
                            options.dropout};
  if (kernel.rate > 0) kernel.stream = detail::generator_of(options).next();
  kernel.precision = current_precision();
  kernel.saves = detail::Tape::innermost() != nullptr && !storage::backend(q).info().host_memory;
  return std::move(run(kernel, prepare(q), prepare(k), prepare(v), bias)[0]);
}

}  // namespace reel
