#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(rotary) {
  using compat::has, reel::tensor;
  const reel::Tensor x = tensor({1.F, 2.F, 3.F, 4.F});
  EXPECT(has(rotary_embedding(x, reel::zeros({2}), reel::ones({2})), {-3, -4, 1, 2}));
  EXPECT(has(rotary_embedding(x, reel::zeros({2}), reel::ones({2}), {.interleaved = true}), {-2, 1, -4, 3}));
}

}  // namespace
