// Layers that run over time: the recurrent ones, and the two wrappers.

#include <algorithm>
#include <array>

#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "cell.hpp"
#include "keras3.hpp"

namespace reel::io::tfjs {
namespace {

/// The layer's scope with each of `parts` after it.
std::vector<std::string> below(const Layer& l, const std::vector<std::string>& parts) {
  std::vector<std::string> scopes;
  scopes.reserve(parts.size());
  for (const std::string& part : parts) scopes.push_back(l.scopes().front() + part);
  return scopes;
}

/// The cells of a layer, from the one that takes its input.
std::vector<Cell> cells_of(const Layer& l) {
  if (l.type() != "RNN") return {Cell(l.at("cell"))};
  const Field cell = l["cell"];
  const bool stacked = cell["class_name"].text() == "StackedRNNCells";
  std::vector<Cell> cells;
  std::map<std::string, int> of_class;
  for (const Field& description : stacked ? cell["config"]["cells"].items() : std::vector{cell}) {
    const std::string& type = description["class_name"].text();
    if (type != "SimpleRNNCell" && type != "GRUCell" && type != "LSTMCell") throw Unsupported{type};
    const std::vector<std::string> in_stack =
        below(l, {"/RNNCell_" + std::to_string(cells.size()),
                  "/" + cell["config"]["name"].text("") + "/" + description["config"]["name"].text("")});
    const Layer inner = stacked ? l.inner(description, in_stack).at("cell/cells/" + place_of(type, of_class))
                                : l.inner(description, l.scopes()).at("cell");
    cells.emplace_back(inner);
    inner.refuse_unread();
  }
  if (cells.empty()) reject("it has no cells");
  return cells;
}

void move_channels(Tensors& images, int from, int to) {
  for (Tensor& x : images) x = moveaxis(x, from, to);
}

/// A recurrent layer. Its inputs are the sequence and perhaps the first states; its results are the output
/// and perhaps the last states.
class Recurrent {
 public:
  Recurrent(const Layer& l, bool turned)
      : cells_(cells_of(l)),
        backwards_(l["go_backwards"].flag() != turned),
        sequences_(l["return_sequences"].flag()),
        returns_state_(l["return_state"].flag()),
        zeroes_masked_(l.from_keras3() && l["zero_output_for_mask"].flag()),
        channels_first_(l.channels_first()),
        last_cell_first_(l.importer().author == Importer::Author::tfjs) {
    l.refuse_flag("time_major");
    for (const Cell& cell : cells_) states_ += cell.states();
    if (!l["stateful"].flag()) return;
    memory_ = l.importer().model.states;
    l.importer().model.states += states_;
  }

  bool returns_sequences() const { return sequences_; }

  Tensors operator()(Call& c) const {
    if (channels_first_) move_channels(c.inputs, -3, -1);
    Tensors state = c.rest(1);
    if (!state.empty() && state.size() != states_)
      reject("it is given ", state.size(), " states; expected ", states_);
    for (std::size_t i = state.size(); i < states_; ++i) {
      const Tensor carried = memory_ ? c.states[*memory_ + i] : Tensor();
      state.push_back(carried.defined() ? carried.to(c[0].device()) : carried);
    }
    Tensor x = backwards_ ? flip(c[0], 1) : c[0];
    const Tensor mask = backwards_ && c.mask(0).defined() ? flip(c.mask(0), 1) : c.mask(0);
    std::size_t done = 0;
    for (const Cell& cell : cells_) {
      const std::size_t first = last_cell_first_ ? states_ - done - cell.states() : done;
      const Tensors steps = cell.run(c, x, mask, std::span(state).subspan(first, cell.states()));
      done += cell.states();
      x = sequences_ || done < states_ ? stack(steps, 1) : steps.back();
    }
    if (zeroes_masked_ && mask.defined()) {
      const Tensor counted = sequences_ ? mask : unstack(mask, 1).back();
      x = where(reshape(counted, counted.shape().concat(Dims::filled(x.rank() - counted.rank(), 1))), x, 0);
    }
    if (memory_) {
      for (std::size_t i = 0; i < states_; ++i) c.states[*memory_ + i] = stop_gradient(state[i]);
    }
    c.masks.resize(sequences_ ? 1 : 0);
    if (!returns_state_) state.clear();
    state.insert(state.begin(), x);
    if (channels_first_) move_channels(state, -1, -3);
    return state;
  }

 private:
  std::vector<Cell> cells_;
  bool backwards_;
  bool sequences_;
  bool returns_state_;
  /// Whether a masked step gives zeros, and not the previous output.
  bool zeroes_masked_;
  /// For the images of a ConvLSTM2D. Cells have the channels last.
  bool channels_first_;
  bool last_cell_first_;
  std::size_t states_ = 0;
  /// Where a stateful layer's part of `Call::states` begins.
  std::optional<std::size_t> memory_;
};

Function recurrent(const Layer& l) { return Recurrent(l, false); }

/// One half of a Bidirectional. Keras 3 has the prefix in the layer's name already.
Recurrent half(const Layer& l, const Field& description, const std::string& prefix, bool turned) {
  const std::string name = description["config"]["name"].text("");
  const Layer inner = l.inner(description, below(l, {"/" + prefix + name, "/" + name})).at(prefix + "layer");
  const auto is_it = [&](const LayerClass& row) { return row.name == inner.type() && row.make == recurrent; };
  if (std::ranges::none_of(recurrent_layers(), is_it)) throw Unsupported{"Bidirectional " + inner.type()};
  Recurrent result(inner, turned);
  inner.refuse_unread();
  return result;
}

using Merge = Tensor (*)(const Tensor&, const Tensor&);

/// Null for both results, unmerged.
Merge merge_of(const Field& mode) {
  if (mode.is_null()) return nullptr;
  return choose<Merge>("merge_mode", mode.text("concat"),
                       {{"concat", [](const Tensor& a, const Tensor& b) { return concat({a, b}, -1); }},
                        {"sum", [](const Tensor& a, const Tensor& b) { return a + b; }},
                        {"mul", [](const Tensor& a, const Tensor& b) { return a * b; }},
                        {"ave", [](const Tensor& a, const Tensor& b) { return (a + b) / 2; }}});
}

Function bidirectional(const Layer& l) {
  const Field own = l["backward_layer"];
  return [merge = merge_of(l["merge_mode"]), forward = half(l, l["layer"], "forward_", false),
          backward = half(l, own.otherwise(l["layer"]), "backward_", !own.present())](Call& c) {
    // The first half of the states is the forward layer's.
    const std::size_t each = c.inputs.size() / 2;
    Call ahead = c.with(c.rest(0, each), {c.mask(0)});
    Call behind = c.with(c.rest(c.inputs.size() - each), {c.mask(0)});
    behind.inputs.insert(behind.inputs.begin(), c[0]);
    const Tensors a = forward(ahead);
    const Tensors b = backward(behind);
    const Tensor aligned = backward.returns_sequences() ? flip(b[0], 1) : b[0];
    Tensors results = merge != nullptr ? Tensors{merge(a[0], aligned)} : Tensors{a[0], aligned};
    c.masks.assign(results.size(), ahead.mask(0));
    results.insert(results.end(), a.begin() + 1, a.end());
    results.insert(results.end(), b.begin() + 1, b.end());
    return results;
  };
}

/// The steps become part of the batch.
Function time_distributed(const Layer& l) {
  std::vector<std::string> scopes = l.scopes();
  scopes.push_back(l["layer"]["config"]["name"].text(""));
  return [inner = l.inner(l["layer"], scopes).at("layer").build(), drops_mask = l.since_keras3(16)](Call& c) {
    const Shape leading(c[0].shape(0), c[0].shape(1));
    const bool nested_mask = c.mask(0).defined() && c.mask(0).rank() > 2;
    Call step = c.with({flatten(c[0], 0, 1)}, {nested_mask ? flatten(c.mask(0), 0, 1) : Tensor()});
    Tensors results = inner(step);
    for (Tensor& y : results)
      y = reshape(y, leading.concat(y.shape().slice(std::min(1, y.rank()), y.rank())));
    if (drops_mask) c.masks.clear();
    return results;
  };
}

constexpr auto recurrent_layer_table = std::to_array<LayerClass>({
    {"Bidirectional", bidirectional},
    {"ConvLSTM2D", recurrent},
    {"GRU", recurrent},
    {"LSTM", recurrent},
    {"RNN", recurrent},
    {"SimpleRNN", recurrent},
    {"TimeDistributed", time_distributed},
});

}  // namespace

std::span<const LayerClass> recurrent_layers() { return recurrent_layer_table; }

}  // namespace reel::io::tfjs
