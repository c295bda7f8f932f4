#include <reel/kernels/optimizer.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

void adam_step(const kernels::AdamStep& kernel, const KernelCall& call) {
  const Inputs& in = call.inputs;
  in_pieces({&in[0], &in[1], &in[2], &in[3], call.outputs.data(), &call.outputs[1], &call.outputs[2]},
            [&](Inputs t) {
              Launch(kernels::AdamStep::name, t[0], spirv::optimizer_adam)
                  .inputs(t[0], t[1], t[2], t[3])
                  .outputs(t[4], t[5], t[6])
                  .parameters(kernel.step_size, kernel.beta1, 1 - kernel.beta1, kernel.beta2,
                              1 - kernel.beta2, kernel.v_scale, kernel.epsilon, kernel.l2, kernel.decay)
                  .packed(packs(t[0].size(), {&t[0], &t[1], &t[2], &t[3], &t[4], &t[5], &t[6]}))
                  .run(t[0].size());
            });
}

}  // namespace

void add_optimizer_kernels(KernelTable& table) { table.add<kernels::AdamStep>(adam_step, {.dtypes = reals}); }

}  // namespace reel::vk
