#include "prefetcher.hpp"

#include <algorithm>
#include <utility>

#include <reel/detail/platform.hpp>

namespace reel::nn {

Prefetcher::Prefetcher(std::function<Batch(std::int64_t)> load, std::int64_t count, int depth)
    : load_(std::move(load)),
      ready_(static_cast<std::size_t>(std::min<std::int64_t>(count, depth))),
      thread_([this, count] { work(count); }) {}

Prefetcher::~Prefetcher() {
  if (detail::platform::other_threads_were_ended()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
}

Prefetcher::Result& Prefetcher::place_of(std::int64_t index) {
  return ready_[static_cast<std::size_t>(index) % ready_.size()];
}

void Prefetcher::work(std::int64_t count) {
  std::unique_lock lock(mutex_);
  for (std::int64_t index = 0; index < count; ++index) {
    changed_.wait(lock, [&] { return stopping_ || index <= taken_index_ + std::ssize(ready_); });
    if (stopping_) return;
    lock.unlock();
    Result result;
    try {
      result.batch = load_(index);
    } catch (...) {
      result.error = std::current_exception();
    }
    lock.lock();
    place_of(loaded_++) = std::move(result);
    changed_.notify_all();
  }
}

Batch Prefetcher::take(std::int64_t index) {
  for (std::unique_lock lock(mutex_); taken_index_ < index; ++taken_index_) {
    changed_.wait(lock, [&] { return loaded_ > taken_index_ + 1; });
    taken_ = std::exchange(place_of(taken_index_ + 1), {});
    changed_.notify_all();
  }
  if (taken_.error) std::rethrow_exception(taken_.error);
  return taken_.batch;
}

}  // namespace reel::nn
