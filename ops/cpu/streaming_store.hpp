#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <reel/detail/sizes.hpp>

#include "backend.hpp"
#include "simd/copy.hpp"

namespace reel::cpu_backend {

/// Writes one thread's part of a result. A result that is too large to stay in the caches is written with
/// streaming (non-temporal) stores: an ordinary store first reads the line that it overwrites, and evicts the
/// inputs.
class StreamingStore {
 public:
  static constexpr std::int64_t least_streamed_bytes = std::int64_t{12} << 20U;
  static constexpr std::int64_t buffer_bytes = 8192;
  /// A cache line that is streamed in parts costs more than one that is read first.
  static constexpr std::int64_t least_streamed_run = 256;

  /// For a result of this size, which shares its memory with no input.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  StreamingStore(const CpuBackend& backend, std::int64_t bytes)
      : loops_(bytes >= least_streamed_bytes ? &backend.loops<CopyLoops<float>>() : nullptr) {}
  /// For output `i` of a call.
  explicit StreamingStore(const KernelCall& call, std::size_t i = 0)
      : StreamingStore(CpuBackend::of(call), fresh_bytes(call, call.outputs[i])) {}
  StreamingStore(const StreamingStore&) = delete;
  StreamingStore& operator=(const StreamingStore&) = delete;
  ~StreamingStore() {
    if (streams()) loops_->fence();
  }

  bool streams() const noexcept { return loops_ != nullptr; }

  /// `memcpy` into the result.
  void copy(void* to, const void* from, std::int64_t bytes) const {
    if (streams() && bytes >= least_streamed_run) return loops_->stream(from, to, bytes);
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }

  /// Fills rows `begin` to `end` of `y`, each of `length` elements, by calls of `f(first, rows, to)`, which
  /// writes those rows to `to`.
  template <class T, class F>
  void write(T* y, std::int64_t begin, std::int64_t end, std::int64_t length, const F& f) {
    const std::int64_t row_bytes = length * std::int64_t{sizeof(T)};
    if (!streams() || row_bytes > buffer_bytes) return f(begin, end - begin, y + begin * length);
    constexpr std::int64_t chunk_bytes = 1024;  // Short, so that loads and stores overlap.
    const std::int64_t chunk = std::max<std::int64_t>(chunk_bytes / row_bytes, 1);
    for (; begin < end; begin += chunk) {
      const std::int64_t rows = std::min(chunk, end - begin);
      f(begin, rows, reinterpret_cast<T*>(buffer_.data()));
      copy(y + begin * length, buffer_.data(), rows * row_bytes);
    }
  }

 private:
  /// The size of `y`; or 0 if it overwrites an input, whose lines are in the cache already.
  static std::int64_t fresh_bytes(const KernelCall& call, const Tensor& y) {
    const std::int64_t bytes = detail::byte_size(y);
    if (bytes < least_streamed_bytes) return bytes;
    for (int i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs.has(i) && storage::buffer(call.inputs[i]) == storage::buffer(y)) return 0;
    }
    return bytes;
  }

  const CopyLoops<float>* loops_;
  alignas(64) std::array<std::byte, buffer_bytes> buffer_;
};

}  // namespace reel::cpu_backend
