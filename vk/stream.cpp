#include "stream.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>
#include <reel/kernels/linalg.hpp>

#include "allocator.hpp"
#include "exit_guard.hpp"
#include "module.hpp"

namespace reel::vk {
namespace {

/// Copying a byte takes about as long as this many floating-point operations.
constexpr std::int64_t byte_cost = 16;

/// What spirv/common/indices.glsl writes.
struct Fault {
  std::uint32_t tag;
  std::uint32_t limit;
  std::uint32_t low;
  std::uint32_t high;
  /// See `with_bounds_checks`.
  std::uint32_t overrun;
};
static_assert(offsetof(Fault, overrun) == overrun_word * sizeof(std::uint32_t));

/// The host's address of the bytes, or null.
std::byte* mapped_address(const Binding& binding) {
  const Block* block = binding.allocation->block;
  if (block == nullptr || !block->buffer.mapped()) return nullptr;
  return block->buffer.at(binding.allocation->region.offset + binding.offset);
}

}  // namespace

Stream::Stream(const Context& context, std::span<const std::byte> pipeline_cache)
    : context_(context),
      pipelines_(context, pipeline_cache),
      fault_(context, 2 * alignment, Placement::device),
      submissions_(context, pipelines_, stats_) {}

Stream::~Stream() { submissions_.wait_for_all(); }

template <class F>
void Stream::guarded(const F& f) {
  const std::scoped_lock lock(mutex_);
  if (!lost_) {
    try {
      return f();
    } catch (const InvalidArgument&) {
      throw;
    } catch (const NoRoom& error) {
      throw OutOfMemory(error.what());
    } catch (const Error& error) {
      lost_ = error;
      submissions_.wait_for_all();  // From here on, memory can be freed without asking.
    }
  }
  detail::fail<DeviceLost>(context_.name, "the device is lost, and so are its tensors (", lost_->what(), ")");
}

Stream::Room Stream::make_room(const Load& load) {
  const Load needed{load.cost, round_up(load.staging_bytes, alignment),
                    round_up(load.spill_bytes, alignment)};
  if (submissions_.open() != nullptr && !submissions_.should_add(needed)) submit();
  if (submissions_.open() == nullptr) submissions_.begin(needed, Submissions::Throttle::on);
  Load& used = submissions_.open()->used;
  const Room room{submissions_.open(), used.staging_bytes, used.spill_bytes};
  used = {used.cost + needed.cost, used.staging_bytes + needed.staging_bytes,
          used.spill_bytes + needed.spill_bytes};
  return room;
}

void Stream::order(std::span<const Access> command) {
  if (!hazards_.add(command)) return;
  submissions_.open()->batch.barrier();
  ++barriers_;
}

/// At most `most` bytes from `offset` on, for a command of the open submission.
Region Stream::use(const Binding& binding, std::int64_t offset, std::int64_t most) {
  binding.allocation->last_use = submissions_.latest_number();
  const Region& whole = binding.allocation->region;
  return {whole.buffer, whole.offset + binding.offset + offset, std::min(most, binding.bytes - offset)};
}

void Stream::clear_fault() {
  const Access fault{fault_.region(0, sizeof(Fault)), true};
  order({&fault, 1});
  submissions_.open()->batch.clear(fault.region);
  fault_cleared_ = true;
}

void Stream::submit(const Semaphore& wait, const Semaphore& signal) {
  submissions_.submit(wait, signal);
  if (!std::exchange(new_shader_, false)) return;
  // A software driver compiles a shader when it first runs, and crashes if the process exits meanwhile. On a
  // host's queue the batch might be waiting for the host.
  if (!context_.adapter.info.is_gpu && !context_.adopted()) submissions_.latest()->batch.wait();
  ExitGuard::renew();
}

/// Waits for the work so far, and reads `from`, which may be empty and fits one submission.
void Stream::finish(const Binding& from, void* to, bool throw_fault) {
  Room room;
  bool report = false;
  guarded([&] {
    report = throw_fault && unreported_;
    if (from.bytes > 0 || report) {
      room = make_room({.cost = from.bytes * byte_cost, .staging_bytes = alignment + from.bytes});
      const auto staged = [&](std::int64_t offset, std::int64_t bytes) {
        return room.submission->staging->region(room.staging + offset, bytes);
      };
      if (from.bytes > 0) record_copy(use(from, 0, from.bytes), staged(alignment, from.bytes));
      if (report) {
        record_copy(fault_.region(0, sizeof(Fault)), staged(0, sizeof(Fault)));
        clear_fault();
        unreported_ = false;
      }
    }
    if (submissions_.open() != nullptr) {
      submit();
    } else if (submissions_.finished(submissions_.latest_number())) {
      return;
    }
    ++stats_.waits;
    room.submission = submissions_.latest();
    ++room.submission->readers;
  });

  Fault fault{};
  if (Submission* awaited = room.submission) {
    try {
      awaited->batch.wait_for_fence();
      if (report) awaited->staging->read(room.staging, sizeof(fault), &fault);
      if (from.bytes > 0 && fault.tag == 0) awaited->staging->read(room.staging + alignment, from.bytes, to);
    } catch (const Error&) {
      guarded([] { throw; });
    }
    const std::scoped_lock lock(mutex_);
    --awaited->readers;
  }
  retire({});
  if (fault.overrun != 0)
    detail::fail<DeviceError>(context_.name, "a shader went beyond its binding ", fault.overrun - 1);
  if (fault.tag == 0) return;
  const std::scoped_lock lock(mutex_);
  const auto index = static_cast<std::int64_t>(std::uint64_t{fault.high} << 32U | fault.low);
  if (fault.limit == UINT32_MAX) kernels::refuse_matrix(checked_ops_.at(fault.tag - 1), index);
  detail::fail(checked_ops_.at(fault.tag - 1), "index ", index, " is out of range for an axis of size ",
               fault.limit);
}

std::uint32_t Stream::fault_tag(std::string_view op) {
  auto found = std::ranges::find(checked_ops_, op);
  if (found == checked_ops_.end()) found = checked_ops_.emplace(found, op);
  return static_cast<std::uint32_t>(found - checked_ops_.begin()) + 1;
}

void Stream::dispatch(const Dispatch& dispatch) {
  if (context_.tuning.divert) return context_.tuning.divert(dispatch.variant);
  const bool checks = !dispatch.checked_op.empty() || context_.tuning.checks_bounds;
  std::array<std::uint32_t, pushed_words> pushed{};
  std::copy_n(dispatch.words.begin(), pushed_words, pushed.begin());
  const auto spilled = static_cast<std::int64_t>(
      (std::max(dispatch.word_count, pushed_words) - pushed_words) * sizeof(std::uint32_t));
  const std::size_t known = pipelines_.size();
  VkPipeline pipeline = pipelines_.get(dispatch.variant);
  const bool compiled = pipelines_.size() != known;

  guarded([&] {
    if (!dispatch.checked_op.empty()) pushed[fault_tag_word] = fault_tag(dispatch.checked_op);
    for (std::int64_t first = 0, groups = 0; first < dispatch.groups; first += groups) {
      groups = std::min(dispatch.groups - first, groups_in_piece(dispatch.group_cost));
      const Room room = make_room({.cost = groups * dispatch.group_cost, .spill_bytes = spilled});
      if (checks && !fault_cleared_) clear_fault();
      unreported_ |= checks;
      Regions regions = bind(dispatch, checks);
      if (const Buffer& spill = room.submission->spill; spilled > 0) {
        std::memcpy(spill.at(room.spill), &dispatch.words[pushed_words], static_cast<std::size_t>(spilled));
        regions[spill_binding] = spill.region(room.spill, spilled);
      }
      pushed[first_group_word] = static_cast<std::uint32_t>(first);
      room.submission->batch.dispatch(pipeline, regions, pushed.data(), groups);
      new_shader_ |= compiled;
      ++stats_.dispatches;
    }
  });
}

std::int64_t Stream::groups_in_piece(std::int64_t group_cost) const {
  // Fewer groups than the device runs at once would take no less time.
  constexpr std::int64_t resident_groups = 2;
  const std::int64_t least = context_.submission_seconds ? resident_groups * context_.traits.sizes.units : 1;
  return std::min(std::max(submissions_.budget() / std::max<std::int64_t>(group_cost, 1), least),
                  context_.max_groups);
}

/// The regions of a dispatch, after any barrier that they call for.
Regions Stream::bind(const Dispatch& dispatch, bool checks) {
  Regions regions{};
  std::array<Access, binding_count> accesses{};
  std::size_t access_count = 0;
  const auto access = [&](std::size_t binding, const Region& region, bool written) {
    regions[binding] = region;
    accesses[access_count++] = {region, written};
  };
  const Region placeholder = fault_.region(alignment, alignment);
  for (std::size_t i = 0; i < dispatch.bindings.size(); ++i) {
    const Binding& binding = dispatch.bindings[i];
    if (binding.allocation != nullptr) {
      access(i, use(binding, 0, binding.bytes), binding.written);
    } else if (binding.written) {
      access(i, fault_.region(0, alignment), true);  // The placeholder of an empty output counts as written.
    } else if (binding.used) {
      regions[i] = placeholder;
    }
  }
  if (checks) access(fault_binding, fault_.region(0, alignment), true);
  regions[spill_binding] = placeholder;
  order({accesses.data(), access_count});
  return regions;
}

void Stream::record_copy(const Region& from, const Region& to) {
  order(std::array<Access, 2>{{{from, false}, {to, true}}});
  submissions_.open()->batch.copy(from, to);
}

void Stream::copy(const Binding& from, const Binding& to) {
  guarded([&] {
    for (std::int64_t done = 0, bytes = 0; done < from.bytes; done += bytes) {
      bytes = std::min(from.bytes - done, std::max(submissions_.budget() / byte_cost, alignment));
      make_room({.cost = bytes * byte_cost});
      record_copy(use(from, done, bytes), use(to, done, bytes));
    }
  });
}

void Stream::upload(const void* from, const Binding& to) {
  std::byte* mapped = mapped_address(to);
  guarded([&] {
    if (mapped != nullptr && submissions_.finished(std::max(to.allocation->last_use, last_wait_))) return;
    mapped = nullptr;
    for (std::int64_t done = 0, bytes = 0; done < to.bytes; done += bytes) {
      bytes = std::min(to.bytes - done, context_.tuning.staging_bytes);
      const Room room = make_room({.cost = bytes * byte_cost, .staging_bytes = bytes});
      const Buffer& staging = *room.submission->staging;
      std::memcpy(staging.at(room.staging), static_cast<const std::byte*>(from) + done,
                  static_cast<std::size_t>(bytes));
      record_copy(staging.region(room.staging, bytes), use(to, done, bytes));
    }
  });
  if (mapped != nullptr) std::memcpy(mapped, from, static_cast<std::size_t>(to.bytes));
}

void Stream::download(const Binding& from, void* to) {
  if (const std::byte* mapped = mapped_address(from);
      mapped != nullptr && from.allocation->block->buffer.cached()) {
    synchronize();
    std::memcpy(to, mapped, static_cast<std::size_t>(from.bytes));
    return;
  }
  const std::int64_t most = context_.tuning.staging_bytes;
  for (std::int64_t done = 0; done < from.bytes; done += most)
    finish({from.allocation, from.offset + done, std::min(most, from.bytes - done)},
           static_cast<std::byte*>(to) + done, true);
}

void Stream::synchronize() { finish({}, nullptr, true); }

void Stream::drain() { finish({}, nullptr, false); }

void Stream::abandon(const char* reason) noexcept {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!detail::platform::other_threads_were_ended()) {
    lock.lock();
    submissions_.wait_for_all();
  }
  lost_.emplace(reason);
}

void Stream::timestamp(const Timestamps& timestamps, Timestamps::Query query) {
  guarded([&] { make_room({}).submission->batch.timestamp(timestamps, query); });
}

void Stream::trim() {
  const std::scoped_lock lock(mutex_);
  submissions_.trim();
}

void Stream::wait(const Semaphore& semaphore) {
  guarded([&] {
    if (submissions_.open() != nullptr) submit();
    last_wait_ = submissions_.begin({}, Submissions::Throttle::off).number;
    submit(semaphore, {});
  });
}

void Stream::signal(const Semaphore& semaphore) {
  guarded([&] {
    if (submissions_.open() == nullptr) submissions_.begin({}, Submissions::Throttle::off);
    submit({}, semaphore);
  });
  retire({});
}

void Stream::retire(std::list<Retired> objects) noexcept {
  if (ExitGuard::is_forked()) return;
  std::list<Retired> expired;  // Outlives the lock: dropping these runs the host's code.
  const std::scoped_lock lock(mutex_);
  for (Retired& retired : objects) retired.last_use = submissions_.latest_number();
  retired_.splice(retired_.end(), objects);
  try {
    while (!retired_.empty() && (lost_ || submissions_.finished(retired_.front().last_use)))
      expired.splice(expired.end(), retired_, retired_.begin());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next wait reports a lost device.
  }
}

DeviceStats Stream::stats() const {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

std::int64_t Stream::barriers() const {
  const std::scoped_lock lock(mutex_);
  return barriers_;
}

}  // namespace reel::vk
