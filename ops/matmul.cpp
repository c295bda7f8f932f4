#include <reel/ops/matmul.hpp>

#include <algorithm>
#include <utility>

#include <reel/detail/has_kernel.hpp>
#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/view.hpp>

#include "activation.hpp"
#include "check.hpp"
#include "complex_math.hpp"

namespace reel {
namespace {

constexpr std::string_view matmul_op = kernels::MatMul::name;

/// The shape of the product. A vector adds no axis to it.
Shape product_shape(const Shape& a, const Shape& b, bool transpose_a, bool transpose_b) {
  if (a.empty() || b.empty())
    detail::fail(matmul_op, "shapes ", a, " and ", b, " must both have rank 1 or more");
  const std::int64_t depth_a = a.size() > 1 && transpose_a ? a[a.size() - 2] : a.back();
  const std::int64_t depth_b = b.size() > 1 && !transpose_b ? b[b.size() - 2] : b.back();
  if (depth_a != depth_b) {
    detail::fail(matmul_op, "shapes ", a, transpose_a ? " (transposed)" : "", " and ", b,
                 transpose_b ? " (transposed)" : "", " do not fit: their inner sizes are ", depth_a, " and ",
                 depth_b);
  }
  Shape shape;
  if (a.size() > 2 || b.size() > 2)
    shape = broadcast_shapes(a.slice(0, std::max(a.size() - 2, 0)), b.slice(0, std::max(b.size() - 2, 0)),
                             matmul_op);
  if (a.size() > 1) shape.push_back(a[a.size() - (transpose_a ? 1 : 2)]);
  if (b.size() > 1) shape.push_back(b[b.size() - (transpose_b ? 2 : 1)]);
  return shape;
}

}  // namespace

TensorSpec kernels::MatMul::infer(Inputs inputs) const {
  detail::check_min_rank(name, "a", inputs[0], 2);
  detail::check_min_rank(name, "b", inputs[1], 2);
  const Shape shape = product_shape(inputs[0].shape(), inputs[1].shape(), transpose_a, transpose_b);
  if (inputs.has(2)) detail::check_shape(name, "the bias", inputs[2], {shape.back()});
  if (!dtypes::halves.contains(inputs[1].dtype()))
    return {shape, detail::common_dtype(name, inputs, dtypes::wide_numbers)};
  detail::check_dtype(name, "beside 16-bit weights, a", inputs[0], {DType::float32});
  if (inputs.has(2))
    detail::check_dtype(name, "beside 16-bit weights, the bias", inputs[2], {DType::float32});
  return {shape, DType::float32};
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const Shape shape = product_shape(a.shape(), b.shape(), options.transpose_a, options.transpose_b);
  DType dtype = DType::int32;
  for (const Tensor* x : {&a, &b, &options.bias}) {
    if (x->defined())
      dtype =
          promote_types(dtype, dtypes::halves.contains(x->dtype()) ? DType::float32 : x->dtype(), matmul_op);
  }
  if (dtypes::complexes.contains(dtype)) return detail::complex_matmul(a, b, options, dtype);

  const kernels::MatMul kernel{options.transpose_a && a.rank() > 1, options.transpose_b && b.rank() > 1,
                               current_precision()};
  Tensor left = cast(a, dtype);
  const bool reads_halves = dtypes::halves.contains(b.dtype()) && dtype == DType::float32 &&
                            !kernel.transpose_a && detail::has_kernel<kernels::MatMul>(b);
  Tensor right = reads_halves ? b : cast(b, dtype);
  if (b.rank() == 1) right = expand_dims(right, 1);
  if (a.rank() == 1) left = expand_dims(left, 0);
  // Against one matrix, a stack of matrices is just more rows: one large product, forward and backward.
  if (left.rank() > 2 && right.rank() == 2 && !kernel.transpose_a) left = flatten(left, 0, -2);

  const Tensor bias = detail::cast_optional(options.bias, dtype);
  const bool fused = !bias.defined() || (b.rank() > 1 && bias.shape() == Shape{shape.back()});
  const auto epilogue =
      fused && dtypes::floats.contains(dtype) ? kernels::Epilogue::of(options.activation) : std::nullopt;
  Tensor y = epilogue                  ? run(kernels::ActivatedMatMul{kernel, *epilogue}, left, right, bias)
             : fused && bias.defined() ? run(kernel, left, right, bias)
                                       : run(kernel, left, right);
  if (y.shape() != shape) y = reshape(y, shape);
  if (epilogue) return y;
  return detail::finish_product(matmul_op, std::move(y), fused ? Tensor() : bias, options.activation);
}

}  // namespace reel
