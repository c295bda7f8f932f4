#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// A run of pixels along one axis of a target image that all meet the same taps of a filter, none of them in
/// the padding of the source image. Pixel p is at `target + p * target_step`, and its tap t joins the source
/// at `source + p * source_step + t * source_tap_step` with the filter at `weight + t * weight_step`. Offsets
/// are in elements, and those of the three axes add up.
struct Span {
  std::int64_t pixels = 0;
  std::int64_t taps = 0;
  std::int64_t target = 0;
  std::int64_t target_step = 0;
  std::int64_t source = 0;
  std::int64_t source_step = 0;
  std::int64_t source_tap_step = 0;
  std::int64_t weight = 0;
  std::int64_t weight_step = 0;
};

/// A part of one row: the spans along depth and height have one pixel.
struct Stretch {
  const Span* depth;
  const Span* height;
  const Span* width;
  std::int64_t channels;
};

/// Loops across the channels of a convolution in which each channel keeps to itself. `target` is the
/// stretch's first pixel.
template <class T>
struct DepthwiseLoops {
  /// `target = bias + the sum over the taps of source * filter`. `bias` may be null, and so may the two
  /// `bounds` that it is clamped to.
  void (*apply)(const Stretch& stretch, const T* source, const T* filter, const T* bias, const T* bounds,
                T* target);
  /// `filter += the sum over the pixels of source * target`.
  void (*correlate)(const Stretch& stretch, const T* source, const T* target, T* filter);

  template <Isa>
  static const DepthwiseLoops& get();
};

}  // namespace reel::cpu_backend
