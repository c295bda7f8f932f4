#include <reel/ops/attention.hpp>

#include <algorithm>
#include <cmath>

#include <reel/kernels/attention.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {
namespace {

constexpr std::string_view attention_op = kernels::Attention::name;

Shape leading(const Tensor& x) { return x.shape().slice(0, x.rank() - 2); }

void check_matrices(const Tensor& q, const Tensor& k, const Tensor& v) {
  if (std::min({q.rank(), k.rank(), v.rank()}) < 2 || q.shape(-1) != k.shape(-1) ||
      k.shape(-2) != v.shape(-2) || k.shape(-2) == 0) {
    detail::fail(
        attention_op, "q, k and v have shapes ", q.shape(), ", ", k.shape(), " and ", v.shape(),
        "; expected [..., queries, depth], [..., keys, depth] and [..., keys, width], with at least one key");
  }
}

}  // namespace

TensorSpec kernels::Attention::infer(Inputs inputs) const {
  const Tensor& q = inputs[0];
  check_matrices(q, inputs[1], inputs[2]);
  if (leading(inputs[1]) != leading(q) || leading(inputs[2]) != leading(q))
    detail::fail(name, "the leading axes of q, k and v differ");
  if (!std::isfinite(scale)) detail::fail(name, "scale is ", scale, "; expected a finite number");
  return {leading(q).concat({q.shape(-2), inputs[2].shape(-1)}),
          detail::common_dtype(name, inputs, dtypes::floats)};
}

std::array<TensorSpec, 3> kernels::AttentionGrad::infer(Inputs inputs) const {
  const TensorSpec y = forward.infer(inputs);
  detail::check_shape(name, "dy", inputs[3], y.shape);
  return {{{inputs[0].shape(), y.dtype}, {inputs[1].shape(), y.dtype}, {inputs[2].shape(), y.dtype}}};
}

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options) {
  check_matrices(q, k, v);
  const DType dtype = detail::real_dtype(attention_op, {&q, &k, &v});
  const Shape batch =
      broadcast_shapes(leading(q), broadcast_shapes(leading(k), leading(v), attention_op), attention_op);
  const auto prepare = [&](const Tensor& x) {
    return broadcast_to(cast(x, dtype), batch.concat({x.shape(-2), x.shape(-1)}));
  };
  const double scale = options.scale.value_or(1 / std::sqrt(std::max(static_cast<double>(q.shape(-1)), 1.0)));
  return run(kernels::Attention{scale, options.causal}, prepare(q), prepare(k), prepare(v));
}

}  // namespace reel
