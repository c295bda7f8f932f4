#include <reel/grad_config.hpp>
#include <reel/kernels/resample.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_resample_gradients() {
  register_gradient<kernels::Resample>({{save::nothing, [](auto& g) {
                                           kernels::Resample transposed = g.kernel();
                                           transposed.adjoint = !transposed.adjoint;
                                           return run(transposed, g.dy());
                                         }}});
}

}  // namespace reel
