#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(scatter) {
  using compat::has, reel::tensor;
  using enum reel::ScatterReduction;
  const reel::Tensor x = tensor({3.F, 1.F});
  const reel::Tensor updates = tensor({2.F, 5.F});
  EXPECT(has(tensor_scatter_reduce(x, tensor({{0}, {0}}), updates, add), {10, 1}));
  EXPECT(has(tensor_scatter_reduce(x, tensor({{0}, {0}}), updates, multiply), {30, 1}));
  EXPECT(has(put_along_axis(x, tensor({0, 1}), updates), {2, 5}));
  EXPECT(has(put_along_axis(x, tensor({0, 1}), updates, 0, replace), {2, 5}));
  EXPECT(has(put_along_axis(x, tensor({0, 1}), updates, 0, maximum), {3, 5}));
  EXPECT(has(put_along_axis(x, tensor({0, 1}), updates, 0, minimum), {2, 1}));
}

}  // namespace
