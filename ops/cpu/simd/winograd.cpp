#include "winograd.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using V = Vec<float>;

template <int N>
struct Line {
  V at[N];
};

/// The five matrices of F(M, 3), each applied to a line.
template <int M>
struct Matrices;

/// It interpolates at 0, 1, -1 and infinity.
template <>
struct Matrices<2> {
  static constexpr auto b_transposed = [](const Line<4>& d) __attribute__((always_inline)) -> Line<4> {
    return {{d.at[0] - d.at[2], d.at[1] + d.at[2], d.at[2] - d.at[1], d.at[1] - d.at[3]}};
  };
  static constexpr auto a_transposed = [](const Line<4>& m) __attribute__((always_inline)) -> Line<2> {
    return {{m.at[0] + m.at[1] + m.at[2], m.at[1] - m.at[2] - m.at[3]}};
  };
  static constexpr auto a_itself = [](const Line<2>& y) __attribute__((always_inline)) -> Line<4> {
    return {{y.at[0], y.at[0] + y.at[1], y.at[0] - y.at[1], -y.at[1]}};
  };
  static constexpr auto g_itself = [](const Line<3>& g) __attribute__((always_inline)) -> Line<4> {
    const V ends = g.at[0] + g.at[2];
    return {{g.at[0], (ends + g.at[1]) * 0.5F, (ends - g.at[1]) * 0.5F, g.at[2]}};
  };
  static constexpr auto g_transposed = [](const Line<4>& u) __attribute__((always_inline)) -> Line<3> {
    const V middle = (u.at[1] + u.at[2]) * 0.5F;
    return {{u.at[0] + middle, (u.at[1] - u.at[2]) * 0.5F, middle + u.at[3]}};
  };
};

/// `factor x + y`.
[[gnu::always_inline]] inline V add_times(float factor, V x, V y) { return xsimd::fma(V(factor), x, y); }

/// It interpolates at 0, a, -a, b, -b and infinity. With a b near 1 the error is less than half of what the
/// usual 1 and 2 give, and these have few enough bits that their powers are exact.
template <>
struct Matrices<4> {
  static constexpr float a = 0.625F;
  static constexpr float b = 1.5F;
  static constexpr float a2 = a * a;
  static constexpr float b2 = b * b;
  /// One over the product of a point's distances from the others.
  static constexpr float weight_0 = 1 / (a2 * b2);
  static constexpr float weight_a = 1 / (2 * a2 * (a2 - b2));
  static constexpr float weight_b = 1 / (2 * b2 * (b2 - a2));

  static constexpr auto b_transposed = [](const Line<6>& d) __attribute__((always_inline)) -> Line<6> {
    const V even_a = add_times(-b2, d.at[2], d.at[4]);
    const V odd_a = add_times(-b2, d.at[1], d.at[3]);
    const V even_b = add_times(-a2, d.at[2], d.at[4]);
    const V odd_b = add_times(-a2, d.at[1], d.at[3]);
    return {{add_times(-a2, add_times(-b2, d.at[0], d.at[2]), even_a), add_times(a, odd_a, even_a),
             add_times(-a, odd_a, even_a), add_times(b, odd_b, even_b), add_times(-b, odd_b, even_b),
             add_times(-a2, odd_a, add_times(-b2, d.at[3], d.at[5]))}};
  };
  static constexpr auto a_transposed = [](const Line<6>& m) __attribute__((always_inline)) -> Line<4> {
    const V even_a = m.at[1] + m.at[2];
    const V odd_a = m.at[1] - m.at[2];
    const V even_b = m.at[3] + m.at[4];
    const V odd_b = m.at[3] - m.at[4];
    return {{m.at[0] + even_a + even_b, add_times(a, odd_a, odd_b * b), add_times(a2, even_a, even_b * b2),
             add_times(a2 * a, odd_a, add_times(b2 * b, odd_b, m.at[5]))}};
  };
  static constexpr auto a_itself = [](const Line<4>& y) __attribute__((always_inline)) -> Line<6> {
    const V even_a = add_times(a2, y.at[2], y.at[0]);
    const V odd_a = add_times(a2, y.at[3], y.at[1]);
    const V even_b = add_times(b2, y.at[2], y.at[0]);
    const V odd_b = add_times(b2, y.at[3], y.at[1]);
    return {{y.at[0], add_times(a, odd_a, even_a), add_times(-a, odd_a, even_a), add_times(b, odd_b, even_b),
             add_times(-b, odd_b, even_b), y.at[3]}};
  };
  static constexpr auto g_itself = [](const Line<3>& g) __attribute__((always_inline)) -> Line<6> {
    const V even_a = add_times(a2, g.at[2], g.at[0]);
    const V even_b = add_times(b2, g.at[2], g.at[0]);
    return {{g.at[0] * weight_0, add_times(a, g.at[1], even_a) * weight_a,
             add_times(-a, g.at[1], even_a) * weight_a, add_times(b, g.at[1], even_b) * weight_b,
             add_times(-b, g.at[1], even_b) * weight_b, g.at[2]}};
  };
  static constexpr auto g_transposed = [](const Line<6>& u) __attribute__((always_inline)) -> Line<3> {
    const V even_a = (u.at[1] + u.at[2]) * weight_a;
    const V even_b = (u.at[3] + u.at[4]) * weight_b;
    return {{add_times(weight_0, u.at[0], even_a + even_b),
             add_times(a * weight_a, u.at[1] - u.at[2], (u.at[3] - u.at[4]) * (b * weight_b)),
             add_times(a2, even_a, add_times(b2, even_b, u.at[5]))}};
  };
};

/// Applies `matrix` along both axes of the square that `read(i, j)` gives, and hands the result to
/// `write(i, j, value)`.
template <int In, int Out, class Matrix, class Read, class Write>
[[gnu::always_inline]] inline void transform(const Matrix& matrix, const Read& read, const Write& write) {
  Line<Out> rows[In];
#pragma GCC unroll 6
  for (int i = 0; i < In; ++i) {
    Line<In> row{};
#pragma GCC unroll 6
    for (int j = 0; j < In; ++j) row.at[j] = read(i, j);
    rows[i] = matrix(row);
  }
#pragma GCC unroll 6
  for (int j = 0; j < Out; ++j) {
    Line<In> column{};
#pragma GCC unroll 6
    for (int i = 0; i < In; ++i) column.at[i] = rows[i].at[j];
    const Line<Out> result = matrix(column);
#pragma GCC unroll 6
    for (int i = 0; i < Out; ++i) write(i, j, result.at[i]);
  }
}

/// Calls `f(tile, channel, at, count)` for each register of channels of each tile of `Size` pixels a side.
/// `at(i, j)` is the offset of a pixel's register, and `count(i, j)` its lanes: none outside the image.
template <int M, int Size, class F>
[[gnu::always_inline]] inline void each_register(const TiledImages images, int64_t first, int64_t tiles,
                                                 const F& f) {
  int64_t across = first % images.tiles_across;
  int64_t down = first / images.tiles_across % images.tiles_down;
  int64_t image = first / images.tiles_across / images.tiles_down;
  const int64_t row_stride = images.width * images.pixel_stride;
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int64_t y = M * down - images.top;
    const int64_t x = M * across - images.left;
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

template <int M, int Size, auto Matrix>
[[gnu::flatten]] void spread_tiles(const float* from, const TiledImages& images, int64_t first, int64_t tiles,
                                   float* to, TilePlanes planes) {
  each_register<M, Size>(
      images, first, tiles, [=](int64_t tile, int64_t c, const auto& at, const auto& count) {
        transform<Size, M + 2>(
            Matrix,
            [&](int i, int j) { return count(i, j) > 0 ? load(from + at(i, j), count(i, j)) : V(0.F); },
            [&](int i, int j, V value) {
              store(to + ((M + 2) * i + j) * planes.plane + tile * planes.pitch + c, value);
            });
      });
}

template <int M>
[[gnu::flatten]] void gather_tiles(const float* from, TilePlanes planes, const float* bias,
                                   const TiledImages& images, int64_t first, int64_t tiles, float* to) {
  each_register<M, M>(images, first, tiles, [=](int64_t tile, int64_t c, const auto& at, const auto& count) {
    const V offset = bias != nullptr ? load(bias + c, count(0, 0)) : V(0.F);
    transform<M + 2, M>(
        Matrices<M>::a_transposed,
        [&](int i, int j) { return load(from + ((M + 2) * i + j) * planes.plane + tile * planes.pitch + c); },
        [&](int i, int j, V value) {
          if (count(i, j) > 0) store(to + at(i, j), value + offset, count(i, j));
        });
  });
}

template <int M>
[[gnu::flatten]] void spread_filter_row(const float* from, int64_t tap_stride, int64_t channels, float* to,
                                        int64_t plane) {
  for (int64_t c = 0; c < channels; c += lanes<float>) {
    transform<3, M + 2>(
        Matrices<M>::g_itself,
        [&](int i, int j) { return load(from + (3 * i + j) * tap_stride + c, channels - c); },
        [&](int i, int j, V value) { store(to + ((M + 2) * i + j) * plane + c, value); });
  }
}

template <int M>
[[gnu::flatten]] void gather_filter_row(const float* from, int64_t plane, int64_t parts, int64_t part_stride,
                                        int64_t channels, float* to, int64_t tap_stride) {
  for (int64_t c = 0; c < channels; c += lanes<float>) {
    const auto sum = [&](int i, int j) {
      V total(0.F);
      for (int64_t part = 0; part < parts; ++part)
        total += load(from + part * part_stride + ((M + 2) * i + j) * plane + c, channels - c);
      return total;
    };
    transform<M + 2, 3>(Matrices<M>::g_transposed, sum, [&](int i, int j, V value) {
      store(to + (3 * i + j) * tap_stride + c, value, channels - c);
    });
  }
}

template <int M>
constexpr WinogradTransforms<float> transforms_of{spread_tiles<M, M + 2, Matrices<M>::b_transposed>,
                                                  spread_tiles<M, M, Matrices<M>::a_itself>, gather_tiles<M>,
                                                  spread_filter_row<M>, gather_filter_row<M>};

}  // namespace

template <class T>
template <Isa>
const WinogradLoops<T>& WinogradLoops<T>::get() {
  static constexpr WinogradLoops loops{transforms_of<2>, transforms_of<4>};
  return loops;
}

REEL_EXPORT_LOOPS(WinogradLoops, float);

}  // namespace reel::cpu_backend
