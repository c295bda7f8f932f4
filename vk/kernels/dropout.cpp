#include <reel/kernels/dropout.hpp>

#include "kernels.hpp"
#include "philox.hpp"

namespace reel::vk {
namespace {

void dropout(const kernels::Dropout& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const Tensor& x = call.inputs[0];
  for_each_stretch(y.size(), {&x, &y}, [&](const Stretch& s) {
    const std::int64_t blocks = ceil_div(s.rows, 4);
    Launch(kernels::Dropout::name, y, spirv::dropout,
           {.x = s(x),
            .y = s(y),
            .philox = philox_of(kernel.stream),
            .first_block = s.first / 4,
            .size = s.rows,
            .threshold = kernel.threshold(),
            .factor = kernel.factor()})
        .packed(packs(y.size(), {&x, &y}))
        .run_groups(ceil_div(blocks, group_size), 4 * group_size * element_cost);
  });
}

}  // namespace

void add_dropout_kernels(KernelTable& table) { table.add<kernels::Dropout>(dropout, {.dtypes = reals}); }

}  // namespace reel::vk
