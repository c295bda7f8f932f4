#include <reel/kernels/dropout.hpp>

#include "kernels.hpp"
#include "philox.hpp"

namespace reel::vk {
namespace {

void dropout(const kernels::Dropout& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::Dropout::name, y, spirv::dropout,
         {.x = call.inputs[0],
          .y = y,
          .philox = philox_of(kernel.stream),
          .size = y.size(),
          .threshold = kernel.threshold(),
          .factor = kernel.factor()})
      .run(ceil_div(y.size(), 4));
}

}  // namespace

void add_dropout_kernels(KernelTable& table) { table.add<kernels::Dropout>(dropout, {.dtypes = reals}); }

}  // namespace reel::vk
