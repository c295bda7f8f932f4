#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <reel/ops/conv.hpp>

#include "layer.hpp"

namespace reel::io::tfjs {

/// The recurrence of a SimpleRNN, GRU, LSTM or ConvLSTM2D, with Keras's order of gates.
class Cell {
 public:
  /// From such a layer, or from the cell of that name.
  explicit Cell(const Layer& layer);

  /// The output, and for an LSTM also the memory.
  std::size_t states() const { return kind_ == Kind::lstm ? 2 : 1; }

  /// The output at each step of `x [batch, time, ..., channels]`. `state` goes from the first value, or
  /// undefined tensors for zeros, to the last. Where `mask` is false, a step leaves it as it is.
  Tensors run(const Call& call, const Tensor& x, const Tensor& mask, std::span<Tensor> state) const;

 private:
  enum class Kind : std::uint8_t { simple, gru, lstm };
  struct Recurrence;

  /// What the input gives the gates, for all steps at once.
  Tensor project(const Call& call, const Tensor& x, const Tensor& bias) const;
  /// The state after one step.
  Tensors advance(const Recurrence& recurrence, const Tensor& input, std::span<const Tensor> state) const;

  Kind kind_;
  std::int64_t units_;
  Nonlinearity activation_;
  Nonlinearity gate_;
  /// Whether a GRU's reset gate follows the recurrent product, which then has a bias of its own.
  bool reset_after_;
  double dropout_;
  double recurrent_dropout_;
  /// Set if the products are convolutions.
  std::optional<ConvOptions> window_;
  WeightId kernel_ = WeightId::none;
  WeightId recurrent_kernel_ = WeightId::none;
  WeightId bias_ = WeightId::none;
};

}  // namespace reel::io::tfjs
