#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <reel/nn/module.hpp>

#include "../model/schedule.hpp"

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

/// Steps that run in order. Each value is dropped at its last use.
class Program {
 public:
  /// Appends a step, and gives its number. Its errors begin with `label`.
  std::size_t add(std::string label, Function function, const std::vector<Port>& inputs);
  /// Names the results, after the last step.
  void finish(const std::vector<Port>& outputs) { schedule_.finish(outputs); }

  /// A program is a `Function` too.
  Tensors operator()(Call& call) const;

 private:
  struct Step {
    std::string label;
    Function function;
  };
  class Slots;

  std::vector<Step> steps_;
  Schedule schedule_;
};

}  // namespace reel::io::tfjs
