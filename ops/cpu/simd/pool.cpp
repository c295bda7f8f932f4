#include "pool.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::WindowAxis;

/// The taps of a window that lie inside the input along one axis, as offsets in pixels.
struct Taps {
  int64_t first;
  int64_t step;
  int64_t count;
};

[[gnu::always_inline]] inline Taps real_taps(const WindowAxis& axis, int64_t position, int64_t pixels) {
  int64_t first = axis.source(position, 0);
  int64_t count = axis.size;
  if (first < 0) {
    const int64_t skipped = (axis.dilation - 1 - first) / axis.dilation;
    first += skipped * axis.dilation;
    count -= skipped;
  }
  if (first + (count - 1) * axis.dilation >= axis.input) count = (axis.input - 1 - first) / axis.dilation + 1;
  return {first * pixels, axis.dilation * pixels, count};
}

/// The real taps of one window.
struct Patch {
  Taps depth;
  Taps height;
  Taps width;

  int64_t first() const { return depth.first + height.first + width.first; }
  int64_t count() const { return depth.count * height.count * width.count; }

  /// Calls `tap(position)` for each in order, and `line()` after each run along the width.
  template <class Tap, class Line>
  [[gnu::always_inline]] void each(const Tap& tap, const Line& line) const {
    for (int64_t z = 0, plane = first(); z < depth.count; ++z, plane += depth.step) {
      for (int64_t y = 0, row = plane; y < height.count; ++y, row += height.step) {
        for (int64_t x = 0, position = row; x < width.count; ++x, position += width.step) tap(position);
        line();
      }
    }
  }
  template <class Tap>
  [[gnu::always_inline]] void each(const Tap& tap) const {
    each(tap, [] {});
  }
};

/// Calls `f(patch, in, out, count)` for each window and register of channels. Position p of the patch is at
/// `in + p * channels` in the input, the result is at `out`, and `count` channels are left.
template <class T, class F>
[[gnu::always_inline]] inline void each_window(const PoolPart part, const F& f) {
  const auto [depth, height, width] = part.window->axes;
  for (int64_t row = part.first_row; row < part.end_row; ++row) {
    const int64_t image =
        row / (depth.output * height.output) * depth.input * height.input * width.input * part.channels;
    Patch patch{real_taps(depth, row / height.output % depth.output, height.input * width.input),
                real_taps(height, row % height.output, width.input),
                {}};
    for (int64_t x = 0; x < width.output; ++x) {
      patch.width = real_taps(width, x, 1);
      const int64_t out = (row * width.output + x) * part.channels;
      for (int64_t c = 0; c < part.channels; c += lanes<T>) f(patch, image + c, out + c, part.channels - c);
    }
  }
}

/// Positions are held in integers as wide as T, so that they can share its masks.
template <class T>
using Position = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;

template <class T>
[[gnu::always_inline]] inline Vec<T> position_bits(int64_t position) {
  return __builtin_bit_cast(Vec<T>, Vec<Position<T>>(static_cast<Position<T>>(position)));
}

template <class T>
void max_pool(const PoolPart& part, const T* x, T* y, std::int32_t* argmax) {
  const int64_t channels = part.channels;
  each_window<T>(part, [=](const Patch& patch, int64_t in, int64_t out, int64_t count) {
    Vec<T> best(static_cast<T>(-__builtin_inf()));
    Vec<T> where = position_bits<T>(patch.first());
    patch.each([&](int64_t position) {
      const Vec<T> value = load(x + in + position * channels, count);
      const auto wins =
          !(value <= best) && best == best;  // NOLINT(misc-redundant-expression): the first NaN stays.
      best = xsimd::select(wins, value, best);
      where = xsimd::select(wins, position_bits<T>(position), where);
    });
    store(y + out, best, count);
    const auto positions = __builtin_bit_cast(Vec<Position<T>>, where);
    if constexpr (sizeof(T) == 4) {
      store(argmax + out, positions, count);
    } else {
      Position<T> wide[lanes<T>];
      store(wide, positions);
      for (int64_t i = 0; i < lesser(count, lanes<T>); ++i)
        argmax[out + i] = static_cast<std::int32_t>(wide[i]);
    }
  });
}

template <class T>
void max_pool_backward(const PoolPart& part, const T* dy, const std::int32_t* argmax, T* dx) {
  using Positions = Vec<Position<T>>;
  const int64_t channels = part.channels;
  each_window<T>(part, [=](const Patch& patch, int64_t in, int64_t out, int64_t count) {
    Positions where;
    if constexpr (sizeof(T) == 4) {
      where = load(argmax + out, count);
    } else {
      Position<T> wide[lanes<T>] = {};
      for (int64_t i = 0; i < lesser(count, lanes<T>); ++i) wide[i] = argmax[out + i];
      where = load(wide);
    }
    const auto gradient = __builtin_bit_cast(Positions, load(dy + out, count));
    patch.each([&](int64_t position) {
      T* to = dx + in + position * channels;
      const Positions share =
          xsimd::select(where == Positions(static_cast<Position<T>>(position)), gradient, Positions(0));
      store(to, load(to, count) + __builtin_bit_cast(Vec<T>, share), count);
    });
  });
}

template <class T>
void average_pool(const PoolPart& part, const T* x, T* y) {
  const int64_t channels = part.channels;
  each_window<T>(part, [=](const Patch& patch, int64_t in, int64_t out, int64_t count) {
    Vec<T> total(T{0});
    Vec<T> line(T{0});
    patch.each([&](int64_t position) { line += load(x + in + position * channels, count); },
               [&] {
                 total += line;
                 line = Vec<T>(T{0});
               });
    store(y + out, total / Vec<T>(static_cast<T>(patch.count())), count);
  });
}

template <class T>
void average_pool_backward(const PoolPart& part, const T* dy, T* dx) {
  const int64_t channels = part.channels;
  each_window<T>(part, [=](const Patch& patch, int64_t in, int64_t out, int64_t count) {
    const Vec<T> share = load(dy + out, count) / Vec<T>(static_cast<T>(patch.count()));
    patch.each([&](int64_t position) {
      T* to = dx + in + position * channels;
      store(to, load(to, count) + share, count);
    });
  });
}

}  // namespace

template <class T>
template <Isa>
const PoolLoops<T>& PoolLoops<T>::get() {
  static constexpr PoolLoops loops{max_pool<T>, max_pool_backward<T>, average_pool<T>,
                                   average_pool_backward<T>};
  return loops;
}

REEL_EXPORT_LOOPS(PoolLoops, float);
REEL_EXPORT_LOOPS(PoolLoops, double);

}  // namespace reel::cpu_backend
