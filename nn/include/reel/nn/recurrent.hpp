#pragma once

#include <cstdint>
#include <vector>

#include <reel/nn/module.hpp>

namespace reel::nn {

/// How a recurrent layer is made.
struct RecurrentOptions {
  /// How many are stacked, each on the outputs of the one before.
  int layers = 1;
  /// Whether each also runs backward in time. Its outputs then follow those of the forward direction.
  bool bidirectional = false;
  /// Whether the gates have biases.
  bool bias = true;
  /// The rate of dropout between one layer and the next, in training.
  double dropout = 0;
};

/// What a recurrent layer carries from one call to the next, each `[layers * directions, batch, hidden]`. An
/// undefined tensor stands for zeros.
struct RecurrentState {
  /// The last output of each layer and direction.
  Tensor h{};
  /// Only an LSTM has one.
  Tensor c{};
};

/// What a recurrent layer gives.
struct RecurrentResult {
  /// `[batch, time, directions * hidden]`.
  Tensor y;
  /// After the last step.
  RecurrentState state;
};

/// The step of a recurrent layer.
enum class RecurrentCell : std::uint8_t {
  tanh,  ///< That of `Rnn`.
  relu,  ///< That of `ReluRnn`.
  lstm,  ///< That of `Lstm`.
  gru,   ///< That of `Gru`.
};

/// A recurrent layer over `[batch, time, inputs]`, with PyTorch's equations, order of gates and names.
template <RecurrentCell Kind>
class REEL_API Recurrent : public Module<Recurrent<Kind>> {
 public:
  /// Parameters are drawn evenly from within `1 / sqrt(hidden)`.
  Recurrent(std::int64_t inputs, std::int64_t hidden, const RecurrentOptions& options = {});

  /// Runs over all steps of `x`, from `state`. To go on where it ended, pass the result's state to the next
  /// call.
  RecurrentResult forward(const Tensor& x, const RecurrentState& state = {}, Mode mode = inference) const;
  /// The same from a state of zeros.
  RecurrentResult forward(const Tensor& x, Mode mode) const { return forward(x, {}, mode); }
  void members(Visitor& visit) override;

 private:
  /// One direction of one layer.
  struct Weights {
    Parameter input;
    Parameter hidden;
    Parameter input_bias{};
    Parameter hidden_bias{};
  };

  static RecurrentResult sweep(const Weights& weights, const Tensor& x, const RecurrentState& state,
                               bool backward);

  std::int64_t hidden_;
  std::size_t directions_;
  double dropout_;
  std::vector<Weights> weights_;
};

/// `h = tanh(W x + U h + b)`.
using Rnn = Recurrent<RecurrentCell::tanh>;
/// `h = relu(W x + U h + b)`.
using ReluRnn = Recurrent<RecurrentCell::relu>;
/// Long short-term memory.
using Lstm = Recurrent<RecurrentCell::lstm>;
/// A gated recurrent unit.
using Gru = Recurrent<RecurrentCell::gru>;

}  // namespace reel::nn
