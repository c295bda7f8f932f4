#include <reel/kernels/optimizer.hpp>

#include <array>
#include <cstdint>

#include "backend.hpp"
#include "kernels.hpp"
#include "simd/optimizer.hpp"

namespace reel::cpu_backend {
namespace {

void adam_step(const kernels::AdamStep& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    const std::array inputs{call.input<T>(0), call.input<T>(1), call.input<T>(2), call.input<T>(3)};
    const std::array outputs{call.output<T>(0), call.output<T>(1), call.output<T>(2)};
    backend.threads().for_ranges(call.outputs[0].size(), 4, [&](std::int64_t begin, std::int64_t end) {
      backend.loops<OptimizerLoops<T>>().adam(kernel, inputs.data(), outputs.data(), begin, end);
    });
  });
}

}  // namespace

void add_optimizer_kernels(KernelTable& table) { table.add<kernels::AdamStep>(adam_step); }

}  // namespace reel::cpu_backend
