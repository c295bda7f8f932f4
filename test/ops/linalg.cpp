#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <reel/ops/create.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/linalg.hpp>
#include <reel/ops/matmul.hpp>

#include "support/record.hpp"
#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Linear algebra");

using std::int64_t;

REEL_RECORD(dot, .tfjs = "dot", .torch = "dot, matmul") {
  const auto check = [&](const Shape& a, const Shape& b, const Shape& shape) {
    record.check(
        {real(a), real(b)}, [](Tensors x) { return dot(x[0], x[1]); },
        [=](Arrays x) {
          const int split = a.size() - 1;
          const int last = shape.size() - (b.size() > 1 ? 1 : 0);
          return tabulate(shape, [&](const Index& i) {
            return sum_over({a.back()}, [&](const Index& k) {
              return x[0][i.slice(0, split).concat(k)] *
                     x[1][i.slice(split, last).concat(k).concat(i.slice(last, i.size()))];
            });
          });
        });
  };
  check({3}, {3}, {});
  check({2, 3}, {3}, {2});
  check({3}, {3, 4}, {4});
  check({2, 3}, {3, 4}, {2, 4});
  check({2, 1, 3}, {5, 3, 4}, {2, 1, 5, 4});
  check({2, 0}, {0, 4}, {2, 4});
  record.check(
      {real({}), real({3})}, [](Tensors x) { return dot(x[0], x[1]); },
      [](Arrays x) { return tabulate({3}, [&](const Index& i) { return x[0][i] * x[1][i]; }); });
  record.refuses("dot: shapes [2] and [3] do not fit", [] { return dot(ones({2}), ones({3})); });
  record.refuses("more than 8 axes", [] { return dot(ones(Dims::filled(6, 1)), ones(Dims::filled(5, 1))); });
}

REEL_RECORD(outer, .tfjs = "outerProduct", .torch = "outer") {
  for (const Shape& a : {Shape{2}, Shape{2, 2}, Shape{}, Shape{0}}) {
    record.check(
        {real(a), real({3})}, [](Tensors x) { return outer(x[0], x[1]); },
        [=](Arrays x) {
          const Array flat({a.product()}, x[0].values());
          return tabulate({a.product(), 3}, [&](const Index& i) { return flat[{i[0]}] * x[1][i]; });
        });
  }
  record.refuses("outer: b is uint8", [] { return outer(ones({2}), ones({2}, {.dtype = DType::uint8})); });
}

/// That `op` keeps the elements with `first <= column - row <= last`.
void check_band(Record& record, int64_t first, int64_t last, const std::function<Tensor(Tensors)>& op) {
  for (const Input& input : {real({3, 4}), integers({2, 5, 3}, -2e9, 2e9), bools({3, 3}), real({2, 0, 3}),
                             given({2, 2}, {NAN, INFINITY, NAN, 1})}) {
    record.check({input}, op, [=](Arrays x) {
      return tabulate(x[0].shape(), [&](const Index& i) {
        const int64_t diagonal = i.back() - i[i.size() - 2];
        return first <= diagonal && diagonal <= last ? x[0][i] : 0;
      });
    });
  }
}

constexpr int64_t unbounded = std::numeric_limits<int64_t>::max();

REEL_RECORD(band_part, .tfjs = "linalg.bandPart", .torch = "-") {
  check_band(record, -1, 0, [](Tensors x) { return band_part(x[0], 1, 0); });
  check_band(record, -unbounded, 1, [](Tensors x) { return band_part(x[0], -1, 1); });
  check_band(record, -unbounded, unbounded, [](Tensors x) { return band_part(x[0], unbounded, -1); });
  record.refuses("band_part: x has shape [3]", [] { return band_part(ones({3}), 0, 0); });
}

REEL_RECORD(tril, .torch = "tril") {
  for (const int64_t k : {int64_t{0}, int64_t{-1}, int64_t{2}, -unbounded})
    check_band(record, -unbounded, k, [=](Tensors x) { return tril(x[0], k); });
  record.refuses("tril: x has shape [3]", [] { return tril(ones({3})); });
}

REEL_RECORD(triu, .torch = "triu") {
  for (const int64_t k : {int64_t{0}, int64_t{-1}, int64_t{2}, unbounded})
    check_band(record, k, unbounded, [=](Tensors x) { return triu(x[0], k); });
  record.refuses("triu: x has shape []", [] { return triu(ones({})); });
}

Index at(const Index& like, int64_t row, int64_t column) {
  return like.slice(0, like.size() - 2).concat({row, column});
}

Array transposed(const Array& x) {
  return tabulate(at(x.shape(), x.shape(-1), x.shape(-2)),
                  [&](const Index& i) { return x[at(i, i.back(), i[i.size() - 2])]; });
}

/// Column `i` of a matrix of `a` times column `j` of that of `b`.
double column_product(const Array& a, const Array& b, const Index& matrix, int64_t i, int64_t j) {
  return sum_over({a.shape(-2)},
                  [&](const Index& k) { return a[at(matrix, k[0], i)] * b[at(matrix, k[0], j)]; });
}

/// The first min(m, n) columns, by the modified Gram-Schmidt process.
Array orthonormal_columns(const Array& x) {
  const int64_t m = x.shape(-2);
  Array q = tabulate(at(x.shape(), m, std::min(m, x.shape(-1))), [&](const Index& i) { return x[i]; });
  for_each_index(at(q.shape(), 1, q.shape(-1)), [&](const Index& column) {
    const int64_t j = column.back();
    for (int64_t i = 0; i <= j; ++i) {
      const double product = column_product(q, q, column, i, j);
      for (int64_t k = 0; k < m; ++k) {
        double& element = q[at(column, k, j)];
        element = i < j ? element - product * q[at(column, k, i)] : element / std::sqrt(product);
      }
    }
  });
  return q;
}

/// That q is orthonormal and q r is x, which is all that can be asked where they are not unique.
void check_factors(Record& record, const Input& input, bool full, CaseOptions options = {}) {
  const int64_t m = input.shape[input.shape.size() - 2];
  const int64_t k = full ? m : std::min(m, input.shape.back());
  record.check(
      {input},
      [=](Tensors x) {
        const Tensor q = qr(x[0], {full}).q;
        return matmul(q, q, {.transpose_a = true});
      },
      [=](Arrays) {
        return tabulate(at(input.shape, k, k), [](const Index& i) { return i.back() == i[i.size() - 2]; });
      },
      {.orders = 0});
  record.check(
      {input},
      [=](Tensors x) {
        const auto [q, r] = qr(x[0], {full});
        return matmul(q, triu(r));
      },
      [](Arrays x) { return x[0]; }, options);
}

REEL_RECORD(qr, .tfjs = "linalg.qr", .torch = "linalg.qr") {
  for (const Shape& shape :
       {Shape{4, 3}, Shape{2, 3, 3}, Shape{2, 4}, Shape{1, 1}, Shape{2, 1, 1, 1, 1, 2, 3, 1}}) {
    record.check(
        {real(shape)}, [](Tensors x) { return qr(x[0]).q; },
        [](Arrays x) { return orthonormal_columns(x[0]); });
    record.check(
        {real(shape)}, [](Tensors x) { return qr(x[0]).r; },
        [=](Arrays x) {
          const Array q = orthonormal_columns(x[0]);
          return tabulate(at(shape, q.shape(-1), shape.back()), [&](const Index& i) {
            return column_product(q, x[0], i, i[i.size() - 2], i.back());
          });
        });
  }
  check_factors(record, real({2, 5, 2}), true);
  check_factors(record, constant({45, 21}), false);
  for (const bool full : {false, true}) {
    check_factors(record, constant({3, 0}), full);
    check_factors(record, constant({0, 3}), full);
    check_factors(record, constant({0, 3, 2}), full);
    check_factors(record, given({4, 3}, {0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2}), full);
  }
  // The condition number of this Hilbert matrix is 10^13.
  const Array hilbert =
      tabulate({10, 10}, [](const Index& i) { return 1 / static_cast<double>(i[0] + i[1] + 1); });
  check_factors(record, given({10, 10}, hilbert.values()), false);
  for (const double size : {1e30, 1e-25})
    check_factors(record, constant({4, 3}, -size, size), false, {.tolerance = {1e-5, 0}});
  record.refuses("qr: x has shape [3]", [] { return qr(ones({3})).q; });
  check_all_stored(record, [](Tensors x) {
    const auto [q, r] = qr(x[0]);
    return packed({q, r});
  });
}

/// By Leibniz's formula.
double determinant(const Array& x, std::int64_t matrix) {
  std::vector<std::int64_t> columns(static_cast<std::size_t>(x.shape(-1)));
  std::iota(columns.begin(), columns.end(), 0);
  double total = 0;
  do {
    double term = 1;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      term *= x[{matrix, i, columns[i]}];
      for (std::size_t j = 0; j < i; ++j) term *= columns[j] > columns[i] ? -1 : 1;
    }
    total += term;
  } while (std::ranges::next_permutation(columns).found);
  return total;
}

REEL_RECORD(det, .torch = "linalg.det") {
  for (const Input& input : {real({3, 3, 3}), real({2, 1, 1}), real({1, 4, 4}), constant({2, 0, 0}),
                             given({2, 2, 2}, {0, 1, 1, 0, 0, 1, 0, 2})}) {
    record.check(
        {input}, [](Tensors x) { return det(x[0]); },
        [](Arrays x) {
          return tabulate({x[0].shape(0)}, [&](const Index& i) { return determinant(x[0], i[0]); });
        },
        {.orders = 2});
  }
  record.refuses("det: x has shape [2, 3]", [] { return det(ones({2, 3})); });
  check_all_stored(record, [](Tensors x) { return det(x[0]); });
}

REEL_RECORD(gram_schmidt, .tfjs = "linalg.gramSchmidt", .torch = "-") {
  for (const Shape& shape : {Shape{2, 3}, Shape{2, 3, 5}}) {
    record.check(
        {real(shape)}, [](Tensors x) { return gram_schmidt(x[0]); },
        [](Arrays x) { return transposed(orthonormal_columns(transposed(x[0]))); });
  }
  record.refuses("gram_schmidt: x has shape [3, 2]", [] { return gram_schmidt(ones({3, 2})); });
}

REEL_RECORD(slogdet, .torch = "linalg.slogdet") {
  check_all_stored(record,
                   [](Tensors x) {
                     const auto [sign, size] = slogdet(x[0]);
                     return packed({sign, size});
                   },
                   {.may_fall_back = true});
}

REEL_RECORD(matrix_exp, .torch = "linalg.matrix_exp") {
  check_all_stored(record, [](Tensors x) { return matrix_exp(x[0]); }, {.may_fall_back = true});
  record.refuses("expected [..., n, n]", [] { return matrix_exp(ones({2, 3})); });
}

REEL_RECORD(matrix_power, .torch = "linalg.matrix_power") {
  for (const int power : {5, 0, -2})
    check_stored(record, [=](Tensors x) { return matrix_power(x[0], power); });
}

REEL_RECORD(cross, .torch = "linalg.cross") {
  check_stored(record, [](Tensors x) { return cross(x[0], x[1]); });
  check_stored(record, [](Tensors x) { return cross(x[0], x[1], 0); });
  record.refuses("expected size 3", [] { return cross(ones({3}), ones({1})); });
}

REEL_RECORD(vecdot, .torch = "linalg.vecdot") {
  check_stored(record, [](Tensors x) { return vecdot(x[0], x[1]); });
  record.refuses("differ along axis", [] { return vecdot(ones({3}), ones({1})); });
}

REEL_RECORD(tensordot, .torch = "tensordot") {
  check_stored(record, [](Tensors x) { return tensordot(x[0], x[1], {2, 0}, {0, 1}); });
  record.refuses("sizes [2] and [3]", [] { return tensordot(ones({2}), ones({3}), 0, 0); });
}

REEL_RECORD(matrix_transpose, .torch = "Tensor.mT") {
  check_stored(record, [](Tensors x) { return matrix_transpose(x[0]); });
}

REEL_RECORD(diagonal, .torch = "linalg.diagonal") {
  for (const int offset : {0, 2, -1}) check_stored(record, [=](Tensors x) { return diagonal(x[0], offset); });
  record.refuses("expected rank 2", [] { return diagonal(ones({3})); });
}

REEL_RECORD(diag_embed, .torch = "diag_embed") {
  for (const int offset : {0, 2, -1})
    check_stored(record, [=](Tensors x) { return diag_embed(x[0], offset); });
}

REEL_RECORD(trace, .torch = "trace") {
  for (const int offset : {0, 2, -1}) check_stored(record, [=](Tensors x) { return trace(x[0], offset); });
}

}  // namespace
}  // namespace reel::test
