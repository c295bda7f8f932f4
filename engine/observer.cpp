#include <reel/detail/observer.hpp>

#include <utility>

#include "thread_state.hpp"

namespace reel::detail {

Observer::Observer() noexcept
    : outer_(std::exchange(thread_state.observer, this)), earlier_tapes_(thread_state.tapes_made) {}

Observer::~Observer() {
  Observer** link = &thread_state.observer;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
}

Observer* Observer::innermost() noexcept {
  return thread_state.inside_kernel ? nullptr : thread_state.observer;
}

bool Observer::any_follows_values() noexcept {
  return any([](const Observer& observer) { return !observer.only_measures(); });
}

std::string_view Observer::tracing() noexcept {
  const Observer* observer = innermost();
  while (observer != nullptr && observer->traces_for().empty()) observer = observer->outer();
  return observer != nullptr ? observer->traces_for() : std::string_view();
}

BackwardScope::BackwardScope(const KernelType& type) noexcept
    : previous_(std::exchange(thread_state.differentiating, &type)) {}

BackwardScope::~BackwardScope() { thread_state.differentiating = previous_; }

std::string_view BackwardScope::current() noexcept {
  return thread_state.differentiating != nullptr ? thread_state.differentiating->name : std::string_view();
}

}  // namespace reel::detail
