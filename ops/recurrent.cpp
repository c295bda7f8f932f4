#include <reel/ops/recurrent.hpp>

#include <utility>
#include <vector>

#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>

#include "check.hpp"

namespace reel {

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
  const std::vector<Tensor> gates = split(matmul(inputs, weights, {.bias = options.bias}), 4, 1);
  const Tensor forget = sigmoid(options.forget_bias != 0 ? gates[2] + options.forget_bias : gates[2]);
  Tensor c = multiply_add(forget, state.c, sigmoid(gates[0]) * tanh(gates[1]));
  Tensor h = sigmoid(gates[3]) * tanh(c);
  return {std::move(h), std::move(c)};
}

}  // namespace reel
