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
    Launch(step.name, t[0], spirv::optimizer)
        .inputs(t[0], t[1], t[2], t[3], t[4])
        .outputs(t[5], t[6], t[7], t[8])
        .parameters(k.rate, k.l2, k.decay, k.beta1, k.rest1, k.beta2, k.rest2, k.scale, k.epsilon)
        .constants(step.formula, step.slots)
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
