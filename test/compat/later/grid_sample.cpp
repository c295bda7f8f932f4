#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(grid_sample) {
  using compat::has, reel::tensor;
  const reel::Tensor image = reshape(tensor({2.F, 4.F}), {1, 1, 2, 1});
  const reel::Tensor grid = tensor({{{0.F, 0.F}, {1.F, 0.F}}});
  EXPECT(has(grid_sample(image, grid), {3, 2}));
  EXPECT(has(grid_sample(image, grid,
                         {.interpolation = reel::Interpolation::linear,
                          .fill_mode = reel::FillMode::nearest,
                          .align_corners = true}),
             {3, 4}));
}

}  // namespace
