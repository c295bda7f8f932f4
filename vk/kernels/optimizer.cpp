#include <reel/kernels/optimizer.hpp>

#include <cstddef>

#include "kernels.hpp"

namespace reel::vk {
namespace {

struct Step {
  std::string_view name;
  kernels::StepFormula formula;
  int slots;
  kernels::StepCoefficients coefficients;
};

void launch(const Step& step, const KernelCall& call) {
  const Tensor absent;
  const auto in = [&](int i) { return &optional(call.inputs, i); };
  const auto out = [&](std::size_t i) { return i < call.outputs.size() ? &call.outputs[i] : &absent; };
  in_pieces({in(0), in(1), in(2), in(3), in(4), out(0), out(1), out(2), out(3)}, [&](Inputs t) {
    const kernels::StepCoefficients& k = step.coefficients;
    Launch(step.name, t[0], spirv::optimizer,
           {.weight = t[0],
            .gradient = t[1],
            .old_a = t[2],
            .old_b = t[3],
            .old_c = t[4],
            .new_weight = t[5],
            .new_a = t[6],
            .new_b = t[7],
            .new_c = t[8],
            .rate = k.rate,
            .l2 = k.l2,
            .decay = k.decay,
            .beta1 = k.beta1,
            .rest1 = k.rest1,
            .beta2 = k.beta2,
            .rest2 = k.rest2,
            .scale = k.scale,
            .epsilon = k.epsilon,
            .formula = step.formula,
            .slots = step.slots})
        .packed(packs(t[0].size(), {&t[0], &t[1], &t[2], &t[3], &t[4], &t[5], &t[6], &t[7], &t[8]}))
        .run(t[0].size());
  });
}

template <class K>
void step(const K& kernel, const KernelCall& call) {
  launch({K::name, K::formula, K::slots, kernel.coefficients}, call);
}

}  // namespace

void add_optimizer_kernels(KernelTable& table) {
#define REEL_STEP(Type, ...) table.add<kernels::Type>(step<kernels::Type>, {.dtypes = reals});
#include <reel/kernels/optimizer.def>
#undef REEL_STEP
}

}  // namespace reel::vk
