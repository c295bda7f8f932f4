#include <reel/kernels/gather.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <reel/detail/message.hpp>

#include "backend.hpp"
#include "kernels.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::GatherGeometry;
using std::int64_t;

/// The indices of a call, checked and widened.
class Indices : public detail::Scratch<int64_t> {
 public:
  Indices(std::string_view op, const GatherGeometry& geometry, const KernelCall& call)
      : Scratch(call.backend.pool(), call.inputs[1].size()) {
    const Tensor& given = call.inputs[1];
    detail::convert(given.dtype(), storage::address(given), DType::int64, data(), given.size());
    for (const int64_t index : std::span(data(), static_cast<std::size_t>(given.size()))) {
      if (index >= geometry.length() || (index < 0 && !geometry.skip_negative)) {
        detail::fail(op, "index ", index, " is out of range for axis ", geometry.axis, " of shape ",
                     geometry.table);
      }
    }
  }
};

void gather(const kernels::Gather& kernel, const KernelCall& call) {
  const GatherGeometry& geometry = kernel.geometry;
  const Indices indices(kernels::Gather::name, geometry, call);
  const int64_t outer = geometry.outer();
  const int64_t count = geometry.count();
  const int64_t length = geometry.length();
  const int64_t bytes = geometry.inner() * static_cast<int64_t>(size_of(call.outputs[0].dtype()));
  const auto* table = call.input<std::byte>(0);
  auto* picked = call.output<std::byte>();
  CpuBackend::of(call).threads().for_ranges(
      geometry.batch() * outer * count, geometry.inner() + 8, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t line = i / count;
          const int64_t index = indices[line / outer * count + i % count];
          if (index < 0) {
            std::memset(picked + i * bytes, 0, static_cast<std::size_t>(bytes));
          } else {
            std::memcpy(picked + i * bytes, table + (line * length + index) * bytes,
                        static_cast<std::size_t>(bytes));
          }
        }
      });
}

void scatter_add(const kernels::ScatterAdd& kernel, const KernelCall& call) {
  const GatherGeometry& geometry = kernel.geometry;
  const Indices indices(kernels::ScatterAdd::name, geometry, call);
  const int64_t outer = geometry.outer();
  const int64_t count = geometry.count();
  const int64_t inner = geometry.inner();
  const int64_t length = geometry.length();
  visit_number(call.outputs[0].dtype(), [&]<class T>(T) {
    // Each thread owns some slices of the table, and looks through the indices for those that are its own.
    const int64_t slices = geometry.batch() * outer * length;
    CpuBackend::of(call).threads().for_ranges(
        slices, inner + call.inputs[0].size() / slices, [&](int64_t begin, int64_t end) {
          T* table = call.output<T>();
          std::fill(table + begin * inner, table + end * inner, T{0});
          for (int64_t line = begin / length; line * length < end; ++line) {
            const T* from = call.input<T>(0) + line * count * inner;
            const int64_t* index = indices.data() + line / outer * count;
            for (int64_t i = 0; i < count; ++i, from += inner) {
              const int64_t slice = line * length + index[i];
              if (index[i] < 0 || slice < begin || slice >= end) continue;
              for (int64_t j = 0; j < inner; ++j) table[slice * inner + j] += from[j];
            }
          }
        });
  });
}

}  // namespace

void add_gather_kernels(KernelTable& table) {
  table.add<kernels::Gather>(gather);
  table.add<kernels::ScatterAdd>(scatter_add);
}

}  // namespace reel::cpu_backend
