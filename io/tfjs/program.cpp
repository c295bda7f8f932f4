#include "program.hpp"

#include <map>
#include <utility>

#include "json.hpp"

namespace reel::io::tfjs {

const Tensor& Call::operator[](std::size_t i) const {
  if (i >= inputs.size()) reject("it has ", inputs.size(), " inputs, and needs at least ", i + 1);
  return inputs[i];
}

Tensor Call::take(std::size_t i) {
  (*this)[i];
  return std::move(inputs[i]);
}

Tensors Call::rest(std::size_t first, std::size_t but) const {
  Tensors tensors;
  for (std::size_t i = first; i + but < inputs.size(); ++i) tensors.push_back(inputs[i]);
  return tensors;
}

/// The live values of one run, and their masks.
class Program::Slots {
 public:
  explicit Slots(std::size_t count) : values_(count), masks_(count) {}

  void read(const std::vector<Read>& reads, Tensors& values, Tensors& masks) {
    values.clear();
    masks.clear();
    for (const auto [slot, last] : reads) {
      values.push_back(last ? std::move(values_[slot]) : values_[slot]);
      masks.push_back(last ? std::move(masks_[slot]) : masks_[slot]);
    }
  }

  void write(const std::vector<Write>& writes, Tensors values, const Call& call) {
    for (const auto [index, slot] : writes) {
      if (index >= values.size()) reject("it has no result ", index);
      values_[slot] = std::move(values[index]);
      const Tensor mask = call.mask(index);
      const Shape& shape = values_[slot].shape();
      if (mask.defined() && mask.rank() < shape.size() && mask.shape() == shape.slice(0, mask.rank()))
        masks_[slot] = mask;
    }
  }

 private:
  Tensors values_;
  Tensors masks_;
};

std::size_t Program::add(std::string label, Function function, const std::vector<Port>& inputs) {
  steps_.push_back({std::move(label), std::move(function), inputs, {}, {}});
  return steps_.size() - 1;
}

void Program::finish(const std::vector<Port>& outputs) {
  // From the end, where the first read that is met is the last that happens.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> slots;
  const auto plan = [&](const std::vector<Port>& sources) {
    std::vector<Read> reads(sources.size());
    for (std::size_t i = sources.size(); i-- > 0;) {
      const auto [step, index] = sources[i];
      const auto [slot, is_new] = slots.try_emplace({step, index}, slots.size());
      if (is_new)
        (step == Port::arguments ? arguments_ : steps_[step].writes).push_back({index, slot->second});
      reads[i] = {slot->second, is_new};
    }
    return reads;
  };
  results_ = plan(outputs);
  for (std::size_t i = steps_.size(); i-- > 0;) steps_[i].reads = plan(std::exchange(steps_[i].sources, {}));
  slots_ = slots.size();
}

Tensors Program::operator()(Call& call) const {
  Slots slots(slots_);
  slots.write(arguments_, std::move(call.inputs), call);
  Call inner = call.with({});
  for (const Step& step : steps_) {
    slots.read(step.reads, inner.inputs, inner.masks);
    inner.mode = call.mode;
    within(step.label, [&] { slots.write(step.writes, step.function(inner), inner); });
  }
  Tensors results;
  slots.read(results_, results, call.masks);
  return results;
}

Order sort_nodes(const std::vector<std::vector<Port>>& inputs, const std::vector<Port>& roots) {
  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(inputs.size(), State::unseen);
  std::vector<std::pair<std::size_t, std::size_t>> path;  // Nodes, and how many of their inputs were seen.
  Order order;
  const auto enter = [&](std::size_t node) {
    if (states[node] == State::open) order.cycle = node;
    if (states[node] != State::unseen) return;
    states[node] = State::open;
    path.emplace_back(node, 0);
  };
  for (const Port& root : roots) {
    for (enter(root.step); !path.empty();) {
      const auto [node, seen] = path.back();
      if (seen < inputs[node].size()) {
        ++path.back().second;
        enter(inputs[node][seen].step);
      } else {
        states[node] = State::done;
        order.nodes.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace reel::io::tfjs
