#include "thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <reel/detail/float_mode.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/thread.hpp>

namespace reel::cpu_backend {
namespace {

namespace platform = detail::platform;

/// Spins until `done()` or until `patience` is over, and says which. It yields now and then, so that threads
/// which share the core with it get on.
template <class Done>
bool spin_until(const Done& done, std::chrono::steady_clock::duration patience) {
  std::chrono::steady_clock::time_point start;
  for (int round = 0;; ++round) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      detail::relax();
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) start = now;
    if (now - start > patience) return false;
    platform::yield();
  }
}

}  // namespace

class ThreadPool::Workers {
 public:
  using Call = void (*)(const void*, std::int64_t, int);

  explicit Workers(int threads) : shares_(static_cast<std::size_t>(threads)), threads_(shares_.size() - 1) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  ~Workers() {
    stopping_.store(true);
    announce();
  }

  /// False, with nothing done, if another job is under way.
  bool try_run(std::int64_t tasks, const void* callable, Call call) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (!std::exchange(started_, true)) start();
    callable_ = callable;
    call_ = call;
    const auto count = static_cast<std::int64_t>(shares_.size());
    for (std::int64_t i = 0; i < count; ++i) {
      shares_[static_cast<std::size_t>(i)].next.store(ceil_div(tasks * i, count), std::memory_order_relaxed);
      shares_[static_cast<std::size_t>(i)].end = ceil_div(tasks * (i + 1), count);
    }
    open_.store(true);
    announce();
    work(0);
    // A worker counts itself in before it looks at `open_`, so after this none can still find the job.
    open_.store(false);
    spin_until([&] { return inside_.load() == 0; }, std::chrono::steady_clock::duration::max());
    const std::exception_ptr error = std::exchange(error_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  struct alignas(platform::alignment) Share {
    std::atomic<std::int64_t> next{0};
    std::int64_t end = 0;
  };

  void start() noexcept {
    try {
      for (std::size_t i = 1; i < shares_.size(); ++i)
        threads_[i - 1].emplace([this, i] { serve(static_cast<int>(i)); });
    } catch (const std::exception&) {
      return;  // The system has no more threads; those that did start take over the other shares.
    }
  }

  void announce() {
    epoch_.fetch_add(1);
    if (sleepers_.load() == 0 || platform::other_threads_were_ended()) return;
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

  void serve(int thread) {
    const detail::FloatMode mode(detail::FloatMode::Denormals::flush);
    for (std::uint64_t seen = 0;;) {
      const auto news = [&] { return epoch_.load() != seen; };
      if (!spin_until(news, std::chrono::microseconds(200))) {
        std::unique_lock lock(mutex_);
        sleepers_.fetch_add(1);
        wake_.wait(lock, news);
        sleepers_.fetch_sub(1);
      }
      seen = epoch_.load();
      if (stopping_.load()) return;
      inside_.fetch_add(1);
      if (open_.load()) work(thread);
      inside_.fetch_sub(1);
    }
  }

  void work(int thread) noexcept {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(static_cast<std::size_t>(thread) + i) % shares_.size()];
      for (std::int64_t task = 0; (task = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
        try {
          call_(callable_, task, thread);
        } catch (...) {
          const std::scoped_lock lock(mutex_);
          if (!error_) error_ = std::current_exception();
        }
      }
    }
  }

  alignas(platform::alignment) std::atomic<std::uint64_t> epoch_{0};
  std::atomic<bool> open_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<int> inside_{0};
  std::atomic<int> sleepers_{0};
  const void* callable_ = nullptr;
  Call call_ = nullptr;
  std::vector<Share> shares_;

  alignas(platform::alignment) std::atomic<bool> busy_{false};
  bool started_ = false;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::optional<platform::Thread>> threads_;  // Last, so that they end first.
};

ThreadPool::ThreadPool(int threads)
    : threads_(threads),
      workers_(threads > 1 ? std::make_unique<Workers>(threads) : nullptr),
      fork_guard_(this, {.in_child = replace_workers}) {}

/// A forked child has none of the old workers' threads, and destroying what they wait on would hang.
void ThreadPool::replace_workers(void* pool) noexcept {
  auto& self = *static_cast<ThreadPool*>(pool);
  if (self.workers_.release() == nullptr) return;
  try {
    self.workers_ = std::make_unique<Workers>(self.threads_);
  } catch (const std::bad_alloc&) {
    self.threads_ = 1;
  }
}

ThreadPool::~ThreadPool() {
  if (platform::other_threads_were_ended())
    static_cast<void>(workers_.release());  // NOLINT(*-unused-return-value)
}

void ThreadPool::run(std::int64_t tasks, const void* callable, void (*call)(const void*, std::int64_t, int)) {
  if (workers_->try_run(tasks, callable, call)) return;
  for (std::int64_t task = 0; task < tasks; ++task) call(callable, task, 0);
}

}  // namespace reel::cpu_backend
