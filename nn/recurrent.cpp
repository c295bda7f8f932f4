#include <reel/nn/recurrent.hpp>

#include <string>
#include <utility>

#include <reel/ops/create.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

constexpr std::string_view name_of(Cell cell) {
  return cell == Cell::lstm ? "Lstm" : cell == Cell::gru ? "Gru" : cell == Cell::relu ? "ReluRnn" : "Rnn";
}

constexpr std::int64_t gates_of(Cell cell) { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }

/// What the loop over time of one layer and direction works on.
struct Sweep {
  /// The inputs' share of the gates, `[time, batch, gates * hidden]`.
  Tensor from_input;
  /// `[gates * hidden, hidden]`.
  Tensor weight;
  /// `[gates * hidden]`, or undefined.
  Tensor bias;
  /// Before the first step; each part is `[batch, hidden]`.
  RecurrentState state;
  /// Whether the last step comes first.
  bool backward;
};

/// Calls `advance(from_input, from_hidden, state)` for each step, with what the input and the old `h` each
/// give to the gates. The result's `y` is `[time, batch, hidden]`.
template <class Advance>
RecurrentResult over_time(const Sweep& sweep, const Advance& advance) {
  std::vector<Tensor> steps = unstack(sweep.from_input);
  const Tensor weight = contiguous(transpose(sweep.weight));
  RecurrentState state = sweep.state;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Tensor& step = steps[sweep.backward ? steps.size() - 1 - i : i];
    advance(step, matmul(state.h, weight, {.bias = sweep.bias}), state);
    step = state.h;
  }
  return {stack(steps), std::move(state)};
}

RecurrentResult run_rnn(const Sweep& sweep, Tensor (*activation)(Tensor)) {
  return over_time(sweep, [&](const Tensor& from_input, Tensor from_hidden, RecurrentState& state) {
    state.h = activation(std::move(from_hidden) + from_input);
  });
}

RecurrentResult run_lstm(const Sweep& sweep) {
  return over_time(sweep, [](const Tensor& from_input, Tensor from_hidden, RecurrentState& state) {
    const std::vector<Tensor> gates = split(std::move(from_hidden) + from_input, 4, 1);
    state.c = multiply_add(sigmoid(gates[1]), state.c, sigmoid(gates[0]) * tanh(gates[2]));
    state.h = sigmoid(gates[3]) * tanh(state.c);
  });
}

RecurrentResult run_gru(const Sweep& sweep) {
  return over_time(sweep, [](const Tensor& from_input, const Tensor& from_hidden, RecurrentState& state) {
    const std::vector<Tensor> x = split(from_input, 3, 1);
    const std::vector<Tensor> h = split(from_hidden, 3, 1);
    const Tensor candidate = tanh(multiply_add(sigmoid(x[0] + h[0]), h[2], x[2]));
    state.h = multiply_add(sigmoid(x[1] + h[1]), state.h - candidate, candidate);
  });
}

/// A part of the state, for each layer and direction.
std::vector<Tensor> initial(std::string_view layer, std::string_view role, const Tensor& given,
                            const Shape& shape, const TensorOptions& like) {
  if (given.defined() && given.shape() != shape)
    detail::fail(layer, "the state's ", role, " has shape ", given.shape(), "; expected ", shape);
  return unstack(given.defined() ? given : zeros(shape, like));
}

}  // namespace

template <Cell Kind>
Recurrent<Kind>::Recurrent(std::int64_t inputs, std::int64_t hidden, const RecurrentOptions& options)
    : hidden_(positive(name_of(Kind), "hidden", hidden)),
      directions_(options.bidirectional ? 2 : 1),
      dropout_(share(name_of(Kind), "dropout", options.dropout)) {
  const auto count =
      static_cast<std::size_t>(positive(name_of(Kind), "layers", options.layers)) * directions_;
  const std::int64_t rows = gates_of(Kind) * hidden;
  const Initializer initializer = default_initializer(hidden);
  while (weights_.size() < count) {
    const std::int64_t columns = weights_.size() < directions_ ? positive(name_of(Kind), "inputs", inputs)
                                                               : hidden * (options.bidirectional ? 2 : 1);
    Weights& weights = weights_.emplace_back(
        Weights{Parameter({rows, columns}, initializer), Parameter({rows, hidden}, initializer)});
    if (!options.bias) continue;
    weights.input_bias = Parameter({rows}, initializer);
    weights.hidden_bias = Parameter({rows}, initializer);
  }
}

/// Here `x` and the result have time first, so that each step's slice is dense.
template <Cell Kind>
RecurrentResult Recurrent<Kind>::sweep(const Weights& weights, const Tensor& x, RecurrentState state,
                                       bool backward) {
  // The inputs' share of every step is one large product.
  const Sweep work{matmul(x, weights.input, {.transpose_b = true, .bias = weights.input_bias}),
                   weights.hidden, weights.hidden_bias, std::move(state), backward};
  if (Kind == Cell::lstm) return run_lstm(work);
  if (Kind == Cell::gru) return run_gru(work);
  return Kind == Cell::relu ? run_rnn(work, relu) : run_rnn(work, tanh);
}

template <Cell Kind>
RecurrentResult Recurrent<Kind>::forward(const Tensor& x, const RecurrentState& state, Mode mode) const {
  constexpr std::string_view name = name_of(Kind);
  const Parameter& first = weights_[0].input;
  if (x.rank() != 3 || x.shape(1) == 0 || x.shape(2) != first.shape()[1]) {
    detail::fail(name, "the input has shape ", x.shape(), "; expected [batch, time, ", first.shape()[1],
                 "], with at least one step");
  }
  const Shape shape{weights_.size(), x.shape(0), hidden_};
  std::vector<Tensor> h = initial(name, "h", state.h, shape, {first.dtype(), x.device()});
  std::vector<Tensor> c = Kind == Cell::lstm ? initial(name, "c", state.c, shape, {first.dtype(), x.device()})
                                             : std::vector<Tensor>(h.size());

  Tensor y = swapaxes(x, 0, 1);
  for (std::size_t layer = 0; layer < weights_.size(); layer += directions_) {
    if (layer > 0 && mode == training) y = dropout(y, dropout_);
    std::vector<Tensor> outputs;
    for (std::size_t i = layer; i < layer + directions_; ++i) {
      RecurrentResult result = sweep(weights_[i], y, {h[i], c[i]}, i > layer);
      outputs.push_back(std::move(result.y));
      h[i] = std::move(result.state.h);
      c[i] = std::move(result.state.c);
    }
    y = directions_ == 1 ? outputs[0] : concat(outputs, 2);
  }
  return {swapaxes(y, 0, 1), {stack(h), Kind == Cell::lstm ? stack(c) : Tensor()}};
}

template <Cell Kind>
void Recurrent<Kind>::members(Visitor& visit) {
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    const std::string suffix =
        "_l" + std::to_string(i / directions_) + (i % directions_ == 1 ? "_reverse" : "");
    visit("weight_ih" + suffix, weights_[i].input);
    visit("weight_hh" + suffix, weights_[i].hidden);
    visit("bias_ih" + suffix, weights_[i].input_bias);
    visit("bias_hh" + suffix, weights_[i].hidden_bias);
  }
}

template class Recurrent<Cell::tanh>;
template class Recurrent<Cell::relu>;
template class Recurrent<Cell::lstm>;
template class Recurrent<Cell::gru>;

}  // namespace reel::nn
