#include <reel/ops.hpp>

#include <cmath>
#include <limits>
#include <vector>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/stored.hpp"

#include <reel/grad.hpp>

namespace reel::test {
namespace {

REEL_FAMILY("Element-wise ops");

REEL_RECORD(log2, .torch = "log2") {
  check_all_stored(record, [](Tensors x) { return log2(x[0]); });
}

REEL_RECORD(log10, .torch = "log10") {
  check_all_stored(record, [](Tensors x) { return log10(x[0]); });
}

REEL_RECORD(lgamma, .torch = "lgamma") {
  check_all_stored(record, [](Tensors x) { return lgamma(x[0]); });
}

REEL_RECORD(digamma, .torch = "digamma") {
  check_all_stored(record, [](Tensors x) { return digamma(x[0]); });
}

REEL_RECORD(trunc, .torch = "trunc") {
  check_all_stored(record, [](Tensors x) { return trunc(x[0]); });
}

REEL_RECORD(signbit, .torch = "signbit") {
  check_all_stored(record, [](Tensors x) { return signbit(x[0]); });
}

REEL_RECORD(hypot, .torch = "hypot") {
  check_all_stored(record, [](Tensors x) { return hypot(x[0], x[1]); });
  record.refuses("hypot: shapes [2] and [3]", [] { return hypot(ones({2}), ones({3})); });
}

REEL_RECORD(logaddexp, .torch = "logaddexp") {
  check_all_stored(record, [](Tensors x) { return logaddexp(x[0], x[1]); });
}

REEL_RECORD(copysign, .torch = "copysign") {
  check_all_stored(record, [](Tensors x) { return copysign(x[0], x[1]); });
}

REEL_RECORD(nextafter, .torch = "nextafter") {
  check_all_stored(record, [](Tensors x) { return nextafter(x[0], x[1]); });
}

template <class T>
void check_neighbours() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::max(), Limits::infinity()};
  for (int exponent = Limits::min_exponent; exponent < Limits::max_exponent; ++exponent) {
    for (const T fraction : {T{1}, 1 + Limits::epsilon(), T{1.3F}, 2 - Limits::epsilon()})
      values.insert(values.end(), {std::ldexp(fraction, exponent), -std::ldexp(fraction, exponent)});
  }
  for (const T target : {-Limits::infinity(), T{0}, T{1}, Limits::infinity()}) {
    std::vector<T> expected = values;
    for (T& x : expected) x = std::nextafter(x, target);
    CHECK_FINE(difference(nextafter(tensor(values), target), tensor(expected), exact));
  }
  CHECK(nextafter(tensor(T{0}), -1).template item<T>() == -Limits::min());
}

TEST_CASE("nextafter gives the neighbours at every exponent", "[special]") {
  check_neighbours<float>();
  check_neighbours<double>();
  CHECK(grad([](const Tensor& x) { return nextafter(x, 9); })(tensor(0.5)).item<double>() == 1);
}

REEL_RECORD(nan_to_num, .torch = "nan_to_num") {
  check_all_stored(record, [](Tensors x) { return nan_to_num(x[0], {0.5, 7, -9}); });
}

}  // namespace
}  // namespace reel::test
