#include <reel/detail/tape.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/observer.hpp>

#include "thread_state.hpp"

namespace reel::detail {
namespace {

struct ReadVariable {
  static constexpr std::string_view name = "read_variable";
};

bool has_bit(std::uint32_t mask, std::size_t i) { return ((mask >> std::min<std::size_t>(i, 31)) & 1U) != 0; }

/// From the outermost tape inward, so that those around a forward one know an output before its tangent is
/// computed from it.
void record_on(Tape* tape, std::uint64_t hidden_through, const Invocation& call) {
  if (tape == nullptr || tape->serial() <= hidden_through) return;
  record_on(tape->outer(), hidden_through, call);
  tape->record(call);
}

}  // namespace

void TapeEntry::release() noexcept {
  for (TapeValue& value : inputs) value.saved = {};
  for (TapeValue& value : outputs) value.saved = {};
  if (kernel != nullptr && type->destroy != nullptr) type->destroy(kernel);
  kernel = nullptr;
}

Tape::Tape(bool watches_variables, bool persistent) noexcept
    : thread_(&thread_state),
      outer_(thread_->tape),
      serial_(++thread_->tapes_made),
      watches_variables_(watches_variables),
      persistent_(persistent) {
  thread_->tape = this;
}

Tape::~Tape() { clear(); }

void Tape::stop() noexcept {
  if (!recording_) return;
  recording_ = false;
  Tape** link = &thread_->tape;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
}

void Tape::clear() noexcept {
  stop();
  for (TapeEntry* entry = first_; entry != nullptr; entry = entry->next) entry->release();
  first_ = last_ = nullptr;
  index_ = {};
  arena_.clear();
}

bool Tape::on_this_thread() const noexcept { return thread_ == &thread_state; }

Tape* Tape::innermost() noexcept {
  const ThreadState& state = thread_state;
  return state.tape != nullptr && state.tape->serial_ > state.paused_through ? state.tape : nullptr;
}

Tape* Tape::outer() const noexcept {
  return outer_ != nullptr && outer_->serial_ > thread_->paused_through ? outer_ : nullptr;
}

Tape::Bucket& Tape::bucket(std::uint64_t id) const noexcept {
  // Fibonacci hashing spreads consecutive ids evenly.
  const int bits = std::countr_zero(index_.size());
  auto i = static_cast<std::size_t>((id * 0x9e3779b97f4a7c15U) >> (64 - bits));
  while (index_[i].id != id && index_[i].id != 0) i = (i + 1) & (index_.size() - 1);
  return index_[i];
}

int Tape::find(std::uint64_t id) const noexcept {
  if (index_.empty()) return is_forward() && tangents_->follows(id) ? 0 : no_slot;
  const Bucket& found = bucket(id);
  return found.id == id ? found.slot : no_slot;
}

void Tape::grow_index() {
  const std::span<Bucket> old = index_;
  index_ = arena_.make<Bucket>(std::max<std::size_t>(64, 4 * old.size()));
  for (const Bucket& entry : old) {
    if (entry.id != 0) bucket(entry.id) = entry;
  }
}

void Tape::bind(std::uint64_t id, int slot) {
  if (2 * index_used_ >= index_.size()) grow_index();
  bucket(id) = {id, slot};
  ++index_used_;
}

int Tape::watch(std::uint64_t id, Backend& backend) {
  if (const int slot = find(id); slot != no_slot) return slot;
  arena_.draw_from(backend.pool());
  bind(id, slot_count_);
  return slot_count_++;
}

void Tape::read_variable(std::uint64_t id, bool trainable, const Tensor& value) {
  if (find(value.id()) != no_slot) return;  // A read that `checkpoint` repeats.
  const int slot = trainable && watches_variables_ ? watch(id, storage::backend(value)) : find(id);
  if (slot == no_slot) return;
  // The read has a slot of its own, whose gradient flows on into the variable's.
  [[maybe_unused]] static const bool registered = [] {
    register_gradient<ReadVariable>({{save::nothing, [](auto& g) { return g.take_dy(); }}});
    return true;
  }();
  const Tensor variable = storage::alias(value);
  bind(variable.id(), slot);
  const ReadVariable kernel;
  Tensor read = value;
  record({kernel_type<ReadVariable>, &kernel, Inputs(std::span(&variable, 1)), {&read, 1}});
}

Saved Tape::needs(const Invocation& call) const {
  Saved saved;
  const GradConfig* config = find_grad_config(call.type.index());
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs.has(i) || find(call.inputs[i].id()) == no_slot) continue;
    if (is_forward()) return save::all_inputs;
    if (config != nullptr) saved = saved | config->rule(i).saved;
  }
  return saved;
}

void Tape::describe(TapeValue& value, const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  auto* dims = static_cast<std::int64_t*>(
      arena_.allocate(static_cast<std::size_t>(shape.size()) * sizeof(std::int64_t)));
  for (int axis = 0; axis < shape.size(); ++axis) dims[axis] = shape[axis];
  value.dims = dims;
  value.backend = &storage::backend(tensor);
  value.rank = static_cast<std::uint8_t>(shape.size());
  value.dtype = tensor.dtype();
}

void Tape::push_tangents(const Invocation& call) {
  const auto restore = [this](Tape* innermost) { thread_->tape = innermost; };
  const std::unique_ptr<Tape, decltype(restore)> hidden(std::exchange(thread_->tape, outer_), restore);
  tangents_->push(call);
}

void Tape::record(const Invocation& call) {
  const auto slot_of = [&](int i) { return call.inputs.has(i) ? find(call.inputs[i].id()) : no_slot; };
  const auto carries_gradient = [](const Tensor& t) {
    return dtypes::wide_differentiable.contains(t.dtype());
  };
  int first_watched = 0;
  while (first_watched < call.inputs.size() && slot_of(first_watched) == no_slot) ++first_watched;
  if (first_watched == call.inputs.size() || std::ranges::none_of(call.outputs, carries_gradient)) return;
  if (is_forward()) return push_tangents(call);

  TapeEntry& entry = arena_.make<TapeEntry>(1)[0];
  entry.type = &call.type;
  entry.config = find_grad_config(call.type.index());
  entry.inputs = arena_.make<TapeValue>(static_cast<std::size_t>(call.inputs.size()));
  entry.outputs = arena_.make<TapeValue>(call.outputs.size());
  Saved saved;
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs.has(i)) continue;
    TapeValue& value = entry.inputs[static_cast<std::size_t>(i)];
    describe(value, call.inputs[i]);
    if (i >= first_watched) value.slot = slot_of(i);
    if (value.slot != no_slot && entry.config != nullptr) saved = saved | entry.config->rule(i).saved;
  }
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    describe(entry.outputs[i], call.outputs[i]);
    if (!carries_gradient(call.outputs[i])) continue;
    bind(call.outputs[i].id(), slot_count_);
    entry.outputs[i].slot = slot_count_++;
  }
  entry.kernel = arena_.allocate(call.type.size);
  if (call.type.copy != nullptr) {
    call.type.copy(entry.kernel, call.kernel);
  } else {
    std::memcpy(entry.kernel, call.kernel, call.type.size);
  }

  // Nothing below throws, so an entry that owns something is always on the list.
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    if (has_bit(saved.inputs, i)) entry.inputs[i].saved = call.inputs[static_cast<int>(i)];
  }
  for (std::size_t i = 0; i < entry.outputs.size(); ++i) {
    if (has_bit(saved.outputs, i)) entry.outputs[i].saved = call.outputs[i];
  }
  entry.previous = last_;
  (last_ != nullptr ? last_->next : first_) = &entry;
  last_ = &entry;
}

void record(const Invocation& call) {
  std::uint64_t hidden_through = 0;
  Observer* observer = thread_state.observer != nullptr ? Observer::innermost() : nullptr;
  for (; observer != nullptr; observer = observer->outer()) {
    const bool claimed = observer->claims(call);
    observer->called(call);
    if (!claimed) continue;
    hidden_through = observer->earlier_tapes();
    break;
  }
  record_on(Tape::innermost(), hidden_through, call);
}

void record_on_tapes(const Invocation& call) { record_on(Tape::innermost(), 0, call); }

}  // namespace reel::detail
