#include <reel/kernels/cast.hpp>

#include <cstdint>

#include "backend.hpp"

namespace reel::cpu_backend {
namespace {

void cast(const kernels::Cast& kernel, const KernelCall& call) {
  const DType from = call.inputs[0].dtype();
  const auto from_bytes = static_cast<std::int64_t>(size_of(from));
  const auto to_bytes = static_cast<std::int64_t>(size_of(kernel.dtype));
  CpuBackend::of(call).threads().for_ranges(
      call.outputs[0].size(), 1, [&](std::int64_t begin, std::int64_t end) {
        detail::convert(from, call.input<std::byte>(0) + begin * from_bytes, kernel.dtype,
                        call.output<std::byte>() + begin * to_bytes, end - begin);
      });
}

}  // namespace

void add_cast_kernels(KernelTable& table) { table.add<kernels::Cast>(cast, {.dtypes = dtypes::wide_all}); }

}  // namespace reel::cpu_backend
