#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include <reel/detail/fork_guard.hpp>
#include <reel/detail/sizes.hpp>

namespace reel::cpu_backend {

using detail::ceil_div;
using detail::round_up;

/// The workers of one CPU device. The caller always works too, and never waits for a worker that has not
/// begun, so a sleeping or descheduled one costs little. While the pool is busy, other callers do their work
/// alone.
class ThreadPool {
 public:
  /// `threads` includes the caller. No worker starts yet.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const noexcept { return threads_; }

  /// The fewest elements that are worth a task of their own.
  static constexpr std::int64_t default_grain = 16384;
  /// For tests, in which small jobs must be shared too. No job may be under way.
  void set_grain(std::int64_t elements) noexcept { grain_ = elements; }
  /// The grain as a share of the default. Kernels that measure their work otherwise scale their thresholds by
  /// it.
  double relative_grain() const noexcept { return static_cast<double>(grain_) / default_grain; }

  /// Calls `f(task, thread)` for every task below `tasks`; `thread` is below `threads()`. Thread t begins
  /// with the t-th share of the tasks, so that consecutive kernels find their data in the same cache, and
  /// then helps the others.
  template <class F>
  void for_tasks(std::int64_t tasks, const F& f) {
    if (tasks > 1 && threads_ > 1) {
      run(tasks, &f, [](const void* callable, std::int64_t task, int thread) {
        (*static_cast<const F*>(callable))(task, thread);
      });
    } else {
      for (std::int64_t task = 0; task < tasks; ++task) f(task, 0);
    }
  }

  /// Calls `f(begin, end)` on ranges that cover `count` items, each of which touches about `cost` elements.
  /// Small jobs stay on this thread. Where the ranges are cut depends on the thread count, so no result may.
  template <class F>
  void for_ranges(std::int64_t count, std::int64_t cost, const F& f) {
    if (threads_ == 1 || count * cost < 2 * grain_) {
      if (count > 0) f(std::int64_t{0}, count);
      return;
    }
    std::int64_t size = ceil_div(count, std::min(count * cost / grain_, std::int64_t{4} * threads_));
    if (size > 1024) size = ceil_div(size, 64) * 64;  // Whole cache lines and registers.
    for_tasks(ceil_div(count, size),
              [&](std::int64_t task, int) { f(task * size, std::min(count, (task + 1) * size)); });
  }

 private:
  class Workers;
  void run(std::int64_t tasks, const void* callable, void (*call)(const void*, std::int64_t, int));
  static void replace_workers(void* pool) noexcept;

  int threads_;
  std::int64_t grain_ = default_grain;
  std::unique_ptr<Workers> workers_;
  detail::ForkGuard fork_guard_;
};

}  // namespace reel::cpu_backend
