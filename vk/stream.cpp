#include "stream.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <reel/detail/message.hpp>

#include "allocator.hpp"
#include "exit_guard.hpp"

namespace reel::vk {
namespace {

constexpr std::int64_t spill_bytes = Batch::capacity * alignment;
/// An idle device gets a batch as soon as it holds a multiple of this many commands.
constexpr int eager_commands = 32;
/// Copying a byte takes about as long as this many floating-point operations.
constexpr std::int64_t byte_cost = 16;

/// What spirv/common/indices.glsl writes.
struct Fault {
  std::uint32_t tag;
  std::uint32_t limit;
  std::uint32_t low;
  std::uint32_t high;
};

Region part(const Region& region, std::int64_t offset, std::int64_t most) {
  return {region.buffer, region.offset + offset, std::min(most, region.bytes - offset)};
}

}  // namespace

Stream::Stream(const Context& context, std::span<const std::byte> pipeline_cache)
    : context_(context),
      pipelines_(context, pipeline_cache),
      staging_(context, ring_size * context.tuning.staging_bytes, Placement::host),
      spill_(context, alignment + ring_size * spill_bytes, Placement::host_to_device),
      fault_(context, alignment, Placement::host),
      reports_(context, ring_size * alignment, Placement::host) {
  batches_.reserve(ring_size);
  for (int i = 0; i < ring_size; ++i) batches_.emplace_back(context, pipelines_);
  std::memset(fault_.at(0), 0, alignment);
  fault_.flush(0, alignment);
}

Stream::~Stream() { wait_for_batches(); }

void Stream::wait_for_batches() noexcept {
  for (Batch& batch : batches_) {
    try {
      batch.wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device has stopped working.
    }
  }
}

template <class F>
void Stream::guarded(const F& f) {
  const std::scoped_lock lock(mutex_);
  if (!lost_) {
    try {
      return f();
    } catch (const InvalidArgument&) {
      throw;
    } catch (const Error& error) {
      lost_ = error;
      wait_for_batches();  // From here on, memory can be freed without asking.
    }
  }
  detail::fail<DeviceLost>(context_.name, "the device is lost, and so are its tensors (", lost_->what(), ")");
}

Stream::Room Stream::start_of_batch() const {
  const auto index = static_cast<std::int64_t>(current_);
  // The spill buffer starts with the placeholder for absent inputs.
  return {index * context_.tuning.staging_bytes, alignment + index * spill_bytes};
}

Stream::Room Stream::make_room(const Load& load) {
  const Load needed{load.cost, round_up(load.staging_bytes, alignment),
                    round_up(load.spill_bytes, alignment)};
  if (const Batch& batch = batches_[current_]; batch.recording()) {
    const bool full = batch.commands() == Batch::capacity ||
                      used_.cost + needed.cost > context_.max_submission_cost ||
                      used_.staging_bytes + needed.staging_bytes > context_.tuning.staging_bytes ||
                      used_.spill_bytes + needed.spill_bytes > spill_bytes;
    if (full ||
        (batch.commands() % eager_commands == 0 && batches_[(current_ + ring_size - 1) % ring_size].done()))
      submit();
  }
  if (Batch& batch = batches_[current_]; !batch.recording()) {
    if (!batch.done()) ++stats_.waits;
    batch.wait();
    const std::scoped_lock unread(readers_[current_]);
    batch.begin();
    used_ = {};
  }
  const Room start = start_of_batch();
  const Room room{start.staging + used_.staging_bytes, start.spill + used_.spill_bytes};
  used_ = {used_.cost + needed.cost, used_.staging_bytes + needed.staging_bytes,
           used_.spill_bytes + needed.spill_bytes};
  return room;
}

void Stream::order(std::span<const Access> command) {
  if (!hazards_.add(command)) return;
  batches_[current_].barrier();
  ++barriers_;
}

void Stream::submit(const Semaphore& wait, const Semaphore& signal) {
  if (stats_.submits >= context_.tuning.submits_until_lost) check(VK_ERROR_DEVICE_LOST, "vkQueueSubmit");
  const Room start = start_of_batch();
  staging_.flush(start.staging, used_.staging_bytes);
  spill_.flush(start.spill, used_.spill_bytes);
  batches_[current_].submit(wait, signal);
  if (std::exchange(new_shader_, false)) {
    // A software driver compiles a shader when it first runs, and crashes if the process exits meanwhile. On
    // a host's queue the batch might be waiting for the host.
    if (!context_.adapter.info.is_gpu && !context_.adopted()) batches_[current_].wait();
    ExitGuard::renew();
  }
  ++stats_.submits;
  current_ = (current_ + 1) % ring_size;
}

bool Stream::finished(std::int64_t submits) {
  if (submits > stats_.submits) return false;
  // A fence covers all earlier submissions, and a batch is used again only once it is done.
  return submits == 0 || submits + ring_size <= stats_.submits ||
         batches_[static_cast<std::size_t>((submits - 1) % ring_size)].done();
}

/// Waits for the work so far, and reads `from`, which may be empty and fits one batch.
void Stream::finish(const Region& from, void* to, bool throw_fault) {
  std::shared_lock<std::shared_mutex> reading;
  std::size_t last = 0;
  Room room{};
  bool report = false;
  guarded([&] {
    report = throw_fault && std::exchange(unreported_, false);
    if (from.bytes > 0 || report)
      room = make_room({.cost = from.bytes * byte_cost, .staging_bytes = from.bytes});
    if (from.bytes > 0) record_copy(from, staging_.region(room.staging, from.bytes));
    if (report) {
      const Access fault{fault_.region(0, sizeof(Fault)), true};
      record_copy(fault.region,
                  reports_.region(static_cast<std::int64_t>(current_) * alignment, sizeof(Fault)));
      order({&fault, 1});
      batches_[current_].clear(fault.region);
    }
    if (batches_[current_].recording()) {
      submit();
    } else if (finished(stats_.submits)) {
      return;
    }
    ++stats_.waits;
    last = (current_ + ring_size - 1) % ring_size;
    reading = std::shared_lock(readers_[last]);
  });

  Fault fault{};
  if (reading) {
    try {
      batches_[last].wait_for_fence();
      if (report) reports_.read(static_cast<std::int64_t>(last) * alignment, sizeof(fault), &fault);
      if (from.bytes > 0 && fault.tag == 0) staging_.read(room.staging, from.bytes, to);
    } catch (const Error&) {
      reading.unlock();
      guarded([] { throw; });
    }
    reading.unlock();
  }
  retire({});
  if (fault.tag == 0) return;
  const std::scoped_lock lock(mutex_);
  const auto index = static_cast<std::int64_t>(std::uint64_t{fault.high} << 32U | fault.low);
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
  const bool checks = !dispatch.checked_op.empty();
  Regions regions{};
  std::array<Access, binding_count> accesses{};
  std::size_t access_count = 0;
  const auto bind = [&](std::size_t binding, const Region& region, bool written) {
    regions[binding] = region;
    accesses[access_count++] = {region, written};
  };
  const Region placeholder = spill_.region(0, alignment);
  for (std::size_t i = 0; i < dispatch.bindings.size(); ++i) {
    const Binding& binding = dispatch.bindings[i];
    if (binding.allocation != nullptr) {
      bind(i, part(binding.allocation->region, binding.offset, binding.bytes), binding.written);
    } else if (binding.written) {
      bind(i, fault_.region(0, alignment), true);  // The placeholder of an empty output counts as written.
    } else if (binding.used) {
      regions[i] = placeholder;
    }
  }
  if (checks) bind(fault_binding, fault_.region(0, alignment), true);

  std::array<std::uint32_t, pushed_words> pushed{};
  std::copy_n(dispatch.words.begin(), pushed_words, pushed.begin());
  const std::size_t spilled =
      (std::max(dispatch.word_count, pushed_words) - pushed_words) * sizeof(std::uint32_t);
  const std::int64_t most_groups = std::clamp<std::int64_t>(
      context_.max_submission_cost / std::max<std::int64_t>(dispatch.group_cost, 1), 1, context_.max_groups);
  const std::size_t known = pipelines_.size();
  VkPipeline pipeline = pipelines_.get(dispatch.variant);
  const bool compiled = pipelines_.size() != known;

  guarded([&] {
    if (checks) pushed[fault_tag_word] = fault_tag(dispatch.checked_op);
    unreported_ |= checks;
    for (std::int64_t first = 0; first < dispatch.groups; first += most_groups) {
      const std::int64_t groups = std::min(most_groups, dispatch.groups - first);
      const Load load{.cost = groups * dispatch.group_cost,
                      .spill_bytes = static_cast<std::int64_t>(spilled)};
      const Room room = make_room(load);
      std::memcpy(spill_.at(room.spill), &dispatch.words[pushed_words], spilled);
      regions[spill_binding] = spilled > 0 ? spill_.region(room.spill, load.spill_bytes) : placeholder;
      pushed[first_group_word] = static_cast<std::uint32_t>(first);
      order({accesses.data(), access_count});
      batches_[current_].dispatch(pipeline, regions, pushed.data(), groups);
      new_shader_ |= compiled;
      ++stats_.dispatches;
    }
  });
}

void Stream::record_copy(const Region& from, const Region& to) {
  order(std::array<Access, 2>{{{from, false}, {to, true}}});
  batches_[current_].copy(from, to);
}

void Stream::copy(const Region& from, const Region& to) {
  const std::int64_t most = std::max(context_.max_submission_cost / byte_cost, alignment);
  guarded([&] {
    for (std::int64_t done = 0; done < from.bytes; done += most) {
      const Region source = part(from, done, most);
      make_room({.cost = source.bytes * byte_cost});
      record_copy(source, part(to, done, most));
    }
  });
}

void Stream::upload(const void* from, const Region& to) {
  guarded([&] {
    for (std::int64_t done = 0; done < to.bytes; done += context_.tuning.staging_bytes) {
      const Region target = part(to, done, context_.tuning.staging_bytes);
      const Room room = make_room({.cost = target.bytes * byte_cost, .staging_bytes = target.bytes});
      std::memcpy(staging_.at(room.staging), static_cast<const std::byte*>(from) + done,
                  static_cast<std::size_t>(target.bytes));
      record_copy(staging_.region(room.staging, target.bytes), target);
    }
  });
}

void Stream::download(const Region& from, void* to) {
  for (std::int64_t done = 0; done < from.bytes; done += context_.tuning.staging_bytes)
    finish(part(from, done, context_.tuning.staging_bytes), static_cast<std::byte*>(to) + done, true);
}

void Stream::synchronize() { finish({}, nullptr, true); }

void Stream::drain() { finish({}, nullptr, false); }

void Stream::abandon(const char* reason) noexcept {
  const std::scoped_lock lock(mutex_);
  wait_for_batches();
  lost_.emplace(reason);
}

void Stream::timestamp(VkQueryPool pool, std::uint32_t query) {
  guarded([&] {
    make_room({});
    batches_[current_].timestamp(pool, query);
  });
}

void Stream::wait(const Semaphore& semaphore) {
  guarded([&] {
    if (batches_[current_].recording()) submit();
    make_room({});
    submit(semaphore, {});
  });
}

void Stream::signal(const Semaphore& semaphore) {
  guarded([&] {
    if (!batches_[current_].recording()) make_room({});
    submit({}, semaphore);
  });
  retire({});
}

void Stream::retire(std::list<Retired> objects) noexcept {
  if (ExitGuard::is_forked()) return;
  std::list<Retired> expired;  // Outlives the lock: dropping these runs the host's code.
  const std::scoped_lock lock(mutex_);
  for (Retired& retired : objects)
    retired.submits = stats_.submits + (batches_[current_].recording() ? 1 : 0);
  retired_.splice(retired_.end(), objects);
  try {
    while (!retired_.empty() && (lost_ || finished(retired_.front().submits)))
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
