#include <reel/kernels/optimizer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#include "backend.hpp"
#include "simd/optimizer.hpp"

namespace reel::cpu_backend {
namespace {

void step(kernels::StepFormula formula, const kernels::StepCoefficients& coefficients,
          const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    const auto count = static_cast<int>(call.outputs.size());
    std::array<const T*, 5> inputs{};
    std::array<T*, 4> outputs{};
    for (int i = 0; i <= count; ++i) inputs[static_cast<std::size_t>(i)] = call.input<T>(i);
    for (int i = 0; i < count; ++i) outputs[static_cast<std::size_t>(i)] = call.output<T>(i);
    const auto loop = backend.loops<OptimizerLoops<T>>().steps[static_cast<std::size_t>(formula)];
    backend.threads().for_ranges(call.outputs[0].size(), count + 1,
                                 [&](std::int64_t begin, std::int64_t end) {
                                   loop(coefficients, inputs.data(), outputs.data(), begin, end);
                                 });
  });
}

template <class K>
void step(const K& kernel, const KernelCall& call) {
  step(K::formula, kernel.coefficients, call);
}

}  // namespace

void add_optimizer_kernels(KernelTable& table) {
#define REEL_STEP(Type, ...) table.add<kernels::Type>(step<kernels::Type>, {.dtypes = dtypes::floats});
#include <reel/kernels/optimizer.def>
#undef REEL_STEP
}

}  // namespace reel::cpu_backend
