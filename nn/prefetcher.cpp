#include "prefetcher.hpp"

#include <utility>

namespace reel::nn {

Prefetcher::Prefetcher(std::function<Batch(std::int64_t)> load, std::int64_t count, int depth)
    : load_(std::move(load)),
      thread_([this, count, depth] { work(count, static_cast<std::size_t>(depth)); }) {}

Prefetcher::~Prefetcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Prefetcher::work(std::int64_t count, std::size_t depth) {
  std::unique_lock lock(mutex_);
  for (std::int64_t index = 0; index < count; ++index) {
    changed_.wait(lock, [&] { return stopping_ || ready_.size() < depth; });
    if (stopping_) return;
    lock.unlock();
    Result result;
    try {
      result.batch = load_(index);
    } catch (...) {
      result.error = std::current_exception();
    }
    lock.lock();
    ready_.push_back(std::move(result));
    changed_.notify_all();
  }
}

Batch Prefetcher::take(std::int64_t index) {
  for (std::unique_lock lock(mutex_); taken_index_ < index; ++taken_index_) {
    changed_.wait(lock, [&] { return !ready_.empty(); });
    taken_ = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
  }
  if (taken_.error) std::rethrow_exception(taken_.error);
  return taken_.batch;
}

}  // namespace reel::nn
