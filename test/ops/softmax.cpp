#include <algorithm>
#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Neural network ops");

/// `axis` is not negative.
Array log_probabilities(const Array& x, int axis) {
  Shape lines = x.shape();
  lines[axis] = 1;
  Array top(lines, -HUGE_VAL);
  Array total(lines, 0);
  for_each_index(x.shape(), [&](const Index& i) { top[i] = std::max(top[i], x[i]); });
  for_each_index(x.shape(), [&](const Index& i) { total[i] += std::exp(x[i] - top[i]); });
  return tabulate(x.shape(), [&](const Index& i) { return x[i] - top[i] - std::log(total[i]); });
}

void check_softmax(Record& record, bool log) {
  const auto op = log ? log_softmax : softmax;
  const auto check = [&](const Input& input, int axis, int orders = 3) {
    record.check(
        {input}, [=](Tensors x) { return op(x[0], axis); },
        [=](Arrays x) {
          const Array y = log_probabilities(x[0], axis < 0 ? axis + x[0].rank() : axis);
          return log ? y : tabulate(y.shape(), [&](const Index& i) { return std::exp(y[i]); });
        },
        {.orders = orders});
  };
  check(real({3, 5}), -1);
  for (int rank = 1; rank <= 4; ++rank) {
    const Shape shape = record.pick_shape(rank, 1, 6);
    check(real(shape), static_cast<int>(record.pick(-rank, rank - 1)));
  }
  check(real({2, 1, 2, 1, 2, 3, 1, 2}), 5);
  check(real({300, 67}), 1, 1);
  check(real({2, 5000}), 1, 1);
  check(real({4, 1}), 1);
  check(real({0, 3}), 1);
  check(real({3, 0}), 1);
  check(given({4, 3}, {1000, 1001, 999, -1000, -1001, -999, 0, -HUGE_VAL, 1, 0, NAN, 1}), 1);
  record.refuses(record.name + ": axis 2", [=] { return op(ones({2, 3}), 2); });
  record.refuses(record.name + ": axis -1", [=] { return op(ones({}), -1); });
}

REEL_RECORD(softmax, .tfjs = "softmax", .torch = "F.softmax") { check_softmax(record, false); }

REEL_RECORD(log_softmax, .tfjs = "logSoftmax", .torch = "F.log_softmax") { check_softmax(record, true); }

REEL_RECORD(sparse_softmax_cross_entropy, .torch = "F.cross_entropy") {
  const auto check = [&](const Input& logits, DType dtype, int orders = 3) {
    const int last = logits.shape.size() - 1;
    record.check(
        {logits,
         integers(logits.shape.slice(0, last), 0, static_cast<double>(logits.shape.back() - 1), dtype)},
        [](Tensors x) { return sparse_softmax_cross_entropy(x[0], x[1]); },
        [=](Arrays x) {
          const Array y = log_probabilities(x[0], last);
          return tabulate(x[1].shape(), [&](const Index& i) { return -y[i.concat(x[1].integer(i))]; });
        },
        {.orders = orders});
  };
  check(real({4, 5}), DType::int32);
  check(real({2, 3, 37}), DType::int64);
  check(real({7}), DType::int32);
  check(real({0, 3}), DType::int32);
  check(real({400, 50}), DType::int32, 1);
  check(real({3, 1500}), DType::int32, 1);
  check(constant({6, 4}, -1e4, 1e4), DType::int32);
  for (const int label : {-1, 3})
    record.refuses("out of range",
                   [=] { return sparse_softmax_cross_entropy(ones({1, 3}), tensor({label})); });
  record.refuses("labels have shape [1]; expected [2]",
                 [] { return sparse_softmax_cross_entropy(ones({2, 3}), tensor({0})); });
  record.refuses("labels is float32", [] { return sparse_softmax_cross_entropy(ones({2, 3}), ones({2})); });
}

}  // namespace
}  // namespace reel::test
