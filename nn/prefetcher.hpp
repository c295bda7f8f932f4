#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include <reel/detail/thread.hpp>
#include <reel/nn/data.hpp>

namespace reel::nn {

/// Calls `load(0)` to `load(count - 1)` on a thread of its own, at most `depth` ahead of the taker.
class Prefetcher {
 public:
  Prefetcher(std::function<Batch(std::int64_t)> load, std::int64_t count, int depth);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  /// Waits for the call that is under way.
  ~Prefetcher();

  /// What `load(index)` gave or threw. Those before it are dropped, so `index` must not fall.
  Batch take(std::int64_t index);

 private:
  struct Result {
    Batch batch;
    std::exception_ptr error;
  };

  void work(std::int64_t count);
  Result& place_of(std::int64_t index);

  std::function<Batch(std::int64_t)> load_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// A ring that is allocated beforehand: the thread has nobody to throw to.
  std::vector<Result> ready_;
  std::int64_t loaded_ = 0;
  bool stopping_ = false;
  Result taken_;
  std::int64_t taken_index_ = -1;
  detail::platform::Thread thread_;  // Last, so that it ends first.
};

}  // namespace reel::nn
