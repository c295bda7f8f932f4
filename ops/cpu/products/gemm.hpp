#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "backend.hpp"
#include "finisher.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {

/// All of B, packed for each product of a batch: B(k, j) is `data[(j / width * depth + k) * width + j %
/// width]`.
template <class T>
struct Panels {
  const T* data = nullptr;
  std::int64_t width = 0;
  std::int64_t depth = 0;
  /// The matrix unit whose pairs the elements are, and the depth then counts; or null.
  const MatrixUnit* unit = nullptr;
};

/// The rows of a panel that hold `depth` rows of B, packed for `unit` if that is not null.
inline std::int64_t panel_rows(const MatrixUnit* unit, std::int64_t depth) {
  return unit != nullptr ? unit->pairs(depth) : depth;
}

/// A batch of products C = A B + bias, whose rows and depth may each be spread over several axes of their
/// arrays. Matrix products and all three convolution kernels are of this form.
template <class T>
struct Product {
  static constexpr int batch_axes = 6;

  const T* a = nullptr;
  const T* b = nullptr;
  T* c = nullptr;           ///< Its columns are consecutive.
  const T* bias = nullptr;  ///< Consecutive, one for each column; or null.

  Walk<4, batch_axes> batch;  ///< Through a, b, c and bias.
  Walk<2, 7> rows;            ///< Through a and c.
  Walk<2, 4> depth;           ///< Through a and b.
  std::int64_t columns = 1;
  std::int64_t b_column_stride = 1;
  /// Whether the product is added to what C holds, in place of a bias.
  bool accumulate = false;
  /// Whether A and B may be rounded to bfloat16.
  bool may_round = false;
  /// What follows the sum and the bias, or null.
  const Finisher<T>* finish = nullptr;
  /// The tensor that B lies in, if it may be used again and is worth keeping packed.
  const Tensor* weights = nullptr;
};

/// An operand with any strides.
template <class T>
struct Matrix {
  const T* data;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;

  Matrix from_row(std::int64_t row) const { return {data + row * row_stride, row_stride, column_stride}; }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// `c = a b` for `a [rows, depth]` and `b [depth, columns]`.
template <class T>
Product<T> product_of(const Matrix<T>& a, const Matrix<T>& b, std::int64_t rows, std::int64_t depth,
                      std::int64_t columns, T* c, std::int64_t c_stride) {
  Product<T> p;
  p.a = a.data;
  p.b = b.data;
  p.c = c;
  p.rows.add(rows, {a.row_stride, c_stride});
  p.depth.add(depth, {a.column_stride, b.row_stride});
  p.columns = columns;
  p.b_column_stride = b.column_stride;
  return p;
}

/// The matrix unit that computes `product`, or null.
template <class T>
const MatrixUnit* unit_for(CpuBackend& backend, const Product<T>& product) {
  const bool suits =
      std::is_same_v<T, float> && product.may_round &&
      std::min({product.rows.count(), product.columns, product.depth.count()}) >= least_rounded_side;
  return suits && backend.matrix_unit().multiply != nullptr ? &backend.matrix_unit() : nullptr;
}

/// For float and double. The order of each sum depends on the sizes and the instruction set, but not on the
/// threads.
template <class T>
void multiply(CpuBackend& backend, const Product<T>& product);

/// The same for a product that is not empty, without asking whether another form of it would be faster.
template <class T>
void multiply_as_given(CpuBackend& backend, const Product<T>& product);

}  // namespace reel::cpu_backend
