// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <reel/xtensor.hpp>

#include "areas.hpp"

namespace compat {

void use_xtensor() {
  const Tensor x = counting({2, 3});
  const auto view = reel::to_xtensor<float>(x);
  EXPECT(&view(1, 2) == x.data<float>() + 5 &&
         same(reel::from_xtensor(view + 1.F, {.device = reel::cpu()}), x + 1));
  const xt::xarray<float> array = view;
  const Tensor borrowed = reel::borrow_xtensor(array, {.device = reel::cpu()});
  EXPECT(borrowed.data<float>() == array.data() && same(borrowed, x));
}

}  // namespace compat
