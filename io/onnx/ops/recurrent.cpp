// RNN, GRU and LSTM. Their usual forms run as one kernel for each direction, and the others step by step.

#include <algorithm>
#include <array>

#include <reel/kernels/recurrent.hpp>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

enum class Cell : std::uint8_t { rnn, gru, lstm };

/// An activation, with up to two numbers.
struct Gate {
  std::string_view name;
  int numbers;
  double alpha;
  double beta;
  Tensor (*apply)(const Tensor& x, double alpha, double beta);
};

constexpr auto gate_functions = std::to_array<Gate>({
    {"Sigmoid", 0, 0, 0, [](const Tensor& x, double, double) { return sigmoid(x); }},
    {"Tanh", 0, 0, 0, [](const Tensor& x, double, double) { return tanh(x); }},
    {"Relu", 0, 0, 0, [](const Tensor& x, double, double) { return relu(x); }},
    {"Softplus", 0, 0, 0, [](const Tensor& x, double, double) { return softplus(x); }},
    {"Softsign", 0, 0, 0, [](const Tensor& x, double, double) { return x / (abs(x) + 1); }},
    {"LeakyRelu", 1, 0.01, 0, [](const Tensor& x, double a, double) { return leaky_relu(x, a); }},
    {"ThresholdedRelu", 1, 1, 0, [](const Tensor& x, double a, double) { return where(x > a, x, 0); }},
    {"Elu", 1, 1, 0, [](const Tensor& x, double a, double) { return where(x > 0, x, a * elu(x)); }},
    {"HardSigmoid", 2, 0.2, 0.5, [](const Tensor& x, double a, double b) { return clip(a * x + b, 0, 1); }},
    {"Affine", 2, 1, 0, [](const Tensor& x, double a, double b) { return a * x + b; }},
    {"ScaledTanh", 2, 1, 1, [](const Tensor& x, double a, double b) { return a * tanh(b * x); }},
});

class Recurrent {
 public:
  Recurrent(const Node& n, Cell cell)
      : cell_(cell),
        backward_(
            n.choice<Integers>("direction", {{"forward", {0}}, {"reverse", {1}}, {"bidirectional", {0, 1}}})),
        batch_first_(n.flag("layout")),
        clip_(n.real("clip", 0)),
        resets_product_(cell == Cell::gru && n.flag("linear_before_reset")),
        couples_(cell == Cell::lstm && n.flag("input_forget")) {
    n.ignore({"hidden_size", "output_sequence"});  // The weights and the outputs tell.
    read_gates(n);
  }

  Values operator()(Call& c) const {
    const auto time_first = [&](const Tensor& x) { return batch_first_ ? swapaxes(x, 0, 1) : x; };
    const Tensor x = time_first(ensure_shape(c[0], {-1, -1, -1}));
    const std::int64_t units = c[2].shape(-1);
    const std::int64_t directions = std::ssize(backward_);
    const std::int64_t rows = units * (cell_ == Cell::lstm ? 4 : cell_ == Cell::gru ? 3 : 1);
    const auto given = [&](std::size_t i, const Shape& shape) {
      return unstack(
          c.has(i) ? ensure_shape(i == 5 || i == 6 ? time_first(c[i]) : c[i], Dims(directions).concat(shape))
                   : zeros(Dims(directions).concat(shape), {x.dtype()}));
    };
    const std::vector<Tensor> input_weights = given(1, {rows, x.shape(2)});
    const std::vector<Tensor> weights = given(2, {rows, units});
    const std::vector<Tensor> biases = given(3, {2 * rows});
    std::vector<Tensor> h = given(5, {x.shape(1), units});
    std::vector<Tensor> memory = given(6, {x.shape(1), units});
    Tensor lengths;
    if (c.has(4) && any(c[4] < x.shape(0)).item<bool>()) lengths = expand_dims(c[4], 1).to(x.device());
    std::vector<Tensor> y;
    for (std::size_t d = 0; d < backward_.size(); ++d) {
      const std::vector<Tensor> bias = split(biases[d], 2);
      const Sweep sweep{d,
                        matmul(x, input_weights[d], {.transpose_b = true, .bias = bias[0]}),
                        weights[d],
                        bias[1],
                        c.has(7) ? given(7, {3 * units})[d] : Tensor(),
                        lengths};
      const bool fused = usual_ && !sweep.peepholes.defined() && !lengths.defined() && x.shape(0) > 0;
      y.push_back(fused ? run_fused(sweep, h[d], memory[d]) : run_steps(sweep, h[d], memory[d]));
    }
    return {batch_first_ ? moveaxis(stack(y, 1), 2, 0) : stack(y, 1), time_first(stack(h)),
            time_first(stack(memory))};
  }

 private:
  /// One direction.
  struct Sweep {
    std::size_t direction;
    /// What the input gives to the gates: `[time, batch, gates * units]`.
    Tensor from_input;
    Tensor weights;
    Tensor bias;
    Tensor peepholes;
    /// `[batch, 1]`, if some sequence is shorter than the input.
    Tensor lengths;
  };

  void read_gates(const Node& n) {
    std::vector<std::string_view> usual;
    for (std::size_t d = 0; d < backward_.size(); ++d) {
      if (cell_ != Cell::rnn) usual.emplace_back("Sigmoid");
      usual.insert(usual.end(), cell_ == Cell::lstm ? 2 : 1, "Tanh");
    }
    std::vector<std::string_view> names = n.has("activations") ? n.texts("activations") : usual;
    if (names.size() < usual.size()) reject("it has ", names.size(), " activations; expected ", usual.size());
    names.resize(usual.size());
    usual_ = names == usual && clip_ == 0 && !couples_ && (cell_ == Cell::lstm || resets_product_);
    const std::vector<float> alphas = n.reals("activation_alpha");
    const std::vector<float> betas = n.reals("activation_beta");
    auto alpha = alphas.begin();
    auto beta = betas.begin();
    for (const std::string_view name : names) {
      const auto* found = std::ranges::find(gate_functions, name, &Gate::name);
      if (found == gate_functions.end()) n.unsupported(detail::join({"the activation ", name}));
      Gate& gate = gates_.emplace_back(*found);
      if (gate.numbers > 0 && alpha != alphas.end()) gate.alpha = *alpha++;
      if (gate.numbers > 1 && beta != betas.end()) gate.beta = *beta++;
    }
  }

  Tensor run_fused(const Sweep& sweep, Tensor& h, Tensor& memory) const {
    const bool lstm = cell_ == Cell::lstm;
    // The kernel has PyTorch's order of gates, where ONNX has i, o, f, c, and z, r, h.
    const auto reordered = [&](const Tensor& x, int axis) {
      const std::vector<Tensor> g = split(x, lstm ? 4 : 3, axis);
      return lstm ? concat({g[0], g[2], g[3], g[1]}, axis) : concat({g[1], g[0], g[2]}, axis);
    };
    using Fused = kernels::Recurrence::Cell;
    Tensor y;
    std::tie(y, h, memory) = std::tuple_cat(detail::recur(
        {lstm ? Fused::lstm : Fused::gru, backward_[sweep.direction] != 0}, reordered(sweep.from_input, 2),
        reordered(sweep.weights, 0), reordered(sweep.bias, 0), h, lstm ? memory : h));
    return y;
  }

  Tensor run_steps(const Sweep& sweep, Tensor& h, Tensor& memory) const {
    std::vector<Tensor> steps = unstack(sweep.from_input);
    if (steps.empty()) return zeros(Dims(0).concat(h.shape()), {h.dtype()});
    for (std::size_t turn = 0; turn < steps.size(); ++turn) {
      const std::size_t t = backward_[sweep.direction] != 0 ? steps.size() - 1 - turn : turn;
      const auto [next_h, next_memory] = step(sweep, steps[t], h, memory);
      const auto unless_ended = [&](const Tensor& next, Operand otherwise) {
        return sweep.lengths.defined() ? where(sweep.lengths > t, next, std::move(otherwise)) : next;
      };
      steps[t] = unless_ended(next_h, 0);
      h = unless_ended(next_h, h);
      memory = unless_ended(next_memory, memory);
    }
    return stack(steps);
  }

  LstmCellState step(const Sweep& sweep, const Tensor& x, const Tensor& h, const Tensor& memory) const {
    const auto gate = [&](std::size_t i, const Tensor& sum) {
      const Gate& g = gates_[sweep.direction * gates_.size() / backward_.size() + i];
      return g.apply(clip_ > 0 && i < 2 ? clip(sum, -clip_, clip_) : sum, g.alpha, g.beta);
    };
    const Tensor from_h = matmul(h, sweep.weights, {.transpose_b = true, .bias = sweep.bias});
    if (cell_ == Cell::rnn) return {gate(0, x + from_h), memory};
    if (cell_ == Cell::gru) {
      const std::vector<Tensor> a = split(x, 3, 1);
      const std::vector<Tensor> b = split(from_h, 3, 1);
      const Tensor update = gate(0, a[0] + b[0]);
      const Tensor reset = gate(0, a[1] + b[1]);
      const Tensor recalled = resets_product_
                                  ? reset * b[2]
                                  : matmul(reset * h, split(sweep.weights, 3)[2],
                                           {.transpose_b = true, .bias = split(sweep.bias, 3)[2]});
      return {(1 - update) * gate(1, a[2] + recalled) + update * h, memory};
    }
    const std::vector<Tensor> sums = split(x + from_h, 4, 1);
    const auto peeping = [&](std::size_t i, const Tensor& seen) {
      return gate(0, sweep.peepholes.defined() ? sums[i] + split(sweep.peepholes, 3)[i] * seen : sums[i]);
    };
    const Tensor input = peeping(0, memory);
    const Tensor next = (couples_ ? 1 - input : peeping(2, memory)) * memory + input * gate(1, sums[3]);
    return {peeping(1, next) * gate(2, next), next};
  }

  Cell cell_;
  /// For each direction.
  Integers backward_;
  bool batch_first_;
  double clip_;
  bool resets_product_;
  bool couples_;
  bool usual_ = false;
  std::vector<Gate> gates_;
};

constexpr auto recurrent_table = std::to_array<Op>({
    {"GRU", "xww?whx", plain, [](const Node& n) -> Function { return Recurrent(n, Cell::gru); }},
    {"LSTM", "xww?whxxw", plain, [](const Node& n) -> Function { return Recurrent(n, Cell::lstm); }},
    {"RNN", "xww?whx", plain, [](const Node& n) -> Function { return Recurrent(n, Cell::rnn); }},
});

}  // namespace

std::span<const Op> recurrent_ops() { return recurrent_table; }

}  // namespace reel::io::onnx
