#include "cell.hpp"

#include <reel/ops/create.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/view.hpp>

namespace reel::io::tfjs {

/// What stays the same from step to step.
struct Cell::Recurrence {
  /// The recurrent kernel, whole or in the two parts that a GRU applies apart.
  Tensors kernels;
  Tensor bias{};
  /// Dropout's factors for the previous output.
  Tensor kept{};
};

Cell::Cell(const Layer& layer)
    : kind_(layer.type().starts_with("GRU")         ? Kind::gru
            : layer.type().starts_with("SimpleRNN") ? Kind::simple
                                                    : Kind::lstm),
      units_(layer.count(layer.type().starts_with("Conv") ? "filters" : "units")),
      activation_(layer.activation("activation", "tanh")),
      gate_(layer.activation("recurrent_activation", "hard_sigmoid")),
      reset_after_(kind_ == Kind::gru && layer["reset_after"].flag()),
      dropout_(layer["dropout"].number(0)),
      recurrent_dropout_(layer["recurrent_dropout"].number(0)) {
  Shape taps;
  if (layer.type().starts_with("Conv")) {
    taps = layer.sizes("kernel_size", 2);
    window_ = {layer.sizes("strides", 2, 1), layer.padding(), layer.sizes("dilation_rate", 2, 1)};
  }
  const std::int64_t width = units_ * (kind_ == Kind::simple ? 1 : kind_ == Kind::gru ? 3 : 4);
  kernel_ = layer.weight("kernel", taps.concat({-1, width}));
  recurrent_kernel_ = layer.weight("recurrent_kernel", taps.concat({units_, width}));
  bias_ = layer.weight_if("use_bias", "bias", reset_after_ ? Shape(2, width) : Shape(width));
}

Tensor Cell::project(const Call& call, const Tensor& x, const Tensor& bias) const {
  const int rank = window_ ? 5 : 3;
  if (x.rank() != rank || x.shape(1) == 0)
    reject("its input has shape ", x.shape(), "; expected ", rank, " axes, and at least one step");
  Shape every_step = x.shape();
  every_step[1] = 1;
  const Tensor input = call.mode == nn::training && dropout_ > 0 ? dropout(x, dropout_, {every_step}) : x;
  if (!window_) return matmul(input, call.weight(kernel_), {.bias = bias});
  ConvOptions options = *window_;
  options.bias = bias;
  const Tensor y = conv2d(flatten(input, 0, 1), call.weight(kernel_), options);
  return reshape(y, x.shape().slice(0, 2).concat(y.shape().slice(1, 4)));
}

Tensors Cell::advance(const Recurrence& recurrence, const Tensor& input,
                      std::span<const Tensor> state) const {
  const Tensor h = recurrence.kept.defined() ? state[0] * recurrence.kept : state[0];
  const Tensor& kernel = recurrence.kernels[0];
  const Tensor fed = window_ ? conv2d(h, kernel, {.padding = Padding::same()})
                             : matmul(h, kernel, {.bias = recurrence.bias});
  if (kind_ == Kind::simple) return {activation_(input + fed)};
  if (kind_ == Kind::lstm) {
    const Tensors gates = split(input + fed, 4, -1);  // Input, forget, candidate, output.
    const Tensor memory = multiply_add(gate_(gates[1]), state[1], gate_(gates[0]) * activation_(gates[2]));
    return {gate_(gates[3]) * activation_(memory), memory};
  }
  const Tensors given = split(input, 3, -1);  // Update, reset, candidate.
  const Tensors back = split(fed, reset_after_ ? 3 : 2, -1);
  const Tensor update = gate_(given[0] + back[0]);
  const Tensor reset = gate_(given[1] + back[1]);
  const Tensor candidate =
      activation_(given[2] + (reset_after_ ? reset * back[2] : matmul(reset * h, recurrence.kernels[1])));
  return {multiply_add(update, state[0] - candidate, candidate)};
}

Tensors Cell::run(const Call& call, const Tensor& x, const Tensor& mask, std::span<Tensor> state) const {
  Recurrence recurrence{{call.weight(recurrent_kernel_)}};
  if (kind_ == Kind::gru && !reset_after_)
    recurrence.kernels = split(recurrence.kernels[0], {2 * units_, units_}, 1);
  Tensor bias = call.weight(bias_);
  if (reset_after_ && bias.defined()) {
    const Tensors rows = unstack(bias);
    bias = rows[0];
    recurrence.bias = rows[1];
  }
  Tensors steps = unstack(project(call, x, bias), 1);

  Shape shape = steps[0].shape();
  shape.back() = units_;
  for (Tensor& part : state) {
    if (!part.defined()) part = zeros(shape);
    if (part.shape() != shape) reject("its state has shape ", part.shape(), ", and this input needs ", shape);
  }
  if (call.mode == nn::training && recurrent_dropout_ > 0)
    recurrence.kept = dropout(ones(shape), recurrent_dropout_);
  const Tensors counted =
      mask.defined() ? unstack(reshape(mask, x.shape().slice(0, 2).concat(Dims::filled(x.rank() - 2, 1))), 1)
                     : Tensors();

  for (std::size_t t = 0; t < steps.size(); ++t) {
    const Tensors next = advance(recurrence, steps[t], state);
    for (std::size_t i = 0; i < state.size(); ++i)
      state[i] = mask.defined() ? where(counted[t], next[i], state[i]) : next[i];
    steps[t] = state[0];
  }
  return steps;
}

}  // namespace reel::io::tfjs
