#pragma once

#include <cstdint>

namespace reel::detail {

class Observer;
class Tape;
struct KernelType;

/// All that the engine keeps for each thread. It has no destructor, so a plug-in that holds Reel can be
/// unloaded.
struct ThreadState {
  /// The innermost tape; the others follow through it.
  Tape* tape = nullptr;
  /// Tapes are numbered as they are made. Those up to `paused_through` are under a `NoGrad`.
  std::uint64_t tapes_made = 0;
  std::uint64_t paused_through = 0;
  /// The innermost observer, which is not told of the ops that a kernel calls.
  Observer* observer = nullptr;
  bool inside_kernel = false;
  /// The kernel whose gradient is being computed, or null.
  const KernelType* differentiating = nullptr;
  /// The ids that this thread may hand out.
  std::uint64_t next_id = 0;
  std::uint64_t end_id = 0;
};

extern constinit thread_local ThreadState thread_state;

void reserve_ids(ThreadState& state) noexcept;

/// An id that no other tensor or variable has, and that is not zero.
inline std::uint64_t fresh_id() noexcept {
  ThreadState& state = thread_state;
  if (state.next_id == state.end_id) reserve_ids(state);
  return state.next_id++;
}

}  // namespace reel::detail
