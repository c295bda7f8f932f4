#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <reel/nn/module.hpp>

// Both kinds of model become a list of steps, whose options were read once, at load.
namespace reel::io::tfjs {

using Tensors = std::vector<Tensor>;

/// A position in the file's list of weights.
enum class WeightId : std::int32_t { none = -1 };  // NOLINT(performance-enum-size): it takes any index.

/// What a step is given.
struct Call {
  /// An input.
  const Tensor& operator[](std::size_t i) const;
  /// An input, moved out: at its last use, an op can then overwrite it.
  Tensor take(std::size_t i);
  /// The inputs from `first` on, without the last `but`.
  Tensors rest(std::size_t first, std::size_t but = 0) const;
  /// The mask of an input; undefined if it has none.
  Tensor mask(std::size_t i) const { return i < masks.size() ? masks[i] : Tensor(); }
  /// The value of a weight; undefined for `none`.
  Tensor weight(WeightId id) const { return id == WeightId::none ? Tensor() : variable(id).value(); }
  const Variable& variable(WeightId id) const { return variables[static_cast<std::size_t>(id)]; }
  /// A call with other inputs, for a layer within a layer.
  Call with(Tensors tensors, Tensors their_masks = {}) const {
    return {std::move(tensors), std::move(their_masks), mode, variables, states};
  }

  Tensors inputs;
  /// For each input or fewer, which of its time steps count. On return they are the masks of the results,
  /// and each is kept if its result still has those leading axes.
  Tensors masks;
  nn::Mode mode;
  std::span<const Variable> variables;
  /// What stateful layers carry from one run to the next.
  std::span<Tensor> states;
};

using Function = std::function<Tensors(Call&)>;

/// Result `index` of a step, or of the program's own inputs.
struct Port {
  static constexpr std::size_t arguments = SIZE_MAX;
  std::size_t step = 0;
  std::size_t index = 0;

  bool operator==(const Port&) const = default;
};

/// Steps that run in order. Each value is dropped at its last use.
class Program {
 public:
  /// Appends a step, and gives its number. Its errors begin with `label`.
  std::size_t add(std::string label, Function function, const std::vector<Port>& inputs);
  /// Names the results, after the last step.
  void finish(const std::vector<Port>& outputs);

  /// A program is a `Function` too.
  Tensors operator()(Call& call) const;

 private:
  struct Read {
    std::size_t slot;
    bool last;
  };
  struct Write {
    std::size_t index;
    std::size_t slot;
  };
  struct Step {
    std::string label;
    Function function;
    std::vector<Port> sources;
    std::vector<Read> reads;
    std::vector<Write> writes;
  };
  class Slots;

  std::vector<Step> steps_;
  std::vector<Write> arguments_;
  std::vector<Read> results_;
  std::size_t slots_ = 0;
};

/// What `sort_nodes` finds.
struct Order {
  /// Each after its inputs, if there is no cycle.
  std::vector<std::size_t> nodes;
  /// A node that depends on itself.
  std::optional<std::size_t> cycle;
};

/// The nodes that `roots` depend on, given the inputs of every node.
Order sort_nodes(const std::vector<std::vector<Port>>& inputs, const std::vector<Port>& roots);

}  // namespace reel::io::tfjs
