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
  /// Whether its elements are pairs for the matrix unit, which the depth then counts.
  bool rounded = false;

  /// Where depth k starts.
  std::int64_t row(std::int64_t k) const { return rounded ? k / 2 : k; }
};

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
