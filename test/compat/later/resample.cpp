#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(resample) {
  using compat::has, reel::tensor;
  const reel::Tensor line = tensor({0.F, 4.F});
  EXPECT(has(resample(line, 4, 0), {0, 1, 3, 4}));
  EXPECT(has(resample(line, 2, 0,
                      {.interpolation = reel::Interpolation::cubic,
                       .antialias = true,
                       .step = -1,
                       .start = 1,
                       .cubic_slope = -0.5,
                       .exclude_outside = true,
                       .antialias_scale = 1}),
             {4, 0}));
  const reel::Tensor image = reshape(line, {1, 2, 1});
  EXPECT(has(resize(image, {1, 1}), {2}));
  EXPECT(has(resize(image, {1, 4}, {.interpolation = reel::Interpolation::nearest, .antialias = false}),
             {0, 0, 4, 4}));
  EXPECT(has(adaptive_avg_pool(image, {1, 1}), {2}));
  EXPECT(has(adaptive_max_pool(image, 1), {4}));
}

}  // namespace
