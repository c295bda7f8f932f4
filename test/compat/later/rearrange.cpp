#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(rearrange) {
  using compat::has;
  const reel::Tensor x = reel::tensor({1.F, 0.F, 4.F});
  EXPECT(has(roll(x, 1, 0), {4, 1, 0}) && has(diff(x, {.order = 1, .axis = 0}), {-1, 4}));
  EXPECT(has(repeat(x, 2, 0), {1, 1, 0, 0, 4, 4}) && has(repeat(x, reel::tensor({0, 1, 2}), 0), {0, 4, 4}));
  EXPECT(has(slice_update(x, {1}, 9), {1, 9, 4}) &&
         has(slice_update(x, std::vector<reel::Subscript>{reel::Range{1}}, 9), {1, 9, 9}));
  EXPECT(has(reel::broadcast_arrays({x, reel::ones({})}).at(1), {1, 1, 1}));
  EXPECT(has(unfold(reshape(x, {1, 1, 3, 1}), {1, 2}, {.stride = 1, .padding = 0, .dilation = 1}),
             {1, 0, 0, 4}));
  EXPECT(has(count_nonzero(x), {2}) && has(isin(x, reel::tensor({4, 5})), {0, 0, 1}));
}

}  // namespace
