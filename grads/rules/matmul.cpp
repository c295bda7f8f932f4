#include <reel/grad_config.hpp>
#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/ops/cast.hpp>

#include "configs.hpp"
#include "epilogue.hpp"

namespace reel {
namespace {

using kernels::MatMul;

/// Each gradient is made in its operand's own orientation, so that it comes out dense.
Tensor operand_gradient(const MatMul& kernel, const BackwardContext& g, const Tensor& dy, int operand) {
  const auto [transpose_a, transpose_b, precision] = kernel;
  if (operand == 0) {
    return transpose_a ? run(MatMul{transpose_b, true, precision}, g.input(1), dy)
                       : run(MatMul{false, !transpose_b, precision}, dy, g.input(1));
  }
  return cast(transpose_b ? run(MatMul{true, transpose_a, precision}, dy, g.input(0))
                          : run(MatMul{!transpose_a, false, precision}, g.input(0), dy),
              g.input_dtype(1));
}

}  // namespace

void detail::register_matmul_gradients() {
  register_gradient<MatMul>({
      {save::input(1), [](auto& g) { return operand_gradient(g.kernel(), g, g.dy(), 0); }},
      {save::input(0), [](auto& g) { return operand_gradient(g.kernel(), g, g.dy(), 1); }},
      {save::nothing, [](auto& g) { return g.dy(); }},
  });
  register_activated_gradient<kernels::ActivatedMatMul, operand_gradient>();
}

}  // namespace reel
