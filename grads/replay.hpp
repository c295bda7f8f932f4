#pragma once

#include <functional>
#include <span>

#include <reel/detail/arena.hpp>
#include <reel/detail/tape.hpp>

namespace reel::detail {

/// One backward pass over what a tape has recorded so far. It visits only the entries that lie between a
/// source and a target, in a loop, and drops each gradient once it has been passed on.
class Replay {
 public:
  /// With `consume`, each entry's saved tensors are freed as the pass goes by. The tape must watch something.
  Replay(const Tape& tape, bool consume);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay();

  void add_source(int slot) noexcept;
  /// Lets `dy` flow into a target.
  void seed(int slot, Tensor dy);
  /// `finished` gets the slot of each source, once, when nothing more can flow into it.
  void run(const std::function<void(int slot)>& finished = {});

  /// Whether a target depends on this source. If so and its gradient is undefined, the gradient is zero.
  /// A slot that was made during the pass is not connected.
  bool connected(int slot) const noexcept {
    const auto index = static_cast<std::size_t>(slot);
    return index < slots_.size() && slots_[index].connected;
  }
  const Tensor& gradient(int slot) const noexcept { return slots_[static_cast<std::size_t>(slot)].gradient; }

 private:
  struct Slot {
    Tensor gradient;
    const TapeEntry* first_use = nullptr;  // Of a source, if someone waits for it.
    bool source = false;
    bool needed = false;     // It depends on a source.
    bool connected = false;  // A target depends on it.
  };

  Slot* slot_of(const TapeValue& value) const noexcept;
  void mark_needed();
  void mark_first_uses(const std::function<void(int)>& finished);
  void visit(const TapeEntry& entry);
  void apply_rules(BackwardState& state) const;
  void pass_on(const TapeEntry& entry, int input, Tensor gradient);

  TapeEntry* first_;
  TapeEntry* last_;
  bool consume_;
  Arena arena_;
  std::span<Slot> slots_;
  // Working space for the widest entry.
  std::span<Tensor> output_gradients_;
  std::span<Tensor> input_gradients_;
  std::span<bool> wanted_;
};

}  // namespace reel::detail
