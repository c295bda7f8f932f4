#include <reel/portable_kernels.hpp>

#include <reel/kernels/view.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

namespace reel {
namespace {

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

}  // namespace

void add_portable_kernels(KernelTable& table) {
  table.add<kernels::Copy>(copy, {.strided = true});
  table.add<kernels::Embed>(embed, {.strided = true});
}

}  // namespace reel
