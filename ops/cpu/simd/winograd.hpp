#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// Some channels of dense images `[batch, height, width, pixel_stride]`, cut into tiles at every second row
/// and column. Tile (i, j) of an image starts at pixel (2 i - top, 2 j - left), and what lies outside is
/// zero.
struct TiledImages {
  std::int64_t height;
  std::int64_t width;
  std::int64_t pixel_stride;
  std::int64_t channels;
  std::int64_t top;
  std::int64_t left;
  std::int64_t tiles_down;
  std::int64_t tiles_across;
};

/// 16 matrices with a column for each channel: element (row, channel) of matrix i is at
/// `i * plane + row * pitch + channel`. Rows hold whole registers.
struct TilePlanes {
  std::int64_t plane;
  std::int64_t pitch;
};

/// The transforms of Winograd's F(2 x 2, 3 x 3), y = A^T [(G g G^T) . (B^T d B)] A, across channels. Those of
/// images take the `count` tiles from `first` on, each of which is a row of the planes.
template <class T>
struct WinogradLoops {
  using OfImages = void (*)(const T* from, const TiledImages& images, std::int64_t first, std::int64_t count,
                            T* to, TilePlanes planes);

  /// B^T d B of tiles of 4 x 4 pixels.
  OfImages spread_patches;
  /// A d A^T of tiles of 2 x 2 pixels.
  OfImages spread_results;
  /// Writes A^T m A + bias to tiles of 2 x 2 pixels. `bias` may be null.
  void (*gather_results)(const T* from, TilePlanes planes, const T* bias, const TiledImages& images,
                         std::int64_t first, std::int64_t count, T* to);
  /// G g G^T of one row of `channels` filters, whose tap t is at `from + t * tap_stride`.
  void (*spread_filters)(const T* from, std::int64_t tap_stride, std::int64_t channels, T* to,
                         std::int64_t plane);
  /// G^T u G, where u is the sum of `parts` such rows that lie `part_stride` apart.
  void (*gather_filters)(const T* from, std::int64_t plane, std::int64_t parts, std::int64_t part_stride,
                         std::int64_t channels, T* to, std::int64_t tap_stride);

  template <Isa>
  static const WinogradLoops& get();
};

}  // namespace reel::cpu_backend
