#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <reel/shape.hpp>

namespace reel::cpu_backend {

/// A row-major walk over some axes of N arrays at once. Axes of size 1 are dropped, and neighbours that are
/// evenly spaced in every array are merged, so that the innermost run is as long as it can be.
template <std::size_t N, int Capacity = 2 * max_rank>
class Walk {
 public:
  using Offsets = std::array<std::int64_t, N>;

  struct Axis {
    std::int64_t size;
    Offsets strides;
  };

  /// `rows` runs of `length` steps along the two innermost axes.
  struct Tile {
    std::int64_t position;  ///< Of the first step, in the whole walk.
    Offsets offsets;
    std::int64_t rows;
    std::int64_t length;
  };

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): small ops would spend much of their time on the
  // zeros.
  Walk() {
    axes_[0] = {1, {}};
    axes_[1] = {1, {}};
  }

  /// Appends an axis inside those so far.
  Walk& add(std::int64_t size, const Offsets& strides) noexcept {
    if (size == 1) return *this;
    count_ *= size;
    bool merges = rank() > 0;
    for (std::size_t i = 0; merges && i < N; ++i) merges = inner().strides[i] == size * strides[i];
    if (merges) {
      axes_[end_ - 1] = {inner().size * size, strides};
    } else {
      axes_[end_++] = {size, strides};
    }
    return *this;
  }

  std::int64_t count() const noexcept { return count_; }
  int rank() const noexcept { return static_cast<int>(end_) - 2; }
  const Axis& axis(int i) const noexcept { return axes_[static_cast<std::size_t>(i) + 2]; }
  /// The innermost axis and the one around it; of size 1 where the rank is too low.
  const Axis& inner() const noexcept { return axes_[end_ - 1]; }
  const Axis& row() const noexcept { return axes_[end_ - 2]; }

  /// Where step `position` is in each array.
  Offsets at(std::int64_t position) const noexcept {
    Offsets offsets{};
    for (std::size_t a = end_ - 1; position > 0; --a) {
      const bool last = position < axes_[a].size;
      const std::int64_t index = last ? position : position % axes_[a].size;
      position = last ? 0 : position / axes_[a].size;
      for (std::size_t i = 0; i < N; ++i) offsets[i] += index * axes_[a].strides[i];
    }
    return offsets;
  }

  /// Covers the steps from `begin` to `end` with tiles of at most `limit` steps, and calls `f` on each in
  /// order.
  template <class F>
  void for_tiles(std::int64_t begin, std::int64_t end, std::int64_t limit, const F& f) const {
    if (begin >= end) return;
    // An odometer, so that only the first tile costs divisions.
    std::array<std::int64_t, capacity> index;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    Offsets offsets{};
    const auto move = [&](std::size_t a, std::int64_t steps) {
      index[a] += steps;
      for (std::size_t i = 0; i < N; ++i) offsets[i] += steps * axes_[a].strides[i];
    };
    std::int64_t rest = begin;
    for (std::size_t a = end_; a-- > 0;) {
      const bool last = rest < axes_[a].size;
      index[a] = 0;
      move(a, last ? rest : rest % axes_[a].size);
      rest = last ? 0 : rest / axes_[a].size;
    }

    const std::int64_t width = inner().size;
    for (;;) {
      const std::int64_t room = std::min(end - begin, limit);
      Tile tile{begin, offsets, 1, std::min(room, width - index[end_ - 1])};
      const bool whole_rows = tile.length == width;
      if (whole_rows) tile.rows = row().size - index[end_ - 2];
      if (tile.rows * tile.length > room) tile.rows = room / width;
      f(tile);
      begin += tile.rows * tile.length;
      if (begin >= end) return;
      std::size_t a = whole_rows ? end_ - 2 : end_ - 1;
      for (move(a, whole_rows ? tile.rows : tile.length); index[a] == axes_[a].size; move(--a, 1))
        move(a, -axes_[a].size);
    }
  }
  template <class F>
  void for_tiles(std::int64_t begin, std::int64_t end, const F& f) const {
    for_tiles(begin, end, std::numeric_limits<std::int64_t>::max(), f);
  }

  /// Writes the offsets, in array `array`, of `count` steps from `begin` on.
  void list(std::size_t array, std::int64_t begin, std::int64_t count, std::int64_t* out) const noexcept {
    const std::int64_t row_stride = row().strides[array];
    const std::int64_t step = inner().strides[array];
    if (rank() <= 1) {
      for (std::int64_t i = 0; i < count; ++i) out[i] = (begin + i) * step;
      return;
    }
    for_tiles(begin, begin + count, [&](const Tile& tile) {
      const std::int64_t length = tile.length;
      for (std::int64_t r = 0; r < tile.rows; ++r, out += length) {
        const std::int64_t first = tile.offsets[array] + r * row_stride;
        for (std::int64_t i = 0; i < length; ++i) out[i] = first + i * step;
      }
    });
  }

 private:
  static constexpr std::size_t capacity =
      static_cast<std::size_t>(Capacity) + 2;  // Two of size 1 come first.

  std::array<Axis, capacity> axes_;
  std::size_t end_ = 2;
  std::int64_t count_ = 1;
};

}  // namespace reel::cpu_backend
