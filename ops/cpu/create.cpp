#include <reel/kernels/create.hpp>

#include <array>

#include "backend.hpp"
#include "copy.hpp"
#include "kernels.hpp"

namespace reel::cpu_backend {
namespace {

void fill(const kernels::Fill& kernel, const KernelCall& call) {
  alignas(double) std::array<std::byte, sizeof(double)> element{};
  detail::convert(DType::float64, &kernel.value, kernel.spec.dtype, element.data(), 1);
  copy_elements(CpuBackend::of(call), Walk<2>().add(call.outputs[0].size(), {0, 1}),
                size_of(kernel.spec.dtype), element.data(), call.output<std::byte>());
}

}  // namespace

void add_create_kernels(KernelTable& table) { table.add<kernels::Fill>(fill); }

}  // namespace reel::cpu_backend
