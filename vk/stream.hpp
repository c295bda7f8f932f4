#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/device.hpp>
#include <reel/error.hpp>

#include "batch.hpp"
#include "hazards.hpp"

namespace reel::vk {

/// Something that has to live until the device has finished a number of submissions.
struct Retired {
  std::shared_ptr<const void> object;
  std::int64_t submits = 0;
};

/// The device's work, in the order given, from any thread. It is recorded into a ring of batches, each with
/// its share of the staging and spill buffers, and the host waits only to read or when the whole ring is in
/// flight. A thread that waits to read holds only its own batch, so the others go on recording.
///
/// If recording or submitting fails, work that tensors rely on is gone: the device then counts as lost.
class Stream {
 public:
  Stream(const Context& context, std::span<const std::byte> pipeline_cache);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  Pipelines& pipelines() noexcept { return pipelines_; }

  /// Records a shader, in as many pieces as the limits on groups and on a submission's work demand.
  void dispatch(const Dispatch& dispatch);
  void copy(const Region& from, const Region& to);
  void upload(const void* from, const Region& to);
  /// Waits as `synchronize` does.
  void download(const Region& from, void* to);

  /// Waits for all work, and throws the first bad index that a shader has met since the last time.
  void synchronize();
  /// Waits for all work, and leaves a bad index for later.
  void drain();

  /// Waits for what has been submitted, and makes the device lost for `reason`.
  void abandon(const char* reason) noexcept;

  void timestamp(VkQueryPool pool, std::uint32_t query);

  /// Submits a wait for `semaphore`, which holds back later work only.
  void wait(const Semaphore& semaphore);
  /// Submits the work so far, which signals `semaphore`.
  void signal(const Semaphore& semaphore);
  /// Keeps the objects until the work so far is done. It takes list nodes so that it cannot fail.
  void retire(std::list<Retired> objects) noexcept;

  /// Dispatches, submits and waits.
  DeviceStats stats() const;
  /// How many barriers hazards have called for.
  std::int64_t barriers() const;

 private:
  /// The most submissions in flight.
  static constexpr std::int64_t ring_size = 8;

  /// What a command needs of a batch.
  struct Load {
    std::int64_t cost = 0;
    std::int64_t staging_bytes = 0;
    std::int64_t spill_bytes = 0;
  };
  /// Where a command's share of the staging and spill buffers begins.
  struct Room {
    std::int64_t staging;
    std::int64_t spill;
  };

  template <class F>
  void guarded(const F& f);
  Room make_room(const Load& load);
  Room start_of_batch() const;
  void record_copy(const Region& from, const Region& to);
  void order(std::span<const Access> command);
  std::uint32_t fault_tag(std::string_view op);
  void submit(const Semaphore& wait = {}, const Semaphore& signal = {});
  void finish(const Region& from, void* to, bool throw_fault);
  bool finished(std::int64_t submits);
  void wait_for_batches() noexcept;

  const Context& context_;
  std::list<Retired> retired_;
  Pipelines pipelines_;
  Buffer staging_;
  Buffer spill_;
  Buffer fault_;
  /// For each batch, the copy of `fault_` that its reader looks at while later shaders may be writing.
  Buffer reports_;
  std::vector<Batch> batches_;
  /// Those who wait for a batch share its lock, and it begins again only once they have left. It is taken
  /// under `mutex_`, and given up before that is taken again.
  std::array<std::shared_mutex, ring_size> readers_;

  mutable std::mutex mutex_;
  std::size_t current_ = 0;
  Load used_;
  Hazards hazards_;
  /// A shader reports a bad index under its op's place here, plus one.
  std::vector<std::string> checked_ops_;
  /// Whether a shader has checked indices since the last report.
  bool unreported_ = false;
  /// Why the device is lost. Copying an exception cannot fail, as copying its message could.
  std::optional<Error> lost_;
  /// Whether the batch that is being recorded has a shader that has never run.
  bool new_shader_ = false;
  DeviceStats stats_;
  std::int64_t barriers_ = 0;
};

}  // namespace reel::vk
