#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <reel/device.hpp>

#include "batch.hpp"
#include "hazards.hpp"

namespace reel::vk {

/// The device's work, in the order given, from any thread. It is recorded into a ring of batches, each with
/// its share of the staging and spill buffers, and the host waits only to read or when the whole ring is in
/// flight.
///
/// If recording or submitting fails, work that tensors rely on is gone: the device then counts as lost.
class Stream {
 public:
  explicit Stream(const Context& context);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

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

  /// Dispatches, submits and waits.
  DeviceStats stats() const;

 private:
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
  void submit();
  void finish();
  void wait_for_batches() noexcept;
  void throw_fault();

  const Context& context_;
  Pipelines pipelines_;
  Buffer staging_;
  Buffer spill_;
  Buffer fault_;
  std::vector<Batch> batches_;

  mutable std::mutex mutex_;
  std::size_t current_ = 0;
  Load used_;
  Hazards hazards_;
  /// A shader reports a bad index under its op's place here, plus one.
  std::vector<std::string> checked_ops_;
  std::string lost_;
  DeviceStats stats_;
};

}  // namespace reel::vk
