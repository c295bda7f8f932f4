#include <cstdlib>
#include <utility>

#include <reel/detail/optional_input.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/ops/elementwise.hpp>

#include "gemm.hpp"
#include "kernels.hpp"

namespace reel::vk {
namespace {

constexpr std::string_view matmul_op = kernels::MatMul::name;

/// `x` with its last two axes swapped, if `swap` says so.
Tensor swapped(const Tensor& x, bool swap) {
  if (!swap) return x;
  Layout layout = x.layout();
  std::swap(layout.shape[x.rank() - 2], layout.shape.back());
  std::swap(layout.strides[x.rank() - 2], layout.strides.back());
  return storage::view(x, layout);
}

/// Of an operand whose axis `depth` is summed over.
GemmOperand describe(const Tensor& x, int depth, int outer) {
  const Strides& strides = x.strides();
  const bool along_depth = std::abs(strides[depth]) < std::abs(strides[outer]);
  const int along = along_depth ? depth : outer;
  if (strides[along] != 1 || x.shape()[along] < 4 || !traits_of(x).packed) return {along_depth};
  const bool aligned = packs(x.shape()[along], {&x}) && has_aligned_rows(x, along);
  return {along_depth, aligned ? GemmAccess::quads : GemmAccess::runs};
}

/// a is [..., m, k] and b is [..., k, n], and all can be bound.
void multiply_whole(const Tensor& a, const Tensor& b, const Tensor& bias, const Epilogue& epilogue,
                    Precision precision, const Tensor& y) {
  const int rank = y.rank();
  const Strides a_strides = broadcast_strides(a.layout(), rank);
  const Strides b_strides = broadcast_strides(b.layout(), rank);
  Walk<2> stack;
  for (int axis = 0; axis < rank - 2; ++axis)
    stack.add({y.shape()[axis], {a_strides[axis], b_strides[axis]}});
  const bool real = is_real(matmul_op, y.dtype());
  const GemmShape shape{.batches = stack.size(), .m = y.shape(-2), .n = y.shape(-1), .k = a.shape(-1)};
  const Gemm gemm{.shape = shape,
                  .a = describe(a, a.rank() - 1, a.rank() - 2),
                  .b = describe(b, b.rank() - 2, b.rank() - 1),
                  .dots = real && is_thin(shape),
                  .epilogue = epilogue,
                  .precision = precision};
  multiply(matmul_op, real ? spirv::matmul : spirv::matmul_int, spirv::matmul_dots,
           {.a = a,
            .b_bits = b,
            .a_strides = {a_strides[rank - 2], a_strides[rank - 1]},
            .b_strides = {b_strides[rank - 1], b_strides[rank - 2]},
            .stack = stack,
            .b_is_float16 = b.dtype() == DType::float16,
            .b_is_bfloat16 = b.dtype() == DType::bfloat16},
           gemm, bias, y);
}

/// Halves the widest axis of something that is too large to bind.
void multiply_halves(const Tensor& a, const Tensor& b, const Tensor& bias, Precision precision,
                     const Tensor& y) {
  const kernels::MatMul kernel{.precision = precision};
  const Tensor& large = !fits(y) ? y : !fits(a) ? a : b;
  const int axis = widest_axis(large);
  const bool depth = (&large == &a && axis == -1) || (&large == &b && axis == -2);
  Backend& backend = storage::backend(y);
  if (depth) {
    Tensor first = run(kernel, half(a, -1, 0), half(b, -2, 0), bias);
    return backend.copy(std::move(first) + run(kernel, half(a, -1, 1), half(b, -2, 1)), y);
  }
  for (const int which : {0, 1}) {
    backend.copy(run(kernel, axis == -1 ? a : half(a, axis, which), axis == -2 ? b : half(b, axis, which),
                     half(bias, axis, which)),
                 half(y, axis, which));
  }
}

void matmul(const kernels::MatMul& kernel, const Epilogue& epilogue, const KernelCall& call) {
  const Tensor a = swapped(call.inputs[0], kernel.transpose_a);
  const Tensor b = swapped(call.inputs[1], kernel.transpose_b);
  const Tensor bias = detail::dense_input(call.inputs, 2);
  const Tensor& y = call.outputs[0];
  if (fits(a) && fits(b) && fits(y) && fits(epilogue.residual))
    return multiply_whole(a, b, bias, epilogue, kernel.precision, y);
  multiply_halves(a, b, bias, kernel.precision, y);
  if (const Tensor finished = epilogue.apply(y); finished.id() != y.id()) call.backend.copy(finished, y);
}

}  // namespace

void add_matmul_kernels(KernelTable& table) {
  table.add<kernels::MatMul>([](auto& kernel, auto& call) { matmul(kernel, {}, call); },
                             {.dtypes = numbers | dtypes::halves, .strided = true});
  table.add<kernels::ActivatedMatMul>(
      [](auto& kernel, auto& call) { matmul(kernel.product, {kernel.epilogue}, call); },
      {.dtypes = reals | dtypes::halves, .strided = true});
  table.add<kernels::FusedProduct<kernels::MatMul>>(
      [](auto& kernel, auto& call) {
        run_with_program(*kernel.program, call,
                         [&](auto& epilogue, auto& own) { matmul(kernel.product, epilogue, own); });
      },
      {.dtypes = reals | dtypes::halves, .strided = true});
}

}  // namespace reel::vk
