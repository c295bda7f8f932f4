#include "padded_images.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace reel::cpu_backend {

PaddedImages::PaddedImages(CpuBackend& backend, const Tensor& images, const std::array<Reach, 3>& reach)
    : elements_(storage::dense(images)) {
  const std::int64_t batch = images.shape()[0];
  const std::int64_t channels = images.shape().back();
  std::array<std::int64_t, 3> before{};
  std::array<std::int64_t, 3> padded{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    before[axis] = std::max<std::int64_t>(-reach[axis].low, 0);
    padded[axis] = before[axis] + std::max(reach[axis].size, reach[axis].high);
  }
  const bool pads = padded[0] > reach[0].size || padded[1] > reach[1].size || padded[2] > reach[2].size;
  Tensor source;
  if (pads) {
    const TensorSpec spec{{batch, padded[0], padded[1], padded[2], channels}, images.dtype()};
    source = std::exchange(elements_, storage::allocate(backend, spec, "conv"));
  }
  image_stride_ = channels;
  for (std::size_t axis = 3; axis-- > 0;) {
    strides_[axis] = image_stride_;
    origin_ += before[axis] * image_stride_;
    image_stride_ *= padded[axis];
  }
  if (!pads || elements_.size() == 0) return;

  const std::size_t pixel = static_cast<std::size_t>(channels) * size_of(images.dtype());
  const std::size_t row = pixel * static_cast<std::size_t>(padded[2]);
  const std::size_t lead = pixel * static_cast<std::size_t>(before[2]);
  const std::size_t real = pixel * static_cast<std::size_t>(reach[2].size);
  backend.threads().for_ranges(
      batch * padded[0] * padded[1], strides_[1], [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) {
          const std::int64_t y = i % padded[1] - before[1];
          const std::int64_t z = i / padded[1] % padded[0] - before[0];
          std::byte* to = storage::address(elements_) + static_cast<std::size_t>(i) * row;
          if (y < 0 || y >= reach[1].size || z < 0 || z >= reach[0].size || real == 0) {
            std::memset(to, 0, row);
            continue;
          }
          const std::int64_t source_row =
              (i / (padded[0] * padded[1]) * reach[0].size + z) * reach[1].size + y;
          std::memset(to, 0, lead);
          std::memcpy(to + lead, storage::address(source) + static_cast<std::size_t>(source_row) * real,
                      real);
          std::memset(to + lead + real, 0, row - lead - real);
        }
      });
}

}  // namespace reel::cpu_backend
