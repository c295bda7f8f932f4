#include <reel/kernels/create.hpp>

#include "backend.hpp"
#include "copy.hpp"

namespace reel::cpu_backend {
namespace {

void fill(const kernels::Fill& kernel, const KernelCall& call) {
  visit_any(kernel.spec.dtype, [&](auto element) {
    detail::convert(DType::float64, &kernel.value, kernel.spec.dtype, &element, 1);
    copy_elements(CpuBackend::of(call), Walk<2>().add(call.outputs[0].size(), {0, 1}), sizeof(element),
                  &element, call.output<std::byte>());
  });
}

}  // namespace

void add_create_kernels(KernelTable& table) { table.add<kernels::Fill>(fill, {.dtypes = dtypes::wide_all}); }

}  // namespace reel::cpu_backend
