#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(integers_and_edges) {
  using compat::has, reel::tensor;
  const reel::Tensor wide = cast(tensor({3, -8}), reel::DType::int64);
  EXPECT(reel::dtypes::wide_numbers.contains((wide * 2).dtype()));
  EXPECT(has(right_shift(left_shift(wide, 40), 39), {6, -16}));
  EXPECT(has(pad(wide, {{1, 0}}, {reel::PadMode::edge}), {3, 3, -8}));
  EXPECT(has(pad(wide, {{1, 0}}, {reel::PadMode::wrap}), {-8, 3, -8}));
  EXPECT(has(det(tensor({{1.F, 2.F}, {3.F, 4.F}})), {-2}));
}

}  // namespace
