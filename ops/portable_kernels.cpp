#include <reel/portable_kernels.hpp>

#include <algorithm>
#include <cstdint>

#include <reel/detail/sizes.hpp>
#include <reel/kernels/complex.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

namespace reel {
namespace {

void interleave(const kernels::Complex& /*kernel*/, const KernelCall& call) {
  call.backend.copy(call.inputs[0], kernels::ComplexPart{.imaginary = false}.of(call.outputs[0]));
  call.backend.copy(call.inputs[1], kernels::ComplexPart{.imaginary = true}.of(call.outputs[0]));
}

void copy(const kernels::Copy& /*kernel*/, const KernelCall& call) {
  call.backend.copy(call.inputs[0], call.outputs[0]);
}

void embed(const kernels::Embed& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const Tensor region = storage::view(y, kernel.region.view(y));
  if (x.size() < y.size())
    call.backend.copy(broadcast_to(full({}, kernel.value, {y.dtype(), y.device()}), y.shape()), y);
  if (x.size() > 0) call.backend.copy(x, region);
}

void add_to_slice(const kernels::AddToSlice& kernel, const KernelCall& call) {
  const Tensor& total = call.inputs[1];
  const Tensor& y = call.outputs[0];
  const Tensor sums = storage::view(total, kernel.region.view(total)) + call.inputs[0];
  if (storage::buffer(total) != storage::buffer(y)) call.backend.copy(total, y);
  if (sums.size() > 0) call.backend.copy(sums, storage::view(y, kernel.region.view(y)));
}

void replace_slice(const kernels::ReplaceSlice& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  call.backend.copy(call.inputs[1], y);
  if (call.inputs[0].size() > 0) call.backend.copy(call.inputs[0], storage::view(y, kernel.region.view(y)));
}

void concatenate(const kernels::Concat& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  // Consecutive runs of host memory that are too short to share among threads need no views.
  constexpr std::int64_t max_short_bytes = 128 << 10;
  const bool in_runs = call.backend.info().host_memory && y.size() > 0 &&
                       y.shape()[kernel.axis] * y.strides()[kernel.axis] == y.size();
  Layout place = y.layout();
  for (int i = 0; i < call.inputs.size(); ++i) {
    const Tensor& part = call.inputs[i];
    place.shape = part.shape();
    if (i == 0 && storage::buffer(part) == storage::buffer(y)) {
      // The result goes on in the buffer of this part.
    } else if (in_runs && part.is_dense() && detail::byte_size(part) <= max_short_bytes) {
      const std::int64_t offset =
          (place.offset - y.layout().offset) * static_cast<std::int64_t>(size_of(y.dtype()));
      std::copy_n(storage::address(part), detail::byte_size(part), storage::address(y) + offset);
    } else if (part.size() > 0) {
      call.backend.copy(part, storage::view(y, place));
    }
    place.offset += place.shape[kernel.axis] * place.strides[kernel.axis];
  }
}

}  // namespace

void add_portable_kernels(KernelTable& table) {
  table.add<kernels::AddToSlice>(add_to_slice, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::Concat>(concatenate, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::Complex>(interleave, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::Copy>(copy, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::Embed>(embed, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::ReplaceSlice>(replace_slice, {.dtypes = dtypes::wide_all, .strided = true});
}

}  // namespace reel
