#include <reel/kernels/linalg.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// A thread takes a whole matrix, so large ones go to the CPU.
bool has_small_matrices(Inputs inputs) {
  constexpr std::int64_t max_rows = 32;
  constexpr std::int64_t max_elements = 30 << 20;  // Within the least limit on a binding.
  return inputs[0].shape(-1) <= max_rows && inputs[0].size() <= max_elements &&
         inputs[inputs.size() - 1].size() <= max_elements;
}

std::int64_t matrix_count(const Tensor& a) { return a.shape().slice(0, a.rank() - 2).product(); }

/// Without `order`, by Cholesky's method. An empty `op` reports nothing.
void factor_matrices(std::string_view op, const Tensor& a, const Tensor& factors, const Tensor& order) {
  const std::int64_t n = a.shape(-1);
  Launch(op.empty() ? kernels::Solve::name : op, a, spirv::linalg_factor,
         {.a = a,
          .factors = factors,
          .order = order,
          .n = n,
          .reports = !op.empty(),
          .cholesky = !order.defined()})
      .reporting()
      .run(matrix_count(a), n * n * n * element_cost);
}

void substitute_columns(const kernels::SolveTriangular& kernel, const Tensor& a, const Tensor& order,
                        const KernelCall& call) {
  const Tensor& x = call.outputs[0];
  const std::int64_t n = x.shape(-2);
  Launch(kernel.op.empty() ? kernels::Solve::name : kernel.op, x, spirv::linalg_substitute,
         {.a = a,
          .order = order,
          .b = call.inputs[1],
          .x = x,
          .columns = x.shape(-1),
          .matrices = matrix_count(x),
          .n = n,
          .upper = kernel.upper,
          .unit_diagonal = kernel.unit_diagonal,
          .reports = !kernel.op.empty()})
      .reporting()
      .run(x.size() / n, n * n * element_cost);
}

void solve_systems(const kernels::Solve& kernel, const KernelCall& call) {
  const Tensor& a = call.inputs[0];
  const Tensor factors = scratch(kernels::Solve::name, a, {a.shape()});
  const Tensor order = scratch(kernels::Solve::name, a, {{a.shape(-1), matrix_count(a)}});
  factor_matrices({}, a, factors, order);
  substitute_columns({.upper = true, .op = kernel.op}, factors, order, call);
}

}  // namespace

void add_linalg_kernels(KernelTable& table) {
  constexpr KernelOptions options{.dtypes = reals, .takes = has_small_matrices};
  table.add<kernels::Solve>(solve_systems, options);
  table.add<kernels::SolveTriangular>(
      [](auto& kernel, auto& call) { substitute_columns(kernel, call.inputs[0], {}, call); }, options);
  table.add<kernels::Cholesky>(
      [](auto& kernel, auto& call) { factor_matrices(kernel.op, call.inputs[0], call.outputs[0], {}); },
      options);
}

}  // namespace reel::vk
