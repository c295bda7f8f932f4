#pragma once

#include <array>
#include <cstdint>

#include "backend.hpp"

namespace reel::cpu_backend {

/// Images `[batch, depth, height, width, channels]` with zeros around them, so that a window never has to ask
/// whether it is inside. Without any padding they are the tensor itself.
class PaddedImages {
 public:
  /// The positions from `low` up to `high` of an axis of `size` must be readable.
  struct Reach {
    std::int64_t size;
    std::int64_t low;
    std::int64_t high;
  };

  PaddedImages(CpuBackend& backend, const Tensor& images, const std::array<Reach, 3>& reach);

  /// Position zero of the first image; the padding before it is at negative offsets.
  template <class T>
  const T* origin() const {
    return storage::address<const T>(elements_) + origin_;
  }
  std::int64_t image_stride() const noexcept { return image_stride_; }
  std::int64_t stride(std::size_t axis) const noexcept { return strides_[axis]; }

 private:
  Tensor elements_;
  std::int64_t origin_ = 0;
  std::int64_t image_stride_ = 0;
  std::array<std::int64_t, 3> strides_{};
};

}  // namespace reel::cpu_backend
