#include <array>
#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Creating and casting");

using std::int64_t;

constexpr int64_t huge = int64_t{1} << 40U;

/// A case without inputs.
void check_made(Record& record, const std::function<Tensor()>& make, const Array& expected,
                DType dtype = DType::float32) {
  record.check({}, [=](Tensors) { return make(); }, [=](Arrays) { return expected; }, {.dtype = dtype});
}

REEL_RECORD(tensor, .tfjs = "tensor, scalar", .torch = "tensor") {
  check_made(record, [] { return tensor({{1.F, 2.F}, {3.F, 4.F}}); }, {{2, 2}, {1, 2, 3, 4}});
  check_made(record, [] { return tensor({{1.F}, {2.F}}); }, {{2, 1}, {1, 2}});
  check_made(
      record, [] { return tensor({{{{1, 2}}, {{3, 4}}}}); }, {{1, 2, 1, 2}, {1, 2, 3, 4}}, DType::int32);
  check_made(record, [] { return tensor(2.5); }, {{}, 2.5}, DType::float64);
  check_made(record, [] { return tensor({true, false}); }, list({1, 0}), DType::boolean);
  check_made(
      record, [] { return tensor(std::array{1.9, -1.9}, {DType::int32}); }, list({1, -1}), DType::int32);
  check_made(record, [] { return tensor(std::vector<float>()); }, list({}));
  record.refuses("tensor: the rows along axis 1 have different lengths, 2 and 1",
                 [] { return tensor({{1, 2}, {3}}); });
}

REEL_RECORD(from_values, .tfjs = "tensor", .torch = "tensor") {
  static const std::vector<float> values{1, 2, 3, 4, 5, 6};
  check_made(record, [] { return from_values(values, {3, 2}); }, {{3, 2}, {1, 2, 3, 4, 5, 6}});
  record.refuses("6 values do not fill shape [4]", [] { return from_values(values, {4}); });
  record.refuses("negative size", [] { return from_values(values, {-2, -3}); });
}

REEL_RECORD(full, .tfjs = "fill", .torch = "full") {
  check_made(record, [] { return full({2, 3}, 1.5); }, {{2, 3}, 1.5});
  check_made(record, [] { return full({}, -HUGE_VAL); }, {{}, -HUGE_VAL});
  check_made(record, [] { return full({0, 3}, 1); }, {{0, 3}, 1});
  check_made(
      record, [] { return full({40001}, 16777217, {DType::int32}); }, {{40001}, 16777217}, DType::int32);
  for (const DType dtype : {DType::uint8, DType::int64, DType::float16, DType::bfloat16, DType::float64})
    check_made(record, [=] { return full({7}, 3, {dtype}); }, {{7}, 3}, dtype);
  check_made(record, [] { return full({7}, 0.5, {DType::boolean}); }, {{7}, 1}, DType::boolean);
  record.refuses("full: shape [2, -1] has a negative size", [] { return full({2, -1}, 0); });
  record.refuses("too many elements", [] { return full({huge, huge, 0}, 0); });
}

REEL_RECORD(zeros, .tfjs = "zeros", .torch = "zeros") {
  check_made(record, [] { return zeros({2, 3}); }, {{2, 3}, 0});
}

REEL_RECORD(ones, .tfjs = "ones", .torch = "ones") {
  check_made(record, [] { return ones({2, 3}); }, {{2, 3}, 1});
}

void check_like(Record& record, const std::function<Tensor(const Tensor&, const TensorOptions&)>& like,
                double value) {
  const auto reference = [=](Arrays x) { return Array(x[0].shape(), value); };
  for (const Input& input : {constant({2, 3}), integers({}, -9, 9), constant({0})})
    record.check({input}, [=](Tensors x) { return like(x[0], {}); }, reference);
  record.check({constant({3})}, [=](Tensors x) { return like(x[0], {DType::int32}); }, reference,
               {.dtype = DType::int32});
}

REEL_RECORD(full_like, .torch = "full_like") {
  check_like(
      record, [](const Tensor& x, const TensorOptions& options) { return full_like(x, 3, options); }, 3);
}

REEL_RECORD(zeros_like, .tfjs = "zerosLike", .torch = "zeros_like") { check_like(record, zeros_like, 0); }

REEL_RECORD(ones_like, .tfjs = "onesLike", .torch = "ones_like") { check_like(record, ones_like, 1); }

REEL_RECORD(cast, .tfjs = "cast", .torch = "Tensor.to") {
  const auto check = [&](const Input& input, DType dtype, const std::function<Array(Arrays)>& reference) {
    record.check({input}, [=](Tensors x) { return cast(x[0], dtype); }, reference, {.dtype = dtype});
  };
  const auto truncated = [](Arrays x) {
    return tabulate(x[0].shape(), [&](const Index& i) { return std::trunc(x[0][i]); });
  };
  check(real({2, 3}, -9, 9), DType::int32, truncated);
  check(real({40001}, -1e6, 1e6), DType::int32, truncated);
  check(integers({40001}, 0, 255, DType::uint8), DType::float32, truncated);
  check(given({5}, {NAN, HUGE_VAL, -HUGE_VAL, 3e9, -3e9}), DType::int32,
        [](Arrays) { return list({0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN}); });
  check(given({4}, {NAN, 300, -1, 254.9}), DType::uint8, [](Arrays) { return list({0, 255, 0, 254}); });
  check(given({3}, {257, -1, 255}, DType::int32), DType::uint8, [](Arrays) { return list({1, 255, 255}); });
  check(given({2}, {0x1p32 + 5, -3}, DType::int64), DType::int32, [](Arrays) { return list({5, -3}); });
  check(given({5}, {0, -0.0, 0.25, NAN, -2}), DType::boolean, [](Arrays) { return list({0, 0, 1, 1, 1}); });
  record.check(
      {real({2, 3})}, [](Tensors x) { return cast(cast(x[0], DType::float64), x[0].dtype()); },
      [](Arrays x) { return x[0]; }, {.may_fall_back = true});
}

REEL_RECORD(arange, .tfjs = "range", .torch = "arange") {
  check_made(record, [] { return arange(4); }, list({0, 1, 2, 3}), DType::int32);
  check_made(record, [] { return arange(2, 4, {DType::float32}); }, list({2, 3}));
  check_made(record, [] { return arange(5, -2, -3); }, list({5, 2, -1}), DType::int32);
  check_made(record, [] { return arange(0, 1, 0.25); }, list({0, 0.25, 0.5, 0.75}));
  check_made(record, [] { return arange(3, 1); }, list({}), DType::int32);
  check_made(record, [] { return arange(1.0, 3, -1); }, list({}));
  check_made(
      record, [] { return arange(16777216, 16777219); }, list({16777216, 16777217, 16777218}), DType::int32);
  check_made(
      record, [] { return arange(INT64_MIN, INT64_MAX, int64_t{1} << 62U, {DType::int64}); },
      list({-0x1p63, -0x1p62, 0, 0x1p62}), DType::int64);
  check_made(
      record, [] { return arange(0, 4000, 0.1); },
      tabulate({40000}, [](const Index& i) { return static_cast<double>(i[0]) / 10; }));
  record.refuses("arange: the step must not be 0", [] { return arange(0, 1, 0); });
  record.refuses("must be finite", [] { return arange(0, NAN); });
  record.refuses("does not fit int32", [] { return arange(huge, huge + 2); });
  record.refuses("too many elements", [] { return arange(0, 1, 1e-300); });
  record.refuses("too many elements", [] { return arange(INT64_MIN, INT64_MAX, {DType::int64}); });
}

REEL_RECORD(linspace, .tfjs = "linspace", .torch = "linspace") {
  check_made(record, [] { return linspace(1, -1, 5); }, list({1, 0.5, 0, -0.5, -1}));
  check_made(record, [] { return linspace(3, 9, 1); }, list({3}));
  check_made(record, [] { return linspace(3, 9, 0); }, list({}));
  // 49 * (1.0 / 49) is just below 1, and would be truncated to 0.
  check_made(
      record, [] { return linspace(0, 1, 50, {DType::int32}); },
      tabulate({50}, [](const Index& i) { return i[0] == 49; }), DType::int32);
  record.refuses("linspace: count is -1", [] { return linspace(0, 1, -1); });
  record.refuses("must be finite", [] { return linspace(0, HUGE_VAL, 3); });
}

REEL_RECORD(eye, .tfjs = "eye", .torch = "eye") {
  const auto ones_on_diagonal = [](const Shape& shape) {
    return tabulate(shape, [](const Index& i) { return i[i.size() - 2] == i.back(); });
  };
  check_made(record, [] { return eye(3); }, ones_on_diagonal({3, 3}));
  for (const Shape& shape :
       {Shape{2, 5}, Shape{5, 2}, Shape{1, 1}, Shape{0, 3}, Shape{3, 0}, Shape{2, 3, 2, 4}})
    check_made(record, [=] { return eye(shape, {DType::boolean}); }, ones_on_diagonal(shape), DType::boolean);
  record.refuses("eye: shape [-1, -1] has a negative size", [] { return eye(-1); });
  record.refuses("eye: shape []", [] { return eye({}); });
  record.refuses("too many elements", [] { return eye(huge); });
}

void check_one_hot(Record& record, const Input& indices, int64_t depth, OneHotOptions options = {}) {
  record.check(
      {indices}, [=](Tensors x) { return one_hot(x[0], depth, options); },
      [=](Arrays x) {
        const Shape& shape = x[0].shape();
        const int rank = shape.size();
        const int axis = options.axis < 0 ? options.axis + rank + 1 : options.axis;
        return tabulate(
            shape.slice(0, axis).concat(depth).concat(shape.slice(axis, rank)), [&](const Index& i) {
              const bool hot = x[0].integer(i.slice(0, axis).concat(i.slice(axis + 1, rank + 1))) == i[axis];
              return hot ? options.on : options.off;
            });
      },
      {.dtype = options.dtype});
}

REEL_RECORD(one_hot, .tfjs = "oneHot", .torch = "F.one_hot") {
  check_one_hot(record, integers({5}, 0, 3), 4);
  check_one_hot(record, integers({}, 0, 1), 2);
  check_one_hot(record, integers({3, 4}, -2, 6), 5, {7, -1, DType::int32, 1});
  check_one_hot(record, integers({3, 4}, 0, 4), 5, {.dtype = DType::boolean, .axis = 0});
  check_one_hot(record, given({4}, {1, 0x1p32 + 1, -0x1p32, 2}, DType::int64), 3, {0.9, 0.05});
  check_one_hot(record, integers({3}, 0, 1), 0);
  check_one_hot(record, integers({4000}, 0, 9), 10);
  record.refuses("one_hot: depth is -3", [] { return one_hot(tensor({0}), -3); });
  record.refuses("one_hot: indices is float32", [] { return one_hot(zeros({2}), 3); });
  record.refuses("one_hot: axis 2", [] { return one_hot(tensor({0}), 3, {.axis = 2}); });
}

REEL_RECORD(diag, .torch = "diag") {
  for (const int64_t offset : {0, 2, -1, 5, -7}) {
    const auto op = [=](Tensors x) { return diag(x[0], offset); };
    for (const int64_t size : {3, 0}) {
      record.check({real({size})}, op, [=](Arrays x) {
        return tabulate(Shape::filled(2, size + std::abs(offset)), [&](const Index& i) {
          return i[1] - i[0] == offset ? x[0][std::min(i[0], i[1])] : 0;
        });
      });
    }
    for (const Shape& shape : {Shape{3, 5}, Shape{5, 3}, Shape{0, 3}, Shape{3, 0}}) {
      record.check({real(shape)}, op, [=](Arrays x) {
        std::vector<double> values;
        for_each_index(shape, [&](const Index& i) {
          if (i[1] - i[0] == offset) values.push_back(x[0][i]);
        });
        return list(values);
      });
    }
  }
  record.refuses("diag: x has shape [2, 2, 2]; expected a vector or a matrix",
                 [] { return diag(zeros({2, 2, 2})); });
  record.refuses("too many elements", [] { return diag(zeros({2}), INT64_MIN); });
}

REEL_RECORD(tensor_diag, .tfjs = "diag", .torch = "-") {
  for (const Input& input :
       {real({3}), real({}), real({2, 3}), real({2, 1, 2, 2}), real({0, 2}), bools({5})}) {
    record.check(
        {input}, [](Tensors x) { return tensor_diag(x[0]); },
        [](Arrays x) {
          const int rank = x[0].rank();
          return tabulate(x[0].shape().concat(x[0].shape()), [&](const Index& i) {
            return i.slice(0, rank) == i.slice(rank, 2 * rank) ? x[0][i.slice(0, rank)] : 0;
          });
        });
  }
  record.refuses("tensor_diag: shape [1, 1, 1, 1, 1] twice over",
                 [] { return tensor_diag(zeros({1, 1, 1, 1, 1})); });
}

REEL_RECORD(meshgrid, .tfjs = "meshgrid", .torch = "meshgrid") {
  const auto check = [&](GridIndexing indexing, const Shape& shape, int first_axis) {
    record.check(
        {real({2}), real({3}), real({4})},
        [=](Tensors x) {
          const std::vector<Tensor> grids = meshgrid(x, {indexing});
          return stack({grids[0], grids[1] * grids[2]}, -1);
        },
        [=](Arrays x) {
          return tabulate(shape.concat(2), [&](const Index& i) {
            return i[3] == 0 ? x[0][i[first_axis]] : x[1][i[1 - first_axis]] * x[2][i[2]];
          });
        });
  };
  check(GridIndexing::xy, {3, 2, 4}, 1);
  check(GridIndexing::ij, {2, 3, 4}, 0);
  record.check(
      {real({2, 2})}, [](Tensors x) { return meshgrid(x)[0]; }, [](Arrays x) { return list(x[0].values()); });
  record.refuses("meshgrid: there are 9 vectors", [] { return meshgrid(std::vector(9, zeros({1})))[0]; });
}

}  // namespace
}  // namespace reel::test
