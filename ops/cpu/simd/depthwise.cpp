#include "depthwise.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// `Pixels` neighbours, which share each load of the filter, times `Registers` of channels. Of a single
/// register, only `count` lanes may be real.
template <int Pixels, int Registers>
struct Tile {
  int64_t source;
  int64_t target;
  int64_t channel;
  int64_t count;
};

/// The spans of a stretch, copied so that no store can seem to change them.
template <class T>
struct Sweep {
  explicit Sweep(const Stretch& stretch)
      : depth(*stretch.depth), height(*stretch.height), width(*stretch.width), channels(stretch.channels) {}

  /// Calls `f(tile)` on tiles that cover the stretch.
  template <class F>
  [[gnu::always_inline]] void each_tile(const F& f) const {
    int64_t pixel = 0;
    cover<4, 2>(pixel, f);
    cover<2, 4>(pixel, f);
    cover<1, 4>(pixel, f);
  }

  template <int Pixels, int Registers, class F>
  [[gnu::always_inline]] void cover(int64_t& pixel, const F& f) const {
    for (; pixel + Pixels <= width.pixels; pixel += Pixels) {
      const int64_t source = depth.source + height.source + width.source + pixel * width.source_step;
      const int64_t target = pixel * width.target_step;
      int64_t c = 0;
      for (; c + Registers * lanes<T> <= channels; c += Registers * lanes<T>)
        f(Tile<Pixels, Registers>{source + c, target + c, c, lanes<T>});
      for (; c + lanes<T> <= channels; c += lanes<T>) f(Tile<Pixels, 1>{source + c, target + c, c, lanes<T>});
      if (c < channels) f(Tile<Pixels, 1>{source + c, target + c, c, channels - c});
    }
  }

  /// Calls `f(pixel, register)` for each register of a tile.
  template <int Pixels, int Registers, class F>
  [[gnu::always_inline]] static void each_of(Tile<Pixels, Registers> /*tile*/, const F& f) {
#pragma GCC unroll 4
    for (int v = 0; v < Registers; ++v) {
#pragma GCC unroll 4
      for (int p = 0; p < Pixels; ++p) f(p, v);
    }
  }

  /// Calls `f(source, weight)` with the offsets of each tap.
  template <class F>
  [[gnu::always_inline]] void each_tap(const F& f) const {
    for (int64_t z = 0; z < depth.taps; ++z) {
      for (int64_t y = 0; y < height.taps; ++y) {
        int64_t source = z * depth.source_tap_step + y * height.source_tap_step;
        int64_t weight =
            depth.weight + z * depth.weight_step + height.weight + y * height.weight_step + width.weight;
        for (int64_t x = 0; x < width.taps; ++x, source += width.source_tap_step, weight += width.weight_step)
          f(source, weight);
      }
    }
  }

  /// Asks for what the next tile reads of the last row of taps, which no tile has touched before.
  template <int Pixels, int Registers>
  [[gnu::always_inline]] void prefetch_next(const T* source, const Tile<Pixels, Registers>& tile) const {
    const T* row = source + tile.source + (depth.taps - 1) * depth.source_tap_step +
                   (height.taps - 1) * height.source_tap_step + (width.taps - 1) * width.source_tap_step;
    each_of(tile, [&](int p, int v) {
      if (starts_line(v)) prefetch(row + (Pixels + p) * width.source_step + v * lanes<T>);
    });
  }

  static constexpr bool starts_line(int v) { return v * lanes<T> % line_elements<T> == 0; }

  Span depth;
  Span height;
  Span width;
  int64_t channels;
};

template <class T>
[[gnu::flatten]] void apply_filter(const Stretch& stretch, const T* source, const T* filter, const T* bias,
                                   const T* bounds, T* target) {
  const Sweep<T> sweep(stretch);
  sweep.each_tile([&]<int Pixels, int Registers>(const Tile<Pixels, Registers> tile) {
    sweep.prefetch_next(source, tile);
    Vec<T> sums[Pixels][Registers];
    sweep.each_of(tile, [&](int p, int v) {
      sums[p][v] = bias != nullptr ? load(bias + tile.channel + v * lanes<T>, tile.count) : Vec<T>(T{0});
    });
    sweep.each_tap([&](int64_t from, int64_t weight) {
      const T* first = source + tile.source + from;
      sweep.each_of(tile, [&](int p, int v) {
        sums[p][v] = xsimd::fma(load(first + p * sweep.width.source_step + v * lanes<T>, tile.count),
                                load(filter + weight + tile.channel + v * lanes<T>, tile.count), sums[p][v]);
      });
    });
    if (bounds != nullptr) {
      sweep.each_of(tile, [&](int p, int v) {
        sums[p][v] = clamped(sums[p][v], Vec<T>(bounds[0]), Vec<T>(bounds[1]));
      });
    }
    sweep.each_of(tile, [&](int p, int v) {
      store(target + tile.target + p * sweep.width.target_step + v * lanes<T>, sums[p][v], tile.count);
    });
  });
}

template <class T>
[[gnu::flatten]] void correlate_images(const Stretch& stretch, const T* source, const T* target, T* filter) {
  const Sweep<T> sweep(stretch);
  sweep.each_tile([&]<int Pixels, int Registers>(const Tile<Pixels, Registers> tile) {
    sweep.prefetch_next(source, tile);
    Vec<T> factors[Pixels][Registers];
    sweep.each_of(tile, [&](int p, int v) {
      const T* factor = target + tile.target + p * sweep.width.target_step + v * lanes<T>;
      if (sweep.starts_line(v)) prefetch(factor + Pixels * sweep.width.target_step);
      factors[p][v] = load(factor, tile.count);
    });
    sweep.each_tap([&](int64_t from, int64_t weight) {
      const T* first = source + tile.source + from;
      Vec<T> sum(T{0});
      sweep.each_of(tile, [&](int p, int v) {
        const Vec<T> value = load(first + p * sweep.width.source_step + v * lanes<T>, tile.count);
        sum = p == 0 ? value * factors[p][v] : xsimd::fma(value, factors[p][v], sum);
        T* total = filter + weight + tile.channel + v * lanes<T>;
        if (p + 1 == Pixels) store(total, load(total, tile.count) + sum, tile.count);
      });
    });
  });
}

}  // namespace

template <class T>
template <Isa>
const DepthwiseLoops<T>& DepthwiseLoops<T>::get() {
  static constexpr DepthwiseLoops loops{apply_filter<T>, correlate_images<T>};
  return loops;
}

REEL_EXPORT_LOOPS(DepthwiseLoops, float);
REEL_EXPORT_LOOPS(DepthwiseLoops, double);

}  // namespace reel::cpu_backend
