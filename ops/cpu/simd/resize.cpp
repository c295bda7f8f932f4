#include "resize.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

template <class T>
void sum_pixel_boxes(const T* dy, int64_t row_stride, int64_t rows, const int64_t* bounds, int64_t pixels,
                     int64_t channels, T* dx) {
  for (int64_t p = 0; p < pixels; ++p, dx += channels) {
    const int64_t begin = bounds[p] * channels;
    const int64_t end = bounds[p + 1] * channels;
    for (int64_t c = 0; c < channels; c += lanes<T>) {
      Vec<T> total(T{0});
      for (int64_t r = 0; r < rows; ++r) {
        Vec<T> line(T{0});
        for (int64_t i = begin; i < end; i += channels)
          line += load(dy + r * row_stride + i + c, channels - c);
        total += line;
      }
      store(dx + c, total, channels - c);
    }
  }
}

template <class T>
void blend_pixels(const T* x, int64_t readable, const typename ResizeLoops<T>::Blend* blends, int64_t pixels,
                  int64_t channels, T* y) {
  // A register that overhangs its pixel is written whole, and the next pixel overwrites the excess.
  for (int64_t p = 0; p < pixels; ++p) {
    const auto [first, count, weights] = blends[p];
    for (int64_t c = 0; c < channels; c += lanes<T>) {
      Vec<T> total(T{0});
      for (int64_t k = 0, at = first * channels + c; k < count; ++k, at += channels)
        total = xsimd::fma(Vec<T>(weights[k]), load(x + at, readable - at), total);
      store(y + p * channels + c, total, (pixels - p) * channels - c);
    }
  }
}

}  // namespace

template <class T>
template <Isa>
const ResizeLoops<T>& ResizeLoops<T>::get() {
  static constexpr ResizeLoops loops{sum_pixel_boxes<T>, blend_pixels<T>};
  return loops;
}

REEL_EXPORT_LOOPS(ResizeLoops, float);
REEL_EXPORT_LOOPS(ResizeLoops, double);

}  // namespace reel::cpu_backend
