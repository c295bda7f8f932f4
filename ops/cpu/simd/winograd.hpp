#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// Some channels of dense images `[batch, height, width, pixel_stride]`, cut into tiles at every m-th row
/// and column. Tile (i, j) of an image starts at pixel (m i - top, m j - left), and what lies outside is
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

/// (m + 2)^2 matrices with a column for each channel: element (row, channel) of matrix i is at
/// `i * plane + row * pitch + channel`. Rows hold whole registers.
struct TilePlanes {
  std::int64_t plane;
  std::int64_t pitch;
};

/// The transforms of Winograd's F(m x m, 3 x 3), y = A^T [(G g G^T) . (B^T d B)] A, across channels. Those of
/// images take the `count` tiles from `first` on, each of which is a row of the planes.
template <class T>
struct WinogradTransforms {
  using OfImages = void (*)(const T* from, const TiledImages& images, std::int64_t first, std::int64_t count,
                            T* to, TilePlanes planes);

  /// B^T d B of tiles of m + 2 pixels a side.
  OfImages spread_patches;
  /// A d A^T of tiles of m pixels a side.
  OfImages spread_results;
  /// Writes A^T m A + bias to tiles of m pixels a side. `bias` may be null.
  void (*gather_results)(const T* from, TilePlanes planes, const T* bias, const TiledImages& images,
                         std::int64_t first, std::int64_t count, T* to);
  /// G g G^T of one row of `channels` filters, whose tap t is at `from + t * tap_stride`.
  void (*spread_filters)(const T* from, std::int64_t tap_stride, std::int64_t channels, T* to,
                         std::int64_t plane);
  /// G^T u G, where u is the sum of `parts` such rows that lie `part_stride` apart.
  void (*gather_filters)(const T* from, std::int64_t plane, std::int64_t parts, std::int64_t part_stride,
                         std::int64_t channels, T* to, std::int64_t tap_stride);
};

template <class T>
struct WinogradLoops {
  /// For m = 2 and m = 4.
  WinogradTransforms<T> small;
  WinogradTransforms<T> large;

  template <Isa>
  static const WinogradLoops& get();
};

}  // namespace reel::cpu_backend
