// Each step is one product and one pass of the cell.

#include <reel/kernels/recurrent.hpp>

#include <cstdint>
#include <utility>

#include <reel/detail/optional_input.hpp>
#include <reel/kernels/matmul.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::Recurrence;

/// Step `t` of a dense `[steps, batch, width]`, or its first `columns` columns. An absent tensor stays so.
Tensor step_of(const Tensor& x, std::int64_t t, std::int64_t columns = -1) {
  if (!x.defined()) return x;
  return storage::view(x, {{x.shape(1), columns < 0 ? x.shape(2) : columns},
                           {x.shape(2), 1},
                           x.layout().offset + t * x.shape(1) * x.shape(2)});
}

/// Where a step leaves its carry: never on the one that it reads, which its shader may take to be constant.
Tensor next_carry(std::string_view op, const Tensor& output, bool last) {
  return last ? output : scratch(op, output, {output.shape()});
}

void recurrence(const Recurrence& kernel, const KernelCall& call) {
  const Tensor x = detail::dense_input(call.inputs, 0);
  Tensor h = call.inputs[3];
  Tensor carry = detail::dense_input(call.inputs, 4);
  for (std::int64_t turn = 0; turn < x.shape(0); ++turn) {
    const std::int64_t t = kernel.position(turn, x.shape(0));
    const Tensor w = run(kernels::MatMul{false, true}, h, call.inputs[1], call.inputs[2]);
    h = step_of(call.outputs[0], t);
    Tensor next = next_carry(Recurrence::name, call.outputs[2], turn + 1 == x.shape(0));
    Launch(Recurrence::name, h, spirv::recurrent,
           {.x = step_of(x, t),
            .w = w,
            .carry = carry,
            .h = h,
            .new_carry = next,
            .saved = kernel.saves ? step_of(call.outputs[3], t) : Tensor(),
            .recurrent = {.is_lstm = kernel.cell == Recurrence::Cell::lstm, .units = h.shape(1)},
            .saves = kernel.saves})
        .run(h.size(), 8 * element_cost);
    carry = std::move(next);
  }
  call.backend.copy(h, call.outputs[1]);
}

void recurrence_grad(const kernels::RecurrenceGrad& kernel, const KernelCall& call) {
  const Tensor& weights = call.inputs[1];
  const Tensor& gates = call.outputs[0];
  const Tensor saved = detail::dense_input(call.inputs, 5);
  const Tensor dy = detail::dense_input(call.inputs, 6);
  Tensor dh = detail::dense_input(call.inputs, 7);
  Tensor dcarry = detail::dense_input(call.inputs, 8);
  for (std::int64_t turn = gates.shape(0); turn-- > 0;) {
    const std::int64_t t = kernel.forward.position(turn, gates.shape(0));
    Tensor next = next_carry(kernels::RecurrenceGrad::name, call.outputs[2], turn == 0);
    Launch(
        kernels::RecurrenceGrad::name, gates, spirv::recurrent_grad,
        {.saved = step_of(saved, t),
         .dy = step_of(dy, t),
         .dh = dh,
         .dcarry = dcarry,
         .gates = step_of(gates, t),
         .new_dcarry = next,
         .recurrent = {.is_lstm = kernel.forward.cell == Recurrence::Cell::lstm, .units = weights.shape(1)}})
        .run(call.outputs[2].size(), 8 * element_cost);
    dcarry = std::move(next);
    dh = run(kernels::MatMul{}, step_of(gates, t, weights.shape(0)), weights);
  }
  call.backend.copy(dh, call.outputs[1]);
}

}  // namespace

void add_recurrent_kernels(KernelTable& table) {
  table.add<Recurrence>(recurrence, {.dtypes = reals, .strided = true});
  table.add<kernels::RecurrenceGrad>(recurrence_grad, {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
