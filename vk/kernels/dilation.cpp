#include <reel/kernels/dilation.hpp>

#include "kernels.hpp"
#include "window.hpp"

namespace reel::vk {
namespace {

void dilation_argmax(const kernels::DilationArgmax& kernel, const KernelCall& call) {
  const Tensor& positions = call.outputs[0];
  Launch(kernels::DilationArgmax::name, positions, spirv::dilation_argmax,
         {.x = call.inputs[0],
          .offsets = call.inputs[1],
          .positions = positions,
          .weights = call.outputs[1],
          .pool = pool_of(kernel.window, positions)})
      .fold(window_fold(kernel.window, positions));
}

}  // namespace

void add_dilation_kernels(KernelTable& table) {
  table.add<kernels::DilationArgmax>(dilation_argmax, {.dtypes = reals_and_positions});
}

}  // namespace reel::vk
