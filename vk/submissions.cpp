#include "submissions.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include <reel/error.hpp>

namespace reel::vk {
namespace {

constexpr std::size_t max_in_flight = 32;
constexpr std::int64_t spill_capacity = Batch::capacity * alignment;
/// An idle device gets a submission as soon as it holds a multiple of this many commands.
constexpr int eager_commands = 32;
constexpr std::int64_t least_staging_bytes = std::int64_t{1} << 20U;
/// The staging memory in flight, in longest transfers, from which on the host waits rather than take more.
constexpr std::int64_t max_staged_transfers = 4;

std::int64_t staging_capacity(const Submission& submission) {
  return submission.staging ? submission.staging->bytes() : 0;
}

}  // namespace

Submission::Submission(const Context& context, const Pipelines& pipelines)
    : batch(context, pipelines), spill(context, spill_capacity, Placement::host_to_device) {}

Submissions::Submissions(const Context& context, const Pipelines& pipelines, DeviceStats& stats)
    : context_(context),
      pipelines_(pipelines),
      stats_(stats),
      budget_(context.submission_seconds, context.max_submission_cost) {}

bool Submissions::should_add(const Load& load) {
  Submission& submission = open_.front();
  const Load& used = submission.used;
  const int commands = submission.batch.commands();
  // A dispatch may come with the clearing of the fault.
  if (commands + 2 > Batch::capacity || used.cost + load.cost > budget() ||
      used.spill_bytes + load.spill_bytes > spill_capacity)
    return false;
  if (used.staging_bytes + load.staging_bytes > staging_capacity(submission)) {
    if (used.staging_bytes > 0) return false;
    provide_staging(submission, load.staging_bytes);
  }
  return commands == 0 || commands % eager_commands != 0 || !finished(submission.number - 1);
}

Submission& Submissions::begin(const Load& load, Throttle throttle) {
  collect();
  if (throttle == Throttle::on && in_flight_.size() >= max_in_flight) wait_for_oldest();
  // The one whose staging memory fits best, so that large buffers stay free for large transfers.
  const auto chosen = std::ranges::min_element(idle_, {}, [&](const Submission& idle) {
    return std::tuple(idle.readers > 0, staging_capacity(idle) < load.staging_bytes, staging_capacity(idle));
  });
  if (chosen != idle_.end() && chosen->readers == 0) {
    open_.splice(open_.end(), idle_, chosen);
  } else {
    try {
      open_.emplace_back(context_, pipelines_);
    } catch (const OutOfMemory& error) {
      throw NoRoom(error.what());
    }
  }
  Submission& submission = open_.front();
  submission.number = ++begun_;
  submission.used = {};
  submission.batch.begin();
  if (load.staging_bytes > staging_capacity(submission)) provide_staging(submission, load.staging_bytes);
  return submission;
}

void Submissions::provide_staging(Submission& submission, std::int64_t bytes) {
  const std::int64_t longest = context_.tuning.staging_bytes;
  const auto total = [](const std::list<Submission>& list) {
    std::int64_t sum = 0;
    for (const Submission& other : list) sum += staging_capacity(other);
    return sum;
  };
  submission.staging.reset();
  while (total(in_flight_) >= max_staged_transfers * longest) wait_for_oldest();
  if (total(in_flight_) + total(idle_) >= max_staged_transfers * longest) trim();
  const auto rounded = std::bit_ceil(static_cast<std::uint64_t>(std::max(bytes, least_staging_bytes)));
  try {
    // A read has a fault's report beside it.
    submission.staging = std::make_unique<Buffer>(
        context_, std::min(static_cast<std::int64_t>(rounded), longest + alignment), Placement::host);
  } catch (const OutOfMemory& error) {
    throw NoRoom(error.what());
  }
}

void Submissions::submit(const Semaphore& wait, const Semaphore& signal) {
  if (stats_.submits >= context_.tuning.submits_until_lost) check(VK_ERROR_DEVICE_LOST, "vkQueueSubmit");
  Submission& submission = open_.front();
  if (submission.staging) submission.staging->flush(0, submission.used.staging_bytes);
  submission.spill.flush(0, submission.used.spill_bytes);
  submission.batch.submit(wait, signal);
  in_flight_.splice(in_flight_.end(), open_);
  ++stats_.submits;
}

void Submissions::collect() {
  while (!in_flight_.empty() && in_flight_.front().batch.done()) {
    const Submission& done = in_flight_.front();
    finished_ = done.number;
    // One without work may have waited for a semaphore.
    if (const auto seconds = done.used.cost > 0 ? done.batch.seconds() : std::nullopt)
      budget_.observe(done.used.cost, *seconds);
    idle_.splice(idle_.begin(), in_flight_, in_flight_.begin());
  }
}

void Submissions::wait_for_oldest() {
  ++stats_.waits;
  in_flight_.front().batch.wait();
  collect();
}

bool Submissions::finished(std::int64_t number) {
  if (number > finished_) collect();
  return number <= finished_;
}

void Submissions::wait_for_all() noexcept {
  for (Submission& submission : in_flight_) {
    try {
      submission.batch.wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device has stopped working.
    }
  }
}

void Submissions::trim() noexcept {
  for (Submission& idle : idle_) {
    if (idle.readers == 0) idle.staging.reset();
  }
}

}  // namespace reel::vk
