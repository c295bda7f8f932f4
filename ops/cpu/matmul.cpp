#include <reel/kernels/matmul.hpp>

#include <concepts>
#include <cstdint>

#include <reel/detail/optional_input.hpp>
#include <reel/detail/widened.hpp>

#include "backend.hpp"
#include "products/gemm.hpp"
#include "products/half_weights.hpp"

namespace reel::cpu_backend {
namespace {

template <std::integral T>
void multiply_integers(CpuBackend& backend, const Product<T>& p) {
  const std::int64_t rows = p.rows.count();
  const auto [a_step, b_step] = p.depth.inner().strides;
  backend.threads().for_ranges(p.batch.count() * rows, p.columns * p.depth.count(),
                               [&](std::int64_t begin, std::int64_t end) {
                                 for (std::int64_t i = begin; i < end; ++i) {
                                   const auto batch = p.batch.at(i / rows);
                                   const auto row = p.rows.at(i % rows);
                                   T* c = p.c + batch[2] + row[1];
                                   for (std::int64_t j = 0; j < p.columns; ++j)
                                     c[j] = p.bias != nullptr ? p.bias[j] : 0;
                                   for (std::int64_t k = 0; k < p.depth.count(); ++k) {
                                     const T a = p.a[batch[0] + row[0] + k * a_step];
                                     const T* b = p.b + batch[1] + k * b_step;
                                     for (std::int64_t j = 0; j < p.columns; ++j)
                                       c[j] += a * b[j * p.b_column_stride];
                                   }
                                 }
                               });
}

/// `epilogue` is whatever a `Finisher` is made of.
template <class Epilogue>
void matmul(const kernels::MatMul& kernel, const Epilogue& epilogue, const KernelCall& call) {
  const Tensor& a = call.inputs[0];
  const bool widens = dtypes::halves.contains(call.inputs[1].dtype()) && !is_readable_half(call.inputs[1]);
  const Tensor widened = widens ? detail::widened(call.inputs[1]) : Tensor();
  const Tensor& b = widens ? widened : call.inputs[1];
  const Tensor& c = call.outputs[0];
  const Tensor bias = detail::dense_input(call.inputs, 2);
  const Strides a_strides = broadcast_strides(a.layout(), c.rank());
  const Strides b_strides = broadcast_strides(b.layout(), c.rank());
  const int row = c.rank() - 2;
  const int column = c.rank() - 1;
  visit_number(c.dtype(), [&]<class T>(T) {
    Product<T> product;
    product.a = call.input<T>(0);
    product.c = call.output<T>();
    product.bias = detail::address_or_null<T>(bias);
    for (int axis = 0; axis < row; ++axis) {
      // Matrices that meet the same B are more rows of one product, which packs B once.
      if (b_strides[axis] == 0) {
        product.rows.add(c.shape()[axis], {a_strides[axis], c.strides()[axis]});
      } else {
        product.batch.add(c.shape()[axis], {a_strides[axis], b_strides[axis], c.strides()[axis], 0});
      }
    }
    product.rows.add(c.shape()[row], {a_strides[kernel.transpose_a ? column : row], c.strides()[row]});
    product.depth.add(
        a.shape()[a.rank() - (kernel.transpose_a ? 2 : 1)],
        {a_strides[kernel.transpose_a ? row : column], b_strides[kernel.transpose_b ? column : row]});
    product.columns = c.shape()[column];
    product.b_column_stride = product.columns == 1 ? 1 : b_strides[kernel.transpose_b ? row : column];
    if constexpr (std::integral<T>) {
      product.b = call.input<T>(1);
      multiply_integers(CpuBackend::of(call), product);
    } else {
      const Finisher<T> finish(call, epilogue);
      product.finish = &finish;
      product.may_round = kernel.precision == Precision::bfloat16;
      if constexpr (std::is_same_v<T, float>) {
        if (b.dtype() != DType::float32) return multiply_by_halves(CpuBackend::of(call), product, b);
      }
      product.b = storage::address<const T>(b);
      product.weights = &b;
      multiply(CpuBackend::of(call), product);
    }
  });
}

}  // namespace

void add_matmul_kernels(KernelTable& table) {
  table.add<kernels::MatMul>([](auto& kernel, auto& call) { matmul(kernel, kernels::Epilogue(), call); },
                             {.dtypes = dtypes::wide_numbers | dtypes::halves, .strided = true});
  table.add<kernels::ActivatedMatMul>(
      [](auto& kernel, auto& call) { matmul(kernel.product, kernel.epilogue, call); },
      {.dtypes = dtypes::floats | dtypes::halves, .strided = true});
  table.add<kernels::FusedProduct<kernels::MatMul>>(
      [](auto& kernel, auto& call) { matmul(kernel.product, *kernel.program, call); },
      {.dtypes = dtypes::floats | dtypes::halves, .strided = true});
}

}  // namespace reel::cpu_backend
