#include "thread_state.hpp"

#include <atomic>

#include <reel/no_grad.hpp>

namespace reel {
namespace detail {

constinit thread_local ThreadState thread_state;

void reserve_ids(ThreadState& state) noexcept {
  constexpr std::uint64_t batch = 1U << 20U;
  static constinit std::atomic<std::uint64_t> next{1};
  state.next_id = next.fetch_add(batch, std::memory_order_relaxed);
  state.end_id = state.next_id + batch;
}

}  // namespace detail

NoGrad::NoGrad() noexcept : previous_(detail::thread_state.paused_through) {
  detail::thread_state.paused_through = detail::thread_state.tapes_made;
}

NoGrad::~NoGrad() { detail::thread_state.paused_through = previous_; }

}  // namespace reel
