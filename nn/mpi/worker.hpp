#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace reel::mpi {

/// Runs jobs in order, on a thread of its own, which starts with the first. MPI moves data only while it is
/// being called, so this is what lets gradients travel during the backward pass.
class Worker {
 public:
  /// Unless it is `threaded`, the jobs wait for `drain`, and run there.
  explicit Worker(bool threaded) : threaded_(threaded) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void add(std::function<void()> job);
  /// Waits for all jobs. If one threw, those after it are dropped, and this throws that. In a job it does
  /// nothing.
  void drain();

  /// Whether this is a job that nobody waits for yet. If so, it sleeps for `time` or until somebody does.
  bool nap(std::chrono::microseconds time);

 private:
  void serve();
  void run_next(std::unique_lock<std::mutex>& lock);

  bool threaded_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::thread::id runner_;  // Of the job that is under way.
  std::exception_ptr error_;
  bool draining_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace reel::mpi
