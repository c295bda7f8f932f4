#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// What an LSTM carries from step to step. Both are `[batch, units]`.
struct LstmCellState {
  /// The output.
  Tensor h;
  /// The memory.
  Tensor c;
};

/// What `lstm_cell` adds to its gates.
struct LstmCellOptions {
  /// `[4 * units]`; 0 if absent.
  Tensor bias{};
  /// Is added to the forget gate alone.
  double forget_bias = 0;
};

/// One step of an LSTM on `x [batch, inputs]`. The rows of `weights [inputs + units, 4 * units]` take `x` and
/// then `h`; its columns give the input gate i, the candidate g, the forget gate f and the output gate o, in
/// TensorFlow.js's order. The new state is `c' = sigmoid(f) c + sigmoid(i) tanh(g)` and
/// `h' = sigmoid(o) tanh(c')`. To stack cells, give each the `h` of the one below as its `x`.
REEL_API LstmCellState lstm_cell(const Tensor& x, const LstmCellState& state, const Tensor& weights,
                                 const LstmCellOptions& options = {});

}  // namespace reel
