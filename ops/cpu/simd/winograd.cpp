#include "winograd.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using V = Vec<float>;

template <int N>
struct Line {
  V at[N];
};

// The five matrices, each applied to a line.
constexpr auto b_transposed = [](const Line<4>& d) -> Line<4> {
  return {{d.at[0] - d.at[2], d.at[1] + d.at[2], d.at[2] - d.at[1], d.at[1] - d.at[3]}};
};
constexpr auto a_transposed = [](const Line<4>& m) -> Line<2> {
  return {{m.at[0] + m.at[1] + m.at[2], m.at[1] - m.at[2] - m.at[3]}};
};
constexpr auto a_itself = [](const Line<2>& y) -> Line<4> {
  return {{y.at[0], y.at[0] + y.at[1], y.at[0] - y.at[1], -y.at[1]}};
};
constexpr auto g_itself = [](const Line<3>& g) -> Line<4> {
  const V ends = g.at[0] + g.at[2];
  return {{g.at[0], (ends + g.at[1]) * 0.5F, (ends - g.at[1]) * 0.5F, g.at[2]}};
};
constexpr auto g_transposed = [](const Line<4>& u) -> Line<3> {
  const V middle = (u.at[1] + u.at[2]) * 0.5F;
  return {{u.at[0] + middle, (u.at[1] - u.at[2]) * 0.5F, middle + u.at[3]}};
};

/// Applies `matrix` along both axes of the square that `read(i, j)` gives, and hands the result to
/// `write(i, j, value)`.
template <int In, int Out, class Matrix, class Read, class Write>
[[gnu::always_inline]] inline void transform(const Matrix& matrix, const Read& read, const Write& write) {
  Line<Out> rows[In];
#pragma GCC unroll 4
  for (int i = 0; i < In; ++i) {
    Line<In> row{};
#pragma GCC unroll 4
    for (int j = 0; j < In; ++j) row.at[j] = read(i, j);
    rows[i] = matrix(row);
  }
#pragma GCC unroll 4
  for (int j = 0; j < Out; ++j) {
    Line<In> column{};
#pragma GCC unroll 4
    for (int i = 0; i < In; ++i) column.at[i] = rows[i].at[j];
    const Line<Out> result = matrix(column);
#pragma GCC unroll 4
    for (int i = 0; i < Out; ++i) write(i, j, result.at[i]);
  }
}

/// Calls `f(tile, channel, at, count)` for each register of channels of each tile of `Size` pixels a side.
/// `at(i, j)` is the offset of a pixel's register, and `count(i, j)` its lanes: none outside the image.
template <int Size, class F>
[[gnu::always_inline]] inline void each_register(const TiledImages images, int64_t first, int64_t tiles,
                                                 const F& f) {
  int64_t across = first % images.tiles_across;
  int64_t down = first / images.tiles_across % images.tiles_down;
  int64_t image = first / images.tiles_across / images.tiles_down;
  const int64_t row_stride = images.width * images.pixel_stride;
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int64_t y = 2 * down - images.top;
    const int64_t x = 2 * across - images.left;
    const int64_t corner = (image * images.height + y) * row_stride + x * images.pixel_stride;
    int64_t c = 0;
    const auto at = [&](int i, int j) { return corner + i * row_stride + j * images.pixel_stride + c; };
    if (y >= 0 && x >= 0 && y + Size <= images.height && x + Size <= images.width) {
      for (; c + lanes<float> <= images.channels; c += lanes<float>)
        f(tile, c, at, [](int, int) { return lanes<float>; });
    }
    for (; c < images.channels; c += lanes<float>) {
      f(tile, c, at, [&](int i, int j) {
        const bool inside = y + i >= 0 && y + i < images.height && x + j >= 0 && x + j < images.width;
        return inside ? images.channels - c : 0;
      });
    }
    if (++across < images.tiles_across) continue;
    across = 0;
    if (++down < images.tiles_down) continue;
    down = 0;
    ++image;
  }
}

template <int Size, auto Matrix>
[[gnu::flatten]] void spread_tiles(const float* from, const TiledImages& images, int64_t first, int64_t tiles,
                                   float* to, TilePlanes planes) {
  each_register<Size>(images, first, tiles, [=](int64_t tile, int64_t c, const auto& at, const auto& count) {
    transform<Size, 4>(
        Matrix, [&](int i, int j) { return count(i, j) > 0 ? load(from + at(i, j), count(i, j)) : V(0.F); },
        [&](int i, int j, V value) {
          store(to + (4 * i + j) * planes.plane + tile * planes.pitch + c, value);
        });
  });
}

[[gnu::flatten]] void gather_tiles(const float* from, TilePlanes planes, const float* bias,
                                   const TiledImages& images, int64_t first, int64_t tiles, float* to) {
  each_register<2>(images, first, tiles, [=](int64_t tile, int64_t c, const auto& at, const auto& count) {
    const V offset = bias != nullptr ? load(bias + c, count(0, 0)) : V(0.F);
    transform<4, 2>(
        a_transposed,
        [&](int i, int j) { return load(from + (4 * i + j) * planes.plane + tile * planes.pitch + c); },
        [&](int i, int j, V value) {
          if (count(i, j) > 0) store(to + at(i, j), value + offset, count(i, j));
        });
  });
}

[[gnu::flatten]] void spread_filter_row(const float* from, int64_t tap_stride, int64_t channels, float* to,
                                        int64_t plane) {
  for (int64_t c = 0; c < channels; c += lanes<float>) {
    transform<3, 4>(
        g_itself, [&](int i, int j) { return load(from + (3 * i + j) * tap_stride + c, channels - c); },
        [&](int i, int j, V value) { store(to + (4 * i + j) * plane + c, value); });
  }
}

[[gnu::flatten]] void gather_filter_row(const float* from, int64_t plane, int64_t parts, int64_t part_stride,
                                        int64_t channels, float* to, int64_t tap_stride) {
  for (int64_t c = 0; c < channels; c += lanes<float>) {
    const auto sum = [&](int i, int j) {
      V total(0.F);
      for (int64_t part = 0; part < parts; ++part)
        total += load(from + part * part_stride + (4 * i + j) * plane + c, channels - c);
      return total;
    };
    transform<4, 3>(g_transposed, sum, [&](int i, int j, V value) {
      store(to + (3 * i + j) * tap_stride + c, value, channels - c);
    });
  }
}

}  // namespace

template <class T>
template <Isa>
const WinogradLoops<T>& WinogradLoops<T>::get() {
  static constexpr WinogradLoops loops{spread_tiles<4, b_transposed>, spread_tiles<2, a_itself>, gather_tiles,
                                       spread_filter_row, gather_filter_row};
  return loops;
}

REEL_EXPORT_LOOPS(WinogradLoops, float);

}  // namespace reel::cpu_backend
