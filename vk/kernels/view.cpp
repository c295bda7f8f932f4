#include <string_view>

#include "kernels.hpp"

namespace reel::vk {

void copy_along(std::string_view op, const Tensor& x, const Walk& walk, const Tensor& y) {
  Launch(op, y, spirv::copy)
      .inputs(x)
      .walk(walk)
      .packed(walk.moving() != 0 && walk.packs() && packs(y.size(), {&x, &y}))
      .store(y);
}

void copy_strided(const Tensor& from, const Tensor& to) {
  in_pieces({&to, &from}, [](Inputs piece) {
    const Tensor& y = piece[0];
    const Tensor& x = piece[1];
    if (y.is_dense()) return copy_along("copy", x, Walk(y.shape(), {&x}), y);
    Launch("copy", y, spirv::copy_into)
        .inputs(x)
        .outputs(y)
        .constants(size_of(y.dtype()))
        .walk(Walk(y.shape(), {&x, &y}))
        .run(y.size());
  });
}

}  // namespace reel::vk
