#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <reel/detail/sizes.hpp>

#include "backend.hpp"
#include "simd/copy.hpp"

namespace reel::cpu_backend {

/// One thread's way to write a result. One that is too large to stay in the caches is streamed past them: an
/// ordinary store first reads the line that it overwrites, and pushes the inputs out.
class Outlet {
 public:
  static constexpr std::int64_t least_streamed_bytes = std::int64_t{12} << 20U;
  static constexpr std::int64_t buffer_bytes = 8192;

  /// For a result of this size, which shares its memory with no input.
  Outlet(const CpuBackend& backend, std::int64_t bytes)  // NOLINT(cppcoreguidelines-pro-type-member-init)
      : loops_(bytes >= least_streamed_bytes ? &backend.loops<CopyLoops<float>>() : nullptr) {}
  /// For output `i` of a call.
  explicit Outlet(const KernelCall& call, std::size_t i = 0)
      : Outlet(CpuBackend::of(call), fresh_bytes(call, call.outputs[i])) {}
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet() {
    if (streams()) loops_->fence();
  }

  bool streams() const noexcept { return loops_ != nullptr; }

  /// `memcpy` into the result.
  void copy(void* to, const void* from, std::int64_t bytes) const {
    // A line that is streamed in parts costs more than one that is read first.
    if (streams() && bytes >= 256) return loops_->stream(from, to, bytes);
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }

  /// Fills rows `begin` to `end` of `y`, each of `length` elements, by calls of `f(first, rows, to)`, which
  /// writes those rows to `to`.
  template <class T, class F>
  void write(T* y, std::int64_t begin, std::int64_t end, std::int64_t length, const F& f) {
    const std::int64_t row_bytes = length * std::int64_t{sizeof(T)};
    if (!streams() || row_bytes > buffer_bytes) return f(begin, end - begin, y + begin * length);
    // Short turns keep reading and writing going at the same time.
    const std::int64_t turn = std::max<std::int64_t>(1024 / row_bytes, 1);
    for (; begin < end; begin += turn) {
      const std::int64_t rows = std::min(turn, end - begin);
      f(begin, rows, reinterpret_cast<T*>(buffer_.data()));
      copy(y + begin * length, buffer_.data(), rows * row_bytes);
    }
  }

 private:
  static std::int64_t fresh_bytes(const KernelCall& call, const Tensor& y) {
    const std::int64_t bytes = detail::byte_size(y);
    for (int i = 0; bytes >= least_streamed_bytes && i < call.inputs.size(); ++i) {
      if (call.inputs.has(i) && storage::buffer(call.inputs[i]) == storage::buffer(y)) return 0;
    }
    return bytes;
  }

  const CopyLoops<float>* loops_;
  alignas(64) std::array<std::byte, buffer_bytes> buffer_;
};

}  // namespace reel::cpu_backend
