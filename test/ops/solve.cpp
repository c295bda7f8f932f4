#include <reel/ops.hpp>

#include <array>
#include <cmath>

#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Linear algebra");

constexpr std::array<TriangularOptions, 4> triangles{
    {{false, false}, {true, false}, {false, true}, {true, true}}};

REEL_RECORD(solve, .torch = "linalg.solve") {
  check_all_stored(record, [](Tensors x) { return solve(x[0], x[1]); });
  record.refuses("matrix 1 of the stack is singular",
                 [] { return solve(stack({eye(2), ones({2, 2}), ones({2, 2})}), ones({2})); });
  record.refuses("expected [..., n, n]", [] { return solve(ones({2, 3}), ones({2})); });
  record.refuses("expected 2 rows of b", [] { return solve(eye(2), ones({3})); });
  record.refuses("expected real numbers", [] { return solve(complex(eye(2), 0), ones({2})); });
}

REEL_RECORD(try_solve, .torch = "linalg.solve_ex") {
  check_all_stored(record, [](Tensors x) { return try_solve(x[0], x[1]).value; });
}

REEL_RECORD(solve_triangular, .torch = "linalg.solve_triangular") {
  for (const TriangularOptions options : triangles)
    check_stored(record, [=](Tensors x) { return solve_triangular(x[0], x[1], options); });
  record.refuses("solve_triangular: matrix 0 of the stack is singular",
                 [] { return solve_triangular(1 - eye(2), ones({2})); });
}

REEL_RECORD(try_solve_triangular, .torch = "-") {
  for (const TriangularOptions options : triangles)
    check_stored(record, [=](Tensors x) { return try_solve_triangular(x[0], x[1], options).value; });
}

REEL_RECORD(cholesky, .torch = "linalg.cholesky") {
  check_all_stored(record, [](Tensors x) { return cholesky(x[0]); });
  record.refuses("matrix 1 of the stack is not positive definite",
                 [] { return cholesky(stack({eye(2), 1 - eye(2)})); });
  record.refuses("try_cholesky", [] { return cholesky(full({2, 2}, NAN)); });
}

REEL_RECORD(try_cholesky, .torch = "linalg.cholesky_ex") {
  check_all_stored(record, [](Tensors x) { return try_cholesky(x[0]).value; });
}

REEL_RECORD(inv, .torch = "linalg.inv") {
  check_all_stored(record, [](Tensors x) { return inv(x[0]); });
  record.refuses("inv: matrix 0 of the stack is singular", [] { return inv(zeros({3, 3})); });
}

REEL_RECORD(try_inv, .torch = "linalg.inv_ex") {
  check_all_stored(record, [](Tensors x) { return try_inv(x[0]).value; });
}

REEL_RECORD(pinv, .torch = "linalg.pinv") {
  check_all_stored(record, [](Tensors x) { return pinv(x[0]); }, {.may_fall_back = true});
  record.refuses("the tolerance is -1", [] { return pinv(eye(2), {-1}); });
}

REEL_RECORD(lstsq, .torch = "linalg.lstsq") {
  check_all_stored(record, [](Tensors x) { return lstsq(x[0], x[1]); }, {.may_fall_back = true});
  record.refuses("expected 3 rows of b", [] { return lstsq(ones({3, 2}), ones({2})); });
}

REEL_RECORD(matrix_rank, .torch = "linalg.matrix_rank") {
  check_all_stored(record, [](Tensors x) { return matrix_rank(x[0]); }, {.may_fall_back = true});
}

}  // namespace
}  // namespace reel::test
