#include "program.hpp"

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

  void read(const std::vector<Schedule::Read>& reads, Tensors& values, Tensors& masks) {
    values.clear();
    masks.clear();
    for (const auto [slot, last] : reads) {
      values.push_back(last ? std::move(values_[slot]) : values_[slot]);
      masks.push_back(last ? std::move(masks_[slot]) : masks_[slot]);
    }
  }

  void write(const std::vector<Schedule::Write>& writes, Tensors values, const Call& call) {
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
  steps_.push_back({std::move(label), std::move(function)});
  return schedule_.add(inputs);
}

Tensors Program::operator()(Call& call) const {
  Slots slots(schedule_.slots);
  slots.write(schedule_.arguments, std::move(call.inputs), call);
  Call inner = call.with({});
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    slots.read(schedule_.steps[i].reads, inner.inputs, inner.masks);
    inner.mode = call.mode;
    within(steps_[i].label,
           [&] { slots.write(schedule_.steps[i].writes, steps_[i].function(inner), inner); });
  }
  Tensors results;
  slots.read(schedule_.results, results, call.masks);
  return results;
}

}  // namespace reel::io::tfjs
