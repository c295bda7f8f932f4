#include <reel/eigen.hpp>

#include "calls.hpp"

COMPAT_CALLS(eigen) {
  Eigen::Matrix2f matrix;
  matrix << 1, 2, 3, 4;
  EXPECT(compat::has(reel::from_eigen(2 * matrix, {.dtype = reel::DType::float64}), {2, 4, 6, 8}));
  const reel::EigenView<float> view =
      reel::to_eigen<float>(reel::borrow_eigen(matrix, {.device = reel::cpu()}));
  EXPECT(view.data() == matrix.data() && view(1, 0) == 3);
}
