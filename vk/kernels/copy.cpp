#include <string_view>

#include "kernels.hpp"

#include <reel/kernels/complex.hpp>

namespace reel::vk {

void copy_along(std::string_view op, const Tensor& x, const Walk<1>& walk, const Tensor& y) {
  Launch(op, y, spirv::copy, {.x = x, .walk = walk})
      .packed(walk.moving() != 0 && walk.packs() && packs(y.size(), {&x, &y}))
      .store(y);
}

void copy_strided(const Tensor& from, const Tensor& to) {
  if (!movable.contains(to.dtype())) {  // complex128 goes as two float64.
    for (const kernels::ComplexPart part : {kernels::ComplexPart{false}, kernels::ComplexPart{true}})
      copy_strided(part.of(from), part.of(to));
    return;
  }
  if (!fits(from) || !fits(to)) {
    const int axis = widest_axis(fits(to) ? from : to);
    for (const int which : {0, 1}) copy_strided(half(from, axis, which), half(to, axis, which));
    return;
  }
  if (to.is_dense()) return copy_along("copy", from, Walk(to.shape(), from), to);
  Launch("copy", to, spirv::copy_into,
         {.x = from, .y = to, .bytes = size_of(to.dtype()), .walk = Walk(to.shape(), from, to)})
      .run(to.size());
}

}  // namespace reel::vk
