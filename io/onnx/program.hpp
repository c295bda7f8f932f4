#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <reel/nn/module.hpp>

#include "../model/schedule.hpp"
#include "document.hpp"

// A graph as a list of steps. Before each, its inputs are brought to one device and into the layout that it
// wants.
namespace reel::io::onnx {

/// A tensor, a sequence, or neither: an absent input or an empty optional.
struct Value {
  Value() = default;
  /// A result without a type gets that of its node's input, unless it is of bools.
  Value(Tensor x, Type its_type = Type::undefined) : tensor(std::move(x)), type(its_type) {}
  explicit Value(std::vector<Value> items)
      : sequence(std::make_shared<const std::vector<Value>>(std::move(items))) {}

  /// As the graph has it.
  Shape shape() const;
  void make_channels_first();

  Tensor tensor;
  Type type = Type::undefined;
  /// Whether axis 1 of the value is the last of `tensor`, as convolutions take and give it.
  bool channels_last = false;
  /// If not 0, the value is `[batch, groups, rest]`, and `tensor` is still the image that was reshaped to
  /// that. PyTorch writes a group norm as an instance norm between two such reshapes, which would each
  /// transpose.
  std::int64_t groups = 0;
  std::shared_ptr<const std::vector<Value>> sequence;
  /// What it was read from, if anything.
  const Variable* variable = nullptr;
};

using Values = std::vector<Value>;

/// One call of a model.
struct Run {
  nn::Mode mode;
  Device device;
  std::span<const Constant> constants;
  std::span<const Variable> variables;
  std::int64_t max_loop_turns;
  std::int64_t loop_turns = 0;
};

/// What a step is given. The default device is where it runs.
struct Call {
  bool has(std::size_t i) const { return i < inputs.size() && inputs[i].tensor.defined(); }
  /// An input; undefined if it is absent.
  const Tensor& operator[](std::size_t i) const;
  /// An input, moved out: at its last use, an op can then overwrite it.
  Tensor take(std::size_t i) { return std::move(inputs.at(i).tensor); }
  Type type(std::size_t i) const { return inputs.at(i).type; }
  bool training() const { return run.mode == nn::training; }

  /// The values of inputs that are read on the host.
  std::int64_t integer(std::size_t i) const { return (*this)[i].item<std::int64_t>(); }
  double number(std::size_t i) const { return (*this)[i].item<double>(); }
  Integers integers(std::size_t i) const { return (*this)[i].to_vector<std::int64_t>(); }
  /// An input of indices into axes of `sizes`, one for all or one for each along its last axis, with the
  /// negative ones counted from the end. They are int32 on the step's device, and out of range if they were.
  Tensor indices(std::size_t i, const Dims& sizes) const;

  /// Where the tensor of input 0 has an axis of its value.
  int axis(std::int64_t of_value) const;
  /// Takes a result out of the inputs' layout.
  Tensor channels_first(const Tensor& y);

  Run& run;
  Values inputs{};
  /// What the node's subgraphs read of the graphs around them.
  Values captured{};
  /// Whether the inputs, and so the results, have their channels last.
  bool channels_last = false;
};

using Function = std::function<Values(Call&)>;

/// What an op is like, besides its inputs. They combine with `|`.
enum Traits : std::uint8_t {
  plain = 0,
  /// It works in either layout: element by element, or through `Call::axis`.
  any_layout = 1,
  /// Input 0 and the results have their channels last.
  image = 2,
  /// It only moves or converts elements, which any device can do to int64.
  moves = 4,
  /// Its results do not follow from its inputs alone.
  random = 8,
  /// It takes input 0 as it is, in either layout and with any `Value::groups`.
  as_it_is = 16,
  /// Its first two inputs may be 16-bit floats, as matrices of weights are held.
  reads_halves = 32,
};

constexpr Traits operator|(Traits a, Traits b) { return static_cast<Traits>(+a | +b); }

struct Step {
  /// Its errors begin with this.
  std::string label;
  Function function;
  /// A letter of `Op::inputs` for each input. What is read beyond those is captured.
  std::string letters{};
  Traits traits = plain;
};

/// Steps that run in order. Each value is dropped at its last use.
struct Program {
  /// Argument 0 is always absent, and is not passed.
  static constexpr Port absent{Port::arguments, 0};

  Values operator()(Run& run, Values arguments) const;

  std::vector<Step> steps;
  Schedule schedule;
};

}  // namespace reel::io::onnx
