#include "copy.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include <reel/detail/platform.hpp>

#include "simd/copy.hpp"
#include "simd/gemm.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

/// The axis that the source runs along, if the target runs along a later one; else -1.
int source_axis(const Walk<2>& walk) {
  if (walk.inner().strides[0] == 1 || walk.inner().strides[0] == 0) return -1;
  int along = walk.rank() - 2;
  while (along >= 0 && walk.axis(along).strides[0] != 1) --along;
  return along;
}

/// Makes that axis the row axis: tiles are then transpositions.
Walk<2> with_source_axis_as_rows(const Walk<2>& walk) {
  const int last = walk.rank() - 1;
  const int along = source_axis(walk);
  if (along < 0) return walk;
  Walk<2> reordered;
  for (int a = 0; a < last; ++a) {
    if (a != along) reordered.add(walk.axis(a).size, walk.axis(a).strides);
  }
  return reordered.add(walk.axis(along).size, walk.axis(along).strides)
      .add(walk.inner().size, walk.inner().strides);
}

/// An element of any dtype of this size.
template <std::size_t Bytes>
struct [[gnu::may_alias]] Word {
  std::array<std::byte, Bytes> bytes;
};

/// The two innermost axes of `walk` are a transposition. It goes in blocks, whose lines stay in the cache
/// until they are used up.
template <class W>
void transpose_words(CpuBackend& backend, const Walk<2>& walk, const W* source, W* target) {
  const std::int64_t height = std::min<std::int64_t>(walk.row().size, 128);
  const std::int64_t width = std::min(walk.inner().size, 4096 / round_up(height, 16) / 16 * 32);
  const std::int64_t down = ceil_div(walk.row().size, height);
  const std::int64_t across = ceil_div(walk.inner().size, width);
  const std::int64_t from_step = walk.inner().strides[0];
  const std::int64_t to_step = walk.row().strides[1];
  const std::int64_t matrix = walk.row().size * walk.inner().size;
  const auto copy_block = [&](std::int64_t block) {
    const std::int64_t column = block % across * width;
    const std::int64_t row = block / across % down * height;
    const Walk<2>::Offsets corner = walk.at(block / across / down * matrix);
    const W* from = source + corner[0] + row + column * from_step;
    W* to = target + corner[1] + row * to_step + column;
    const std::int64_t rows = std::min(height, walk.row().size - row);
    const std::int64_t columns = std::min(width, walk.inner().size - column);
    if constexpr (sizeof(W) == sizeof(float)) {
      backend.loops<CopyLoops<float>>().transpose(reinterpret_cast<const float*>(from), from_step,
                                                  reinterpret_cast<float*>(to), to_step, columns, rows);
    } else {
      for (std::int64_t r = 0; r < rows; ++r) copy_run(from + r, from_step, to + r * to_step, 1, columns);
    }
  };
  const std::int64_t blocks = walk.count() / matrix * down * across;
  backend.threads().for_ranges(blocks, walk.count() / blocks, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) copy_block(block);
  });
}

/// Transposes floats whose target has a short innermost axis, such as the taps of a filter, which would leave
/// each line partly written. All axes after the source's count as one here. False if `walk` is not like that.
bool transpose_joined_axes(CpuBackend& backend, const Walk<2>& walk, const float* source, float* target) {
  constexpr std::int64_t side = 64;
  constexpr std::int64_t line = 16;
  const int along = source_axis(walk);
  if (along < 0 || along + 2 >= walk.rank() || walk.inner().size >= side || walk.axis(along).size < line)
    return false;
  Walk<2> outer;
  Walk<2> joined;
  for (int a = 0; a < walk.rank(); ++a) {
    if (a != along) (a < along ? outer : joined).add(walk.axis(a).size, walk.axis(a).strides);
  }
  std::int64_t dense = 1;
  for (int a = walk.rank() - 1; a > along; dense *= walk.axis(a--).size) {
    if (walk.axis(a).strides[1] != dense) return false;
  }
  const std::int64_t height = walk.axis(along).size;
  const std::int64_t to_step = walk.axis(along).strides[1];
  const std::int64_t down = ceil_div(height, side);
  const std::int64_t across = ceil_div(joined.count(), side);
  backend.threads().for_ranges(
      outer.count() * down * across, side * side, [&](std::int64_t begin, std::int64_t end) {
        // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
        std::array<std::int64_t, side> offsets;
        alignas(detail::platform::alignment) std::array<float, side * side> square;
        // NOLINTEND(cppcoreguidelines-pro-type-member-init)
        for (std::int64_t block = begin; block < end; ++block) {
          const std::int64_t column = block % across * side;
          const std::int64_t row = block / across % down * side;
          const Walk<2>::Offsets corner = outer.at(block / across / down);
          const std::int64_t rows = std::min(side, height - row);
          const std::int64_t columns = std::min(side, joined.count() - column);
          joined.list(0, column, columns, offsets.data());
          backend.loops<GemmLoops<float>>().pack_rows(source + corner[0] + row, offsets.data(), columns, rows,
                                                      square.data(), side);
          backend.loops<CopyLoops<float>>().transpose(
              square.data(), side, target + corner[1] + row * to_step + column, to_step, columns, rows);
        }
      });
  return true;
}

template <class W>
void copy_words(CpuBackend& backend, const Walk<2>& walk, const void* source, void* target) {
  const Walk<2>::Offsets row = walk.row().strides;
  const Walk<2>::Offsets step = walk.inner().strides;
  if (row[0] == 1 && step[0] > 1 && step[1] == 1 && walk.count() > 0)
    return transpose_words(backend, walk, static_cast<const W*>(source), static_cast<W*>(target));

  const bool short_rows =
      sizeof(W) == sizeof(float) && step[0] == 1 && step[1] == 1 && walk.inner().size <= 128;
  const auto copy_tile = [&](const Walk<2>::Tile& tile, W* to) {
    const W* from = static_cast<const W*>(source) + tile.offsets[0];
    if (short_rows) {
      return backend.loops<CopyLoops<float>>().copy_rows(reinterpret_cast<const float*>(from), row[0],
                                                         reinterpret_cast<float*>(to), row[1], tile.rows,
                                                         tile.length);
    }
    for (std::int64_t r = 0; r < tile.rows; ++r)
      copy_run(from + r * row[0], step[0], to + r * row[1], step[1], tile.length);
  };
  const bool dense_tiles = step[1] == 1 && (walk.rank() < 2 || row[1] == walk.inner().size);
  backend.threads().for_ranges(walk.count(), 1, [&](std::int64_t begin, std::int64_t end) {
    StreamingStore store(backend, dense_tiles ? walk.count() * std::int64_t{sizeof(W)} : 0);
    walk.for_tiles(begin, end, [&](const Walk<2>::Tile& tile) {
      store.write(static_cast<W*>(target) + tile.offsets[1], 0, 1, tile.rows * tile.length,
                  [&](std::int64_t /*first*/, std::int64_t /*rows*/, W* to) { copy_tile(tile, to); });
    });
  });
}

}  // namespace

void copy_elements(CpuBackend& backend, const Walk<2>& walk, std::size_t element_bytes, const void* from,
                   void* to) {
  if (element_bytes == sizeof(float) && walk.count() > 0 &&
      transpose_joined_axes(backend, walk, static_cast<const float*>(from), static_cast<float*>(to)))
    return;
  const Walk<2> ordered = with_source_axis_as_rows(walk);
  switch (element_bytes) {
    case 1:
      return copy_words<Word<1>>(backend, ordered, from, to);
    case 2:
      return copy_words<Word<2>>(backend, ordered, from, to);
    case 4:
      return copy_words<Word<4>>(backend, ordered, from, to);
    case 8:
      return copy_words<Word<8>>(backend, ordered, from, to);
    case 16:
      return copy_words<Word<16>>(backend, ordered, from, to);
    default:
      detail::fail<DeviceError>("copy", "the CPU has no loop for elements of ", element_bytes, " bytes");
  }
}

}  // namespace reel::cpu_backend
