#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(linalg) {
  using compat::has;
  const reel::Tensor a = reel::tensor({{4.F, 0.F}, {0.F, 1.F}});
  const reel::Tensor b = reel::tensor({4.F, 2.F});
  const reel::TriangularOptions triangle{.upper = true, .unit_diagonal = false};
  EXPECT(has(solve(a, b), {1, 2}) && has(solve_triangular(a, b, triangle), {1, 2}) &&
         has(lstsq(a, b), {1, 2}));
  EXPECT(has(cholesky(a), {2, 0, 0, 1}) && has(inv(a), {0.25, 0, 0, 1}) &&
         has(pinv(a, {.tolerance = 0.5}), {0.25, 0, 0, 0}));
  for (const auto& [value, ok] : {try_solve(a, b), try_solve_triangular(a, b), try_cholesky(a), try_inv(a)})
    EXPECT(value.defined() && ok.item<bool>());
  EXPECT_THROWS(reel::InvalidArgument, cholesky(-a));
  const auto [values, vectors] = eigh(a);
  EXPECT(has(values, {1, 4}) && has(vectors, {0, 1, 1, 0}) && has(eigvalsh(a), {1, 4}));
  const auto [u, s, vh] = svd(a, {.full_matrices = true});
  EXPECT(has(matmul(u * s, vh), {4, 0, 0, 1}) && has(svdvals(a), {4, 1}) && has(matrix_rank(a), {2}));
  const auto [sign, log_abs_det] = slogdet(a);
  EXPECT(has(sign * exp(log_abs_det), {4}) && has(matrix_power(a, 2), {16, 0, 0, 1}) &&
         has(matrix_exp(a * 0), {1, 0, 0, 1}));
  EXPECT(has(eigh(a).values, {1, 4}) && has(eigh(a).vectors, {0, 1, 1, 0}) && has(try_inv(a).ok, {1}) &&
         has(try_solve(a, b).value, {1, 2}));
  EXPECT(has(matmul(svd(a).u * svd(a).s, svd(a).vh), {4, 0, 0, 1}) &&
         has(slogdet(a).sign * exp(slogdet(a).log_abs_det), {4}));
  EXPECT(has(diagonal(a), {4, 1}) && has(diag_embed(b, 0), {4, 0, 0, 2}) &&
         has(trace(matrix_transpose(a)), {5}));
  EXPECT(has(vecdot(b, b), {20}) && has(tensordot(a, b, 0, 0), {16, 2}));
  EXPECT(has(cross(reel::tensor({1.F, 0.F, 0.F}), reel::tensor({0.F, 1.F, 0.F})), {0, 0, 1}));
  EXPECT(has(normalize(b, -1, {.order = 1, .epsilon = 0}), {2. / 3, 1. / 3}) &&
         has(cdist(a, a, {.order = 1}), {0, 5, 5, 0}));
}

}  // namespace
