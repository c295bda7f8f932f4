#include <vector>

#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(lists) {
  const reel::Tensor x = reel::tensor({1.F, 2.F});
  EXPECT(compat::has(reel::concat({x, x}), {1, 2, 1, 2}));
  EXPECT(compat::has(reel::concat(std::vector{x, x}), {1, 2, 1, 2}));
  EXPECT(compat::has(reel::stack({x, x}, 1), {1, 1, 2, 2}));
  EXPECT(compat::has(reel::stack(std::vector{x, x}, 1), {1, 1, 2, 2}));
  EXPECT(compat::has(reel::add_n({x, x}), {2, 4}));
  EXPECT(compat::has(reel::add_n(std::vector{x, x}), {2, 4}));
  EXPECT(compat::has(pad(x, {{1, 0}}), {0, 1, 2}));
  EXPECT(compat::has(pad(x, std::vector<reel::Margin>{{1, 0}}), {0, 1, 2}));
  EXPECT(compat::has(index(x, {1}), {2}));
  EXPECT(compat::has(index(x, std::vector<reel::Subscript>{1}), {2}));
}

}  // namespace
