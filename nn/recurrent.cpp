#include <reel/nn/recurrent.hpp>

#include <string>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/kernels/join.hpp>
#include <reel/kernels/recurrent.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

constexpr kernels::Split stacking{.axis = 0, .drops_axis = true};

constexpr std::string_view name_of(RecurrentCell cell) {
  return cell == RecurrentCell::lstm   ? "Lstm"
         : cell == RecurrentCell::gru  ? "Gru"
         : cell == RecurrentCell::relu ? "ReluRnn"
                                       : "Rnn";
}

constexpr std::int64_t gates_of(RecurrentCell cell) {
  return cell == RecurrentCell::lstm ? 4 : cell == RecurrentCell::gru ? 3 : 1;
}

/// A plain RNN over time, given the inputs' share `[time, batch, hidden]` of each step's sum.
RecurrentResult run_rnn(const Tensor& from_input, const Tensor& weight, const Tensor& bias, Tensor h,
                        bool backward, Tensor (*activation)(Tensor)) {
  const detail::ShortList<Tensor> steps(storage::backend(from_input).pool(),
                                        static_cast<std::size_t>(from_input.shape(0)));
  detail::cut(stacking, from_input, steps);
  const Tensor transposed = contiguous(transpose(weight));
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Tensor& step = steps[backward ? steps.size() - 1 - i : i];
    step = h = activation(matmul(h, transposed, {.bias = bias}) + step);
  }
  return {detail::uncut(stacking, steps), {std::move(h), {}}};
}

/// Cuts `h` or `c` into the `parts` of the layers and directions.
void cut_state(std::string_view layer, std::string_view role, const Tensor& given, const Shape& shape,
               const TensorOptions& like, std::span<Tensor> parts) {
  if (given.defined() && given.shape() != shape)
    detail::fail(layer, "the state's ", role, " has shape ", given.shape(), "; expected ", shape);
  detail::cut(stacking, given.defined() ? given : zeros(shape, like), parts);
}

}  // namespace

template <RecurrentCell Kind>
Recurrent<Kind>::Recurrent(std::int64_t inputs, std::int64_t hidden, const RecurrentOptions& options)
    : hidden_(positive(name_of(Kind), "hidden", hidden)),
      directions_(options.bidirectional ? 2 : 1),
      dropout_(share(name_of(Kind), "dropout", options.dropout)) {
  const auto count =
      static_cast<std::size_t>(positive(name_of(Kind), "layers", options.layers)) * directions_;
  const std::int64_t rows = product_of(name_of(Kind), {gates_of(Kind), hidden});
  detail::check_room(name_of(Kind), {count, rows, hidden});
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
template <RecurrentCell Kind>
RecurrentResult Recurrent<Kind>::sweep(const Weights& weights, const Tensor& x, const RecurrentState& state,
                                       bool backward) {
  // The inputs' share of every step is one large product.
  const Tensor from_input = matmul(x, weights.input, {.transpose_b = true, .bias = weights.input_bias});
  if (Kind == RecurrentCell::tanh)
    return run_rnn(from_input, weights.hidden, weights.hidden_bias, state.h, backward, tanh);
  if (Kind == RecurrentCell::relu)
    return run_rnn(from_input, weights.hidden, weights.hidden_bias, state.h, backward, relu);
  using Fused = kernels::Recurrence::Cell;
  constexpr bool lstm = Kind == RecurrentCell::lstm;
  auto [y, h, carry] = detail::recur({lstm ? Fused::lstm : Fused::gru, backward}, from_input, weights.hidden,
                                     weights.hidden_bias, state.h, lstm ? state.c : state.h);
  return {std::move(y), {std::move(h), lstm ? std::move(carry) : Tensor()}};
}

template <RecurrentCell Kind>
RecurrentResult Recurrent<Kind>::forward(const Tensor& x, const RecurrentState& state, Mode mode) const {
  constexpr std::string_view name = name_of(Kind);
  const Parameter& first = weights_[0].input;
  if (x.rank() != 3 || x.shape(1) == 0 || x.shape(2) != first.shape()[1]) {
    detail::fail(name, "the input has shape ", x.shape(), "; expected [batch, time, ", first.shape()[1],
                 "], with at least one step");
  }
  const Shape shape{weights_.size(), x.shape(0), hidden_};
  constexpr bool lstm = Kind == RecurrentCell::lstm;
  detail::Pool& pool = storage::backend(x).pool();
  const detail::ShortList<Tensor> h(pool, weights_.size());
  const detail::ShortList<Tensor> c(pool, weights_.size());
  const TensorOptions like{dtypes::halves.contains(first.dtype()) ? DType::float32 : first.dtype(),
                           x.device()};
  cut_state(name, "h", state.h, shape, like, h);
  if (lstm) cut_state(name, "c", state.c, shape, like, c);

  Tensor y = swapaxes(x, 0, 1);
  for (std::size_t layer = 0; layer < weights_.size(); layer += directions_) {
    if (layer > 0 && mode == training) y = dropout(y, dropout_);
    const detail::ShortList<Tensor, 2> outputs(pool, directions_);
    for (std::size_t i = layer; i < layer + directions_; ++i) {
      RecurrentResult result = sweep(weights_[i], y, {h[i], c[i]}, i > layer);
      outputs[i - layer] = std::move(result.y);
      h[i] = std::move(result.state.h);
      c[i] = std::move(result.state.c);
    }
    y = detail::uncut({.axis = 2}, outputs);
  }
  return {swapaxes(y, 0, 1), {detail::uncut(stacking, h), lstm ? detail::uncut(stacking, c) : Tensor()}};
}

template <RecurrentCell Kind>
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

// Without the mark here too, clang would give these the hidden visibility of their argument's type.
template class REEL_API Recurrent<RecurrentCell::tanh>;
template class REEL_API Recurrent<RecurrentCell::relu>;
template class REEL_API Recurrent<RecurrentCell::lstm>;
template class REEL_API Recurrent<RecurrentCell::gru>;

}  // namespace reel::nn
