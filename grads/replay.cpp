#include "replay.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

#include "rules/common.hpp"

namespace reel::detail {
namespace {

void accumulate(Tensor& total, Tensor term) {
  if (!total.defined()) {
    total = std::move(term);
    return;
  }
  const DType dtype = term.dtype();
  total = cast(widened(std::move(total)) + widened(std::move(term)), dtype);
}

}  // namespace

Replay::Replay(const Tape& tape, bool consume) : first_(tape.first()), last_(tape.last()), consume_(consume) {
  arena_.draw_from(*tape.pool());
  slots_ = arena_.make<Slot>(static_cast<std::size_t>(tape.slot_count()));
}

Replay::~Replay() {
  std::ranges::destroy(slots_);
  std::ranges::destroy(output_gradients_);
  std::ranges::destroy(input_gradients_);
}

Replay::Slot* Replay::slot_of(const TapeValue& value) const noexcept {
  return value.slot == no_slot ? nullptr : &slots_[static_cast<std::size_t>(value.slot)];
}

void Replay::add_source(int slot) noexcept {
  Slot& source = slots_[static_cast<std::size_t>(slot)];
  source.source = source.needed = true;
}

void Replay::seed(int slot, Tensor dy) {
  Slot& target = slots_[static_cast<std::size_t>(slot)];
  target.connected = true;
  accumulate(target.gradient, std::move(dy));
}

void Replay::mark_needed() {
  std::size_t most_inputs = 0;
  std::size_t most_outputs = 0;
  const auto needed = [&](const TapeValue& value) { return value.slot != no_slot && slot_of(value)->needed; };
  for (const TapeEntry* entry = first_; entry != nullptr; entry = entry == last_ ? nullptr : entry->next) {
    if (std::ranges::none_of(entry->inputs, needed)) continue;
    for (const TapeValue& output : entry->outputs) {
      if (Slot* slot = slot_of(output)) slot->needed = true;
    }
    most_inputs = std::max(most_inputs, entry->inputs.size());
    most_outputs = std::max(most_outputs, entry->outputs.size());
  }
  output_gradients_ = arena_.make<Tensor>(most_outputs);
  input_gradients_ = arena_.make<Tensor>(most_inputs);
  wanted_ = arena_.make<bool>(most_inputs);
}

void Replay::mark_first_uses(const std::function<void(int)>& finished) {
  for (const TapeEntry* entry = last_; entry != nullptr; entry = entry->previous) {
    for (const TapeValue& input : entry->inputs) {
      if (Slot* slot = slot_of(input); slot != nullptr && slot->source) slot->first_use = entry;
    }
  }
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].source && slots_[i].first_use == nullptr) finished(static_cast<int>(i));
  }
}

void Replay::run(const std::function<void(int)>& finished) {
  mark_needed();
  if (finished) mark_first_uses(finished);
  for (TapeEntry* entry = last_; entry != nullptr; entry = entry->previous) {
    visit(*entry);
    if (consume_) entry->release();
    if (!finished) continue;
    for (const TapeValue& input : entry->inputs) {
      Slot* slot = slot_of(input);
      if (slot == nullptr || slot->first_use != entry) continue;
      slot->first_use = nullptr;
      finished(input.slot);
    }
  }
}

void Replay::visit(const TapeEntry& entry) {
  const auto connected = [&](const TapeValue& value) {
    return value.slot != no_slot && slot_of(value)->connected;
  };
  const auto needed = [&](const TapeValue& value) { return value.slot != no_slot && slot_of(value)->needed; };
  if (std::ranges::none_of(entry.outputs, connected) || std::ranges::none_of(entry.inputs, needed)) return;

  BackwardState state{&entry,
                      output_gradients_.first(entry.outputs.size()),
                      input_gradients_.first(entry.inputs.size()),
                      wanted_.first(entry.inputs.size()),
                      0,
                      false};
  bool flows = false;
  for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
    Slot* slot = slot_of(entry.outputs[i]);
    if (slot == nullptr) continue;
    flows |= slot->gradient.defined();
    state.output_gradients[i] = slot->source ? slot->gradient : std::move(slot->gradient);
  }
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    state.wanted[i] = needed(entry.inputs[i]);
    if (state.wanted[i]) slot_of(entry.inputs[i])->connected = true;
  }
  if (!flows) return;

  const BackwardScope scope(*entry.type);
  apply_rules(state);
  for (Tensor& dy : state.output_gradients) dy = {};
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    if (state.input_gradients[i].defined())
      pass_on(entry, static_cast<int>(i), std::move(state.input_gradients[i]));
  }
}

void Replay::apply_rules(BackwardState& state) const {
  const TapeEntry& entry = *state.entry;
  if (entry.config == nullptr) {
    fail<GradientError>(entry.type->name,
                        "the kernel has no grad config; register one, or use stop_gradient on its result");
  }
  for (std::size_t i = 0; i < state.wanted.size(); ++i) {
    if (!std::exchange(state.wanted[i], false)) continue;
    const GradConfig::Rule& rule = entry.config->rule(static_cast<int>(i));
    if (rule.compute == nullptr)
      fail<GradientError>(entry.type->name, "the kernel has no gradient for its input ", i);
    state.current = static_cast<int>(i);
    state.total = &slot_of(entry.inputs[i])->gradient;
    state.last = std::ranges::find(state.wanted.subspan(i), true) == state.wanted.end();
    state.input_gradients[i] = entry.config->invoke(rule.compute, state);
  }
}

void Replay::pass_on(const TapeEntry& entry, int input, Tensor gradient) {
  const TapeValue& value = entry.inputs[static_cast<std::size_t>(input)];
  const bool same_shape = std::ranges::equal(gradient.shape(), std::span(value.dims, value.rank));
  if (gradient.dtype() != value.dtype || (!same_shape && !broadcasts_to(value.shape(), gradient.shape()))) {
    fail<GradientError>(entry.type->name, "the gradient of input ", input, " is ", gradient.dtype(), " ",
                        gradient.shape(), ", but that input is ", value.dtype, " ", value.shape());
  }
  if (&storage::backend(gradient) != value.backend) {
    fail<GradientError>(entry.type->name, "the gradient of input ", input, " is on ",
                        gradient.device().name(), ", but that input is on ",
                        value.saved.defined() ? value.saved.device().name() : "another device");
  }
  if (!same_shape) gradient = cast(sum_to(widened(gradient), value.shape()), value.dtype);
  accumulate(slot_of(value)->gradient, std::move(gradient));
}

}  // namespace reel::detail
