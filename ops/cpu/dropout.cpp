#include "dropout.hpp"

namespace reel::cpu_backend {
namespace {

void dropout(const kernels::Dropout& kernel, const KernelCall& call) {
  constexpr std::int64_t cost = 4;
  CpuBackend& backend = CpuBackend::of(call);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    backend.threads().for_ranges(call.outputs[0].size(), cost, [&](std::int64_t begin, std::int64_t end) {
      drop<T>(backend, kernel, begin, end - begin, {{call.input<T>(0) + begin, call.output<T>() + begin}});
    });
  });
}

}  // namespace

void add_dropout_kernels(KernelTable& table) {
  table.add<kernels::Dropout>(dropout, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
