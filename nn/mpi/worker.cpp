#include "worker.hpp"

#include <utility>

namespace reel::mpi {

Worker::~Worker() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Worker::add(std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    if (threaded_ && !thread_.joinable()) thread_ = std::thread([this] { serve(); });
    jobs_.push_back(std::move(job));
  }
  changed_.notify_all();
}

void Worker::run_next(std::unique_lock<std::mutex>& lock) {
  std::function<void()> job = std::move(jobs_.front());
  jobs_.pop_front();
  if (error_) return;
  runner_ = std::this_thread::get_id();
  lock.unlock();
  std::exception_ptr error;
  try {
    job();
  } catch (...) {
    error = std::current_exception();
  }
  job = nullptr;
  lock.lock();
  runner_ = {};
  error_ = error;
}

void Worker::serve() {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    run_next(lock);
    if (jobs_.empty()) changed_.notify_all();
  }
}

void Worker::drain() {
  std::unique_lock lock(mutex_);
  if (runner_ == std::this_thread::get_id()) return;
  const auto idle = [&] { return jobs_.empty() && runner_ == std::thread::id(); };
  draining_ = true;
  while (!threaded_ && !jobs_.empty()) run_next(lock);
  if (!idle()) changed_.notify_all();
  changed_.wait(lock, idle);
  draining_ = false;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

bool Worker::nap(std::chrono::microseconds time) {
  std::unique_lock lock(mutex_);
  if (draining_ || runner_ != std::this_thread::get_id()) return false;
  changed_.wait_for(lock, time, [&] { return draining_; });
  return true;
}

}  // namespace reel::mpi
