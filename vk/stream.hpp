#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/device.hpp>
#include <reel/error.hpp>

#include "hazards.hpp"
#include "submissions.hpp"

namespace reel::vk {

/// Something that has to live until the device has finished the submission of some number.
struct Retired {
  std::shared_ptr<const void> object;
  std::int64_t last_use = 0;
};

/// The device's work, in the order given, from any thread. The host waits only to read, or when it is far
/// ahead of the device. A thread that waits to read holds only its own submission, so the others go on
/// recording.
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
  void copy(const Binding& from, const Binding& to);
  /// Writes mapped memory at once if the device is done with it. No command that reads it is recorded yet.
  void upload(const void* from, const Binding& to);
  /// Waits as `synchronize` does.
  void download(const Binding& from, void* to);

  /// Waits for all work, and throws the first bad index that a shader has met since the last time.
  void synchronize();
  /// Waits for all work, and leaves a bad index for later.
  void drain();

  /// Waits for what has been submitted, and makes the device lost for `reason`.
  void abandon(const char* reason) noexcept;

  void timestamp(const Timestamps& timestamps, Timestamps::Query query);
  /// Frees the staging memory that is not in use.
  void trim();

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
  /// Where a command goes, and where its share of the staging and spill buffers begins.
  struct Room {
    Submission* submission = nullptr;
    std::int64_t staging = 0;
    std::int64_t spill = 0;
  };

  template <class F>
  void guarded(const F& f);
  Room make_room(const Load& load);
  Region use(const Binding& binding, std::int64_t offset, std::int64_t most);
  Regions bind(const Dispatch& dispatch, bool checks);
  std::int64_t groups_in_piece(std::int64_t group_cost) const;
  void record_copy(const Region& from, const Region& to);
  void clear_fault();
  void order(std::span<const Access> command);
  std::uint32_t fault_tag(std::string_view op);
  void submit(const Semaphore& wait = {}, const Semaphore& signal = {});
  void finish(const Binding& from, void* to, bool throw_fault);

  const Context& context_;
  std::list<Retired> retired_;
  Pipelines pipelines_;
  /// What a shader reports of a bad index, and after it the placeholder for absent inputs.
  Buffer fault_;

  mutable std::mutex mutex_;
  DeviceStats stats_;
  Submissions submissions_;
  /// The submission of the last wait for the host's semaphore. Until then the host may read freed memory.
  std::int64_t last_wait_ = 0;
  Hazards hazards_;
  /// A shader reports a bad index under its op's place here, plus one.
  std::vector<std::string> checked_ops_;
  /// Whether a shader has checked indices since the last report.
  bool unreported_ = false;
  bool fault_cleared_ = false;
  /// Why the device is lost. Copying an exception cannot fail, as copying its message could.
  std::optional<Error> lost_;
  /// Whether the batch that is being recorded has a shader that has never run.
  bool new_shader_ = false;
  std::int64_t barriers_ = 0;
};

}  // namespace reel::vk
