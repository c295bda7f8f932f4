#include <reel/grad_config.hpp>
#include <reel/kernels/sort.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_sort_gradients() {
  mark_not_differentiable<kernels::ArgSort>();
  mark_not_differentiable<kernels::SearchSorted>();
}

}  // namespace reel
