#include <reel/grad_config.hpp>
#include <reel/kernels/matmul.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_matmul_gradients() {
  using kernels::MatMul;
  // Each gradient is made in its operand's own orientation, so that it comes out dense.
  register_gradient<MatMul>({
      {save::input(1),
       [](auto& g) {
         const auto [transpose_a, transpose_b] = g.kernel();
         return transpose_a ? run(MatMul{transpose_b, true}, g.input(1), g.dy())
                            : run(MatMul{false, !transpose_b}, g.dy(), g.input(1));
       }},
      {save::input(0),
       [](auto& g) {
         const auto [transpose_a, transpose_b] = g.kernel();
         return transpose_b ? run(MatMul{true, transpose_a}, g.dy(), g.input(0))
                            : run(MatMul{!transpose_a, false}, g.input(0), g.dy());
       }},
      {save::nothing, [](auto& g) { return g.dy(); }},
  });
}

}  // namespace reel
