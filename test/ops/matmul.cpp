#include <algorithm>

#include <reel/grad.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/matmul.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Linear algebra");

using std::int64_t;

/// One operand as a stack of matrices, with steps along the axis that is summed and along the other.
struct Stack {
  Stack(const Array& x, bool depth_last)
      : batch(x.shape().slice(0, std::max(x.rank() - 2, 0))), values(x.values().data()), depth(x.shape(-1)) {
    if (x.rank() == 1) return;
    depth = x.shape(depth_last ? -1 : -2);
    width = x.shape(depth_last ? -2 : -1);
    (depth_last ? width_step : depth_step) = x.shape(-1);
  }

  /// The matrix at `index`, to which the stack is broadcast.
  const double* matrix(const Index& index) const {
    int64_t position = 0;
    for (int axis = 0; axis < batch.size(); ++axis)
      position = position * batch[axis] + index[index.size() - batch.size() + axis] % batch[axis];
    return values + position * depth * width;
  }

  Shape batch;
  const double* values;
  int64_t depth;
  int64_t width = 1;
  int64_t depth_step = 1;
  int64_t width_step = 1;
};

Array product_of(Arrays x, bool transpose_a, bool transpose_b) {
  const Stack a(x[0], !transpose_a);
  const Stack b(x[1], transpose_b);
  Shape shape = broadcast_shapes(a.batch, b.batch);
  std::vector<double> values;
  for_each_index(shape, [&](const Index& index) {
    const double* left = a.matrix(index);
    const double* right = b.matrix(index);
    for (int64_t i = 0; i < a.width; ++i) {
      for (int64_t j = 0; j < b.width; ++j) {
        double total = 0;
        for (int64_t k = 0; k < a.depth; ++k)
          total += left[i * a.width_step + k * a.depth_step] * right[j * b.width_step + k * b.depth_step];
        values.push_back(total);
      }
    }
  });
  if (x[0].rank() > 1) shape.push_back(a.width);
  if (x[1].rank() > 1) shape.push_back(b.width);
  const Array y(shape, values);
  return x.size() == 2 ? y : tabulate(shape, [&](const Index& i) { return y[i] + x[2][i]; });
}

/// The inputs are a, b and perhaps a bias.
void check_matmul(Record& record, const std::vector<Input>& inputs, bool transpose_a = false,
                  bool transpose_b = false, CaseOptions options = {}) {
  record.check(
      inputs,
      [=](Tensors x) {
        return matmul(x[0], x[1], {transpose_a, transpose_b, x.size() > 2 ? x[2] : Tensor()});
      },
      [=](Arrays x) { return product_of(x, transpose_a, transpose_b); }, options);
}

/// m by k times k by n, with a bias, in small whole numbers: any order of the sums gives the same bits.
void check_sizes(Record& record, const Shape& batch, int64_t m, int64_t k, int64_t n, bool transpose_a,
                 bool transpose_b) {
  const auto whole = [&](const Shape& shape) {
    std::vector<double> values(static_cast<std::size_t>(shape.product()));
    for (double& value : values) value = static_cast<double>(record.pick(-4, 4));
    return given(shape, values);
  };
  check_matmul(record,
               {whole(batch.concat(transpose_a ? Shape{k, m} : Shape{m, k})),
                whole(batch.concat(transpose_b ? Shape{n, k} : Shape{k, n})), whole({n})},
               transpose_a, transpose_b, {.tolerance = exact});
}

/// The branches of the CPU's blocked product, for registers of 2 to 16 elements.
void check_blocking(Record& record) {
  for (const bool ta : {false, true}) {
    for (const bool tb : {false, true}) {
      check_sizes(record, {}, 53, 19, 71, ta, tb);   // Odd edges, two blocks of rows, several panels.
      check_sizes(record, {}, 5, 1100, 7, ta, tb);   // Several blocks of depth.
      check_sizes(record, {2}, 3, 4101, 5, ta, tb);  // Depth split between tasks.
      check_sizes(record, {}, 4, 0, 3, ta, tb);      // An empty sum.
    }
  }
  for (int64_t m = 1; m <= 13; ++m)
    check_sizes(record, {}, m, 3, 5 * m + 1, false, m % 2 == 0);  // Each tile's edge.
  check_sizes(record, {}, 3, 1100, 16, false, false);             // B in place, in several blocks of depth.
  check_sizes(record, {}, 3, 2100, 16, false, false);             // B in place, with the depth split.
  check_sizes(record, {}, 7, 9, 304, false, false);               // B in place, in two blocks of columns.
  check_sizes(record, {}, 40, 9, 16, false, false);               // B in place as one panel.
  check_sizes(record, {}, 259, 3, 513, true, false);              // A copied whole.
  check_sizes(record, {}, 261, 65, 70, true, false);   // A packed; threads share the columns and the rows.
  check_sizes(record, {}, 700, 30, 18, false, false);  // Threads share the rows.
  check_sizes(record, {}, 9, 300, 290, false, true);   // A block of B too large for one block of depth.
  for (const int64_t n : {1, 2, 3, 4}) {
    check_sizes(record, {2}, 51, 83, n, false, n % 2 == 0);  // Few columns: dot products,
    check_sizes(record, {2}, 51, 83, n, true, n % 2 == 1);   // or the transposed product.
    check_sizes(record, {}, n, 70, 19, false, true);         // Few rows: dot products,
    check_sizes(record, {}, n, 70, 83, false, false);        // or B in place whatever its width.
  }
}

REEL_RECORD(matmul, .tfjs = "matMul", .torch = "matmul") {
  for (const bool ta : {false, true}) {
    for (const bool tb : {false, true}) {
      const Shape a = ta ? Shape{3, 2} : Shape{2, 3};
      const Shape b = tb ? Shape{4, 3} : Shape{3, 4};
      check_matmul(record, {real(a), real(b)}, ta, tb);
      check_matmul(record, {real(Shape{2, 1}.concat(a)), real(Shape{3}.concat(b)), real({4})}, ta, tb);
      check_matmul(record, {real(Shape{2, 3}.concat(a)), real(b)}, ta, tb);
      check_matmul(record, {real(a), real(Shape{2}.concat(b)), real({2, 1})}, ta, tb);
      check_matmul(
          record, {integers(Shape{2}.concat(a), -9999, 9999), integers(b, -9999, 9999), integers({4}, -9, 9)},
          ta, tb);
    }
  }
  check_matmul(record, {real({5}), real({5})});
  check_matmul(record, {real({5}), real({2, 5, 3}), real({3})});
  check_matmul(record, {real({2, 3, 5}), real({5}), real({3})});
  check_matmul(record, {real({2, 1, 2, 1, 2, 1, 2, 3}), real({1, 2, 1, 2, 2, 2, 3, 2})});
  check_matmul(record, {real({2, 0}), real({0, 3})});
  check_matmul(record, {real({0, 2, 3}), real({3, 2})});
  check_matmul(record, {real({70, 90}), real({90, 66})}, false, false, {.orders = 1});
  check_matmul(record, {integers({40, 30}, -99, 99), integers({30, 31}, -99, 99)});
  check_matmul(record, {integers({2, 3}, -9, 9), real({3, 2})}, false, false, {.dtype = DType::float32});
  check_blocking(record);

  // The gradient of a matrix that a batch shares sums over the batch.
  record.check(
      {given({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}), constant({2, 2})},
      [](Tensors x) { return grad([&](const Tensor& b) { return matmul(x[0], b); })(x[1]); },
      [](Arrays) { return Array({2, 2}, {16, 16, 20, 20}); });

  record.refuses("matmul: shapes [2, 3] and [2, 3] do not fit",
                 [] { return matmul(ones({2, 3}), ones({2, 3})); });
  record.refuses("rank 1 or more", [] { return matmul(ones({}), ones({2})); });
  record.refuses("matmul: ", [] { return matmul(ones({2, 1, 1}), ones({3, 1, 1})); });
  record.refuses("matmul: a bias of shape [2]",
                 [] { return matmul(ones({2, 3}), ones({3, 3}), {.bias = ones({2})}); });
}

}  // namespace
}  // namespace reel::test
