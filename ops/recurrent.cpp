#include <reel/ops/recurrent.hpp>

#include <array>
#include <utility>

#include <reel/detail/tape.hpp>
#include <reel/detail/widened.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>

#include "check.hpp"

namespace reel {

std::array<TensorSpec, 4> kernels::Recurrence::infer(Inputs inputs) const {
  const Tensor& x = inputs[0];
  if (x.rank() != 3 || x.shape(0) == 0 || x.shape(2) % gates() != 0)
    detail::fail(name, "x has shape ", x.shape(), "; expected [steps, batch, ", gates(), " * units]");
  const std::int64_t units = x.shape(2) / gates();
  const Shape state{x.shape(1), units};
  detail::check_shape(name, "the weight matrix", inputs[1], {x.shape(2), units});
  if (inputs.has(2)) detail::check_shape(name, "the bias", inputs[2], {x.shape(2)});
  detail::check_shape(name, "h", inputs[3], state);
  detail::check_shape(name, "the carry", inputs[4], state);
  const DType dtype = detail::common_dtype(name, inputs, dtypes::floats);
  return {{{{x.shape(0), x.shape(1), units}, dtype},
           {state, dtype},
           {state, dtype},
           {{x.shape(0), x.shape(1), saves ? 5 * units : 0}, dtype}}};
}

std::array<TensorSpec, 3> kernels::RecurrenceGrad::infer(Inputs inputs) const {
  const auto [y, h, carry, saved] = forward.infer(inputs);
  detail::check_shape(name, "what was saved", inputs[5], y.shape.slice(0, 2).concat(5 * h.shape[1]));
  for (int i = 6; i < 9; ++i) {
    if (inputs.has(i)) detail::check_shape(name, "a gradient", inputs[i], i == 6 ? y.shape : h.shape);
  }
  return {{{y.shape.slice(0, 2).concat(4 * h.shape[1]), y.dtype}, h, carry}};
}

std::array<Tensor, 3> detail::recur(kernels::Recurrence kernel, const Tensor& x, const Tensor& weights,
                                    const Tensor& bias, const Tensor& h, const Tensor& carry) {
  const Tensor matrix = widened(weights);
  const DType dtype = real_dtype(kernels::Recurrence::name, {&x, &matrix, &bias, &h, &carry});
  kernel.saves = Tape::innermost() != nullptr;
  auto [y, last_h, last_carry, saved] = run(kernel, cast(x, dtype), cast(matrix, dtype),
                                            cast_optional(bias, dtype), cast(h, dtype), cast(carry, dtype));
  return {std::move(y), std::move(last_h), std::move(last_carry)};
}

LstmCellState lstm_cell(const Tensor& x, const LstmCellState& state, const Tensor& weights,
                        const LstmCellOptions& options) {
  constexpr std::string_view op = "lstm_cell";
  const DType dtype = detail::real_dtype(op, {&x, &state.h, &state.c, &weights, &options.bias});
  if (x.rank() != 2 || state.h.rank() != 2 || x.shape(0) != state.h.shape(0))
    detail::fail(op, "x has shape ", x.shape(), " and h has shape ", state.h.shape(),
                 "; expected [batch, inputs] and [batch, units]");
  const std::int64_t units = state.h.shape(1);
  detail::check_shape(op, "c", state.c, state.h.shape());
  detail::check_shape(op, "the weight matrix", weights, {x.shape(1) + units, 4 * units});
  if (options.bias.defined()) detail::check_shape(op, "the bias", options.bias, {4 * units});

  const Tensor inputs = concat({cast(x, dtype), cast(state.h, dtype)}, 1);
  std::array<Tensor, 4> gates;
  detail::cut({.axis = 1}, matmul(inputs, weights, {.bias = options.bias}), gates);
  const Tensor forget = sigmoid(options.forget_bias != 0 ? gates[2] + options.forget_bias : gates[2]);
  Tensor c = multiply_add(forget, state.c, sigmoid(gates[0]) * tanh(gates[1]));
  Tensor h = sigmoid(gates[3]) * tanh(c);
  return {std::move(h), std::move(c)};
}

}  // namespace reel
