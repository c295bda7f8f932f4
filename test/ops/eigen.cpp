#include <utility>

#include <reel/eigen.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

namespace reel::test {
namespace {

TEST_CASE("matrices pass to and from Eigen without a copy", "[eigen]") {
  const Tensor x = reshape(arange(6.0, {DType::float64}), {2, 3});
  const auto view = to_eigen<double>(index(transpose(x), {Range{1}}));
  CHECK(view.data() == x.data<double>() + 1);
  CHECK(view(1, 0) == 2);
  CHECK(to_eigen<double>(flip(index(x, {1}), 0))(0, 0) == 5);

  Eigen::MatrixXd matrix = view;
  const double* elements = matrix.data();
  CHECK(borrow_eigen(matrix.row(1)).data<double>() == elements + 1);
  CHECK_FINE(difference(borrow_eigen(matrix.row(1)), tensor({2., 5.})));
  const Tensor moved = from_eigen(std::move(matrix));
  CHECK(moved.data<double>() == elements);
  CHECK_FINE(difference(moved, tensor({{1., 4.}, {2., 5.}})));

  const Tensor doubled = from_eigen(Eigen::Vector2d(1, 2) * 2, {DType::float32});
  CHECK(doubled.dtype() == DType::float32);
  CHECK_FINE(difference(doubled, tensor({2.F, 4.F})));
  CHECK_REFUSED(InvalidArgument, "expected rank 1 or 2", to_eigen<float>(ones({})));
  CHECK_THROWS_AS(to_eigen<float>(x), InvalidArgument);
}

}  // namespace
}  // namespace reel::test
