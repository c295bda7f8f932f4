#include <reel/xtensor.hpp>

#include <reel/ops.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

TEST_CASE("tensors pass to xtensor without a copy", "[xtensor]") {
  Tensor x = tensor({{1.F, 2.F, 3.F}, {4.F, 5.F, 6.F}});
  const auto* elements = x.data<float>();
  const auto view = to_xtensor<float>(x);
  const xt::xarray<float> transposed = to_xtensor<float>(transpose(x));
  x = {};
  CHECK(view.data() == elements);
  CHECK(view(1, 2) == 6);
  CHECK(transposed(2, 0) == 3);
  CHECK_REFUSED(InvalidArgument, "holds float32, not float64", to_xtensor<double>(ones({2})));
}

TEST_CASE("arrays and expressions pass from xtensor", "[xtensor]") {
  xt::xarray<double> array{{1, 2}, {3, 4}};
  CHECK_FINE(difference(from_xtensor(array * 2), {2, 2}, {2, 4, 6, 8}, exact));
  CHECK(from_xtensor(array, {DType::int32}).dtype() == DType::int32);

  const xt::xarray<double, xt::layout_type::column_major> columns = array;
  const Tensor borrowed = borrow_xtensor(columns);
  CHECK(borrowed.data<double>() == columns.data());
  CHECK_FINE(difference(borrowed + 0, {2, 2}, {1, 2, 3, 4}, exact));

  const double* elements = array.data();
  const Tensor taken = from_xtensor(std::move(array));
  CHECK(taken.data<double>() == elements);
}

}  // namespace
}  // namespace reel::test
