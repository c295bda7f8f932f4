// Control flow, and the values that are not tensors: sequences and optionals.

#include <algorithm>
#include <array>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

/// The tensors of `items`, in the graph's layout and on one device.
std::vector<Tensor> tensors_of(const Call& c, Values items) {
  const bool on_host =
      std::ranges::all_of(items, [](const Value& item) { return item.tensor.device() == cpu(); });
  std::vector<Tensor> tensors;
  for (Value& item : items) {
    item.make_channels_first();
    tensors.push_back(on_host ? item.tensor : item.tensor.to(c.run.device));
  }
  return tensors;
}

/// What the turns of a loop gave. Without any, not even the shape of one is known.
Value stacked(const Call& c, const Values& turns, int axis = 0) {
  if (turns.empty()) return zeros({0});
  return {stack(tensors_of(c, turns), axis), turns[0].type};
}

/// Leaves `carried` of a body's `results`, and appends each of the others to its list in `scanned`.
void collect(Values& results, std::size_t carried, std::vector<Values>& scanned) {
  for (std::size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(std::move(results[carried + i]));
  results.resize(carried);
}

Function if_function(const Node& n) {
  const Subgraph yes = n.graph("then_branch");
  return [yes, no = n.graph("else_branch")](Call& c) { return (c.integer(0) != 0 ? yes : no)(c, {}); };
}

Function loop(const Node& n) {
  const Subgraph body = n.graph("body");
  // The condition is carried too.
  const std::size_t carried = std::max<std::size_t>(n.inputs, 2) - 1;
  if (body.inputs != carried + 1 || body.outputs < carried)
    reject("its body's inputs or outputs do not match its own");
  return [body, carried](Call& c) {
    const std::int64_t turns = c.has(0) ? c.integer(0) : INT64_MAX;
    const bool conditional = c.has(1);
    Values state{{conditional ? c[1] : tensor(true), Type::boolean}};
    for (std::size_t i = 2; i < c.inputs.size(); ++i) state.push_back(std::move(c.inputs[i]));
    std::vector<Values> scanned(body.outputs - carried);
    for (std::int64_t turn = 0; turn < turns && (!conditional || state[0].tensor.item<bool>()); ++turn) {
      if (++c.run.loop_turns > c.run.max_loop_turns)
        reject("the model's loops take more turns than max_loop_turns, which is ", c.run.max_loop_turns);
      state.emplace(state.begin(), tensor(turn, {.device = cpu()}), Type::int64);
      state = body(c, std::move(state));
      collect(state, carried, scanned);
    }
    state.erase(state.begin());
    for (const Values& values : scanned) state.push_back(stacked(c, values));
    return state;
  };
}

class Scanner {
 public:
  Scanner(const Node& n, std::string_view input_directions)
      : body_(n.graph("body")), sequences_(static_cast<std::size_t>(n.small("num_scan_inputs"))) {
    if (sequences_ < 1 || sequences_ > body_.inputs || body_.outputs + sequences_ < body_.inputs)
      reject("num_scan_inputs does not match its body");
    const auto each = [&](std::string_view name, std::size_t count) {
      const Integers values = n.has(name) ? n.integers(name) : Integers(count);
      if (values.size() != count)
        reject("its attribute ", name, " has ", values.size(), " entries; expected ", count);
      return values;
    };
    input_axes_ = each("scan_input_axes", sequences_);
    reads_backward_ = each(input_directions, sequences_);
    output_axes_ = each("scan_output_axes", body_.outputs - carried());
    writes_backward_ = each("scan_output_directions", body_.outputs - carried());
  }

  Values operator()(const Call& c, Values state) const {
    if (state.size() != body_.inputs) reject("its body's inputs do not match its own");
    std::vector<Values> read(sequences_);
    for (std::size_t i = 0; i < sequences_; ++i) {
      Value& sequence = state[carried() + i];
      sequence.make_channels_first();
      for (const Tensor& step :
           unstack(sequence.tensor, resolve_axis(input_axes_[i], sequence.shape(), "scan_input_axes")))
        read[i].emplace_back(step, sequence.type);
      if (reads_backward_[i] != 0) std::ranges::reverse(read[i]);
      if (read[i].size() != read[0].size())
        reject("its sequences have the lengths ", read[0].size(), " and ", read[i].size());
    }
    state.resize(carried());
    std::vector<Values> written(output_axes_.size());
    for (std::size_t turn = 0; turn < read[0].size(); ++turn) {
      for (Values& steps : read) state.push_back(std::move(steps[turn]));
      state = body_(c, std::move(state));
      collect(state, carried(), written);
    }
    for (std::size_t i = 0; i < written.size(); ++i) {
      if (writes_backward_[i] != 0) std::ranges::reverse(written[i]);
      state.push_back(
          stacked(c, written[i], static_cast<int>(std::clamp<std::int64_t>(output_axes_[i], -99, 99))));
    }
    return state;
  }

 private:
  std::size_t carried() const { return body_.inputs - sequences_; }

  Subgraph body_;
  std::size_t sequences_;
  Integers input_axes_;
  Integers reads_backward_;
  Integers output_axes_;
  Integers writes_backward_;
};

/// In opset 8 every tensor has a batch axis in front, and the first input may give each sequence its own
/// length.
Function scan(const Node& n) {
  if (n.opset >= 9)
    return [scanner = Scanner(n, "scan_input_directions")](Call& c) { return scanner(c, c.inputs); };
  return [scanner = Scanner(n, "directions"), count = n.outputs.size()](Call& c) {
    if (c.has(0)) reject("sequence_lens is not supported");
    std::vector<Values> results(count);
    for (std::int64_t sample = 0; sample < c[1].shape(0); ++sample) {
      Values own(c.inputs.begin() + 1, c.inputs.end());
      for (Value& value : own) {
        value.make_channels_first();
        value.tensor = index(value.tensor, {sample});
      }
      own = scanner(c, std::move(own));
      if (own.size() < count) reject("its body has too few outputs");
      collect(own, 0, results);
    }
    Values all;
    for (const Values& samples : results) all.push_back(stacked(c, samples));
    return all;
  };
}

const Values& items_of(const Call& c, std::size_t i = 0) {
  if (!c.inputs[i].sequence) reject("input ", i, " is not a sequence");
  return *c.inputs[i].sequence;
}

/// The position that input `i` gives in the sequence: by default the last, or with `inserts` the one after
/// it.
std::ptrdiff_t position_in_sequence(const Call& c, std::size_t i, bool inserts = false) {
  const std::int64_t count = std::ssize(items_of(c));
  const std::int64_t last = inserts ? count : count - 1;
  const std::int64_t given = c.has(i) ? c.integer(i) : last;
  if (given < -count || given > last)
    reject("position ", given, " is out of range for a sequence of ", count);
  return given < 0 ? given + count : given;
}

/// Sequences hold only tensors, so that nothing is nested.
Value as_item(Value value) {
  if (!value.tensor.defined()) reject("a sequence can hold only tensors");
  return value;
}

Values construct_sequence(Call& c) {
  std::ranges::for_each(c.inputs, as_item);
  return {Value(c.inputs)};
}

Values insert_item(Call& c) {
  Values items = items_of(c);
  items.insert(items.begin() + position_in_sequence(c, 2, true), as_item(c.inputs[1]));
  return {Value(std::move(items))};
}

Values erase_item(Call& c) {
  Values items = items_of(c);
  items.erase(items.begin() + position_in_sequence(c, 1));
  return {Value(std::move(items))};
}

Function concat_sequence(const Node& n) {
  return [axis = n.small("axis"), stacks = n.flag("new_axis")](Call& c) {
    const std::vector<Tensor> parts = tensors_of(c, items_of(c));
    const Tensor whole = stacks ? stack(parts, axis) : concat(parts, axis);
    return Values{{whole, items_of(c)[0].type}};
  };
}

Function split_to_sequence(const Node& n) {
  return [axis = n.small("axis", 0), keep = n.flag("keepdims", true)](Call& c) {
    Integers sizes;
    if (c.has(1) && c[1].rank() > 0) {
      sizes = c.integers(1);
    } else {
      const std::int64_t each = c.has(1) ? c.integer(1) : 1;
      if (each < 1) reject("it cannot split into parts of size ", each);
      for (std::int64_t left = c[0].shape(axis); left > 0; left -= each)
        sizes.push_back(std::min(each, left));
    }
    Values items;
    for (const Tensor& part : keep || c.has(1) ? split(c[0], sizes, axis) : unstack(c[0], axis))
      items.emplace_back(part, c.type(0));
    return Values{Value(std::move(items))};
  };
}

Function map_sequence(const Node& n) {
  return [body = n.graph("body")](Call& c) {
    std::vector<Values> results(body.outputs);
    for (std::size_t i = 0; i < items_of(c).size(); ++i) {
      Values own = c.inputs;
      for (Value& value : own) {
        if (value.sequence && value.sequence->size() != items_of(c).size())
          reject("its sequences differ in length");
        if (value.sequence) value = Value((*value.sequence)[i]);
      }
      own = body(c, std::move(own));
      std::ranges::for_each(own, as_item);
      collect(own, 0, results);
    }
    return Values(results.begin(), results.end());
  };
}

bool is_present(const Call& c) { return c.has(0) || (!c.inputs.empty() && c.inputs[0].sequence); }

/// An op whose attributes only tell the type of a value that is empty.
template <Values (*function)(Call&)>
Function untyped(const Node& n) {
  n.ignore({"type", "dtype"});
  return function;
}

Values make_optional(Call& c) { return {is_present(c) ? c.inputs[0] : Value()}; }

Values optional_element(Call& c) {
  if (!is_present(c)) reject("the optional is empty");
  return c.inputs;
}

constexpr auto control_table = std::to_array<Op>({
    {"If", "h", moves, if_function},
    {"Loop", "?hhq*", moves, loop},
    {"Scan", "?q*", moves, scan},

    {"ConcatFromSequence", "q", moves, concat_sequence},
    {"SequenceAt", "qh", moves, REEL_ONNX(items_of(c)[position_in_sequence(c, 1)])},
    {"SequenceConstruct", "q*", moves, untyped<construct_sequence>},
    {"SequenceEmpty", "", moves, untyped<construct_sequence>},
    {"SequenceErase", "q?h", moves, untyped<erase_item>},
    {"SequenceInsert", "qq?h", moves, untyped<insert_item>},
    {"SequenceLength", "q", moves, REEL_ONNX(tensor(std::int64_t{std::ssize(items_of(c))}))},
    {"SequenceMap", "q*", moves, map_sequence},
    {"SplitToSequence", "x?h", moves, split_to_sequence},

    {"Optional", "?q", moves, untyped<make_optional>},
    {"OptionalGetElement", "q", moves, untyped<optional_element>},
    {"OptionalHasElement", "?q", moves, REEL_ONNX(tensor(is_present(c)))},
});

}  // namespace

std::span<const Op> control_ops() { return control_table; }

}  // namespace reel::io::onnx
