#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <stdexcept>

#include <reel/device.hpp>

#include "batch.hpp"
#include "work_budget.hpp"

namespace reel::vk {

/// What a command needs of a submission.
struct Load {
  std::int64_t cost = 0;
  std::int64_t staging_bytes = 0;
  std::int64_t spill_bytes = 0;
};

/// A batch, with the mapped memory that its commands use.
struct Submission {
  Submission(const Context& context, const Pipelines& pipelines);

  Batch batch;
  Buffer spill;
  std::unique_ptr<Buffer> staging;
  /// It counts from 1.
  std::int64_t number = 0;
  Load used;
  /// The threads that wait for it or read its staging memory. It begins again only once they have left.
  int readers = 0;
};

/// There was no memory for a submission. Unlike other failures, that loses no recorded work.
struct NoRoom : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The submissions of a stream, which are made as they are needed and then used again. The stream's lock
/// guards this.
class Submissions {
 public:
  /// Whether to wait for the device, rather than have more than `max_in_flight`.
  enum class Throttle : std::uint8_t { on, off };

  /// Counts its submissions and waits in `stats`.
  Submissions(const Context& context, const Pipelines& pipelines, DeviceStats& stats);

  /// The work that one may hold at present.
  std::int64_t budget() const noexcept { return budget_.cost(); }
  /// The one that is being recorded, or null.
  Submission* open() noexcept { return open_.empty() ? nullptr : &open_.front(); }
  /// The latest one in flight, or null.
  Submission* latest() noexcept { return in_flight_.empty() ? nullptr : &in_flight_.back(); }
  /// The number of the one that has the latest command.
  std::int64_t latest_number() const noexcept { return begun_; }

  /// Whether the open one can take `load`, and the device has other work meanwhile.
  bool should_add(const Load& load);
  /// Opens one for a first command of `load`. None is open.
  Submission& begin(const Load& load, Throttle throttle);
  void submit(const Semaphore& wait, const Semaphore& signal);

  /// Whether the submission of that number is done. Does not wait.
  bool finished(std::int64_t number);
  /// Waits for those in flight, unless the device is lost.
  void wait_for_all() noexcept;
  /// Frees the staging memory that is not in use.
  void trim() noexcept;

 private:
  /// Makes idle those that are done.
  void collect();
  void wait_for_oldest();
  void provide_staging(Submission& submission, std::int64_t bytes);

  const Context& context_;
  const Pipelines& pipelines_;
  DeviceStats& stats_;
  WorkBudget budget_;
  /// Each goes from list to list.
  std::list<Submission> idle_;
  std::list<Submission> open_;
  std::list<Submission> in_flight_;
  std::int64_t begun_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace reel::vk
