#include "depthwise.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

/// `Pixels` neighbours times one register of channels, which share each load of the filter.
template <int Pixels>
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
    cover<8>(pixel, f);
    cover<4>(pixel, f);
    cover<1>(pixel, f);
  }

  template <int Pixels, class F>
  [[gnu::always_inline]] void cover(int64_t& pixel, const F& f) const {
    for (; pixel + Pixels <= width.pixels; pixel += Pixels) {
      const int64_t source = depth.source + height.source + width.source + pixel * width.source_step;
      const int64_t target = pixel * width.target_step;
      int64_t c = 0;
      for (; c + lanes<T> <= channels; c += lanes<T>) f(Tile<Pixels>{source + c, target + c, c, lanes<T>});
      if (c < channels) f(Tile<Pixels>{source + c, target + c, c, channels - c});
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
  template <int Pixels>
  [[gnu::always_inline]] void prefetch_next(const T* source, const Tile<Pixels>& tile) const {
    const T* row = source + tile.source + (depth.taps - 1) * depth.source_tap_step +
                   (height.taps - 1) * height.source_tap_step + (width.taps - 1) * width.source_tap_step;
#pragma GCC unroll 8
    for (int p = 0; p < Pixels; ++p) prefetch(row + (8 + p) * width.source_step);
  }

  Span depth;
  Span height;
  Span width;
  int64_t channels;
};

template <class T>
[[gnu::flatten]] void apply_filter(const Stretch& stretch, const T* source, const T* filter, const T* bias,
                                   T* target) {
  const Sweep<T> sweep(stretch);
  sweep.each_tile([&]<int Pixels>(const Tile<Pixels> tile) {
    sweep.prefetch_next(source, tile);
    Vec<T> sums[Pixels];
    const Vec<T> start = bias != nullptr ? load(bias + tile.channel, tile.count) : Vec<T>(T{0});
#pragma GCC unroll 8
    for (int p = 0; p < Pixels; ++p) sums[p] = start;
    sweep.each_tap([&](int64_t from, int64_t weight) {
      const Vec<T> factor = load(filter + weight + tile.channel, tile.count);
      const T* first = source + tile.source + from;
#pragma GCC unroll 8
      for (int p = 0; p < Pixels; ++p)
        sums[p] = xsimd::fma(load(first + p * sweep.width.source_step, tile.count), factor, sums[p]);
    });
#pragma GCC unroll 8
    for (int p = 0; p < Pixels; ++p)
      store(target + tile.target + p * sweep.width.target_step, sums[p], tile.count);
  });
}

template <class T>
[[gnu::flatten]] void correlate_images(const Stretch& stretch, const T* source, const T* target, T* filter) {
  const Sweep<T> sweep(stretch);
  sweep.each_tile([&]<int Pixels>(const Tile<Pixels> tile) {
    sweep.prefetch_next(source, tile);
    Vec<T> factors[Pixels];
#pragma GCC unroll 8
    for (int p = 0; p < Pixels; ++p) {
      prefetch(target + tile.target + (8 + p) * sweep.width.target_step);
      factors[p] = load(target + tile.target + p * sweep.width.target_step, tile.count);
    }
    sweep.each_tap([&](int64_t from, int64_t weight) {
      const T* first = source + tile.source + from;
      Vec<T> sum(T{0});
#pragma GCC unroll 8
      for (int p = 0; p < Pixels; ++p)
        sum = xsimd::fma(load(first + p * sweep.width.source_step, tile.count), factors[p], sum);
      T* total = filter + weight + tile.channel;
      store(total, load(total, tile.count) + sum, tile.count);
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
