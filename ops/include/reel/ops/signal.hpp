#pragma once

#include <cstdint>
#include <optional>

#include <reel/default_float.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// Which axis `frame` cuts, and what becomes of its end.
struct FrameOptions {
  /// Whether frames that start inside the signal but end beyond it are kept, and filled up with `pad_value`.
  bool pad_end = false;
  /// For `pad_end`.
  double pad_value = 0;
  /// The axis that the samples run along.
  int axis = -1;
};

/// The stretches of `length` samples that start every `step` samples: the axis becomes two, `[frames,
/// length]`. It is a view, unless it has to pad.
REEL_API Tensor frame(const Tensor& signal, std::int64_t length, std::int64_t step,
                      const FrameOptions& options = {});

/// The sum of `frames [..., count, length]`, each placed `step` samples after the one before: the adjoint of
/// `frame`. The result is `[..., (count - 1) step + length]`, or empty if there are no frames.
REEL_API Tensor overlap_add(const Tensor& frames, std::int64_t step);

/// The form, dtype and device of a window.
struct WindowOptions {
  /// A periodic window is the symmetric one of one more sample, less its last. By default even lengths are
  /// periodic and odd ones symmetric, as in TensorFlow.
  std::optional<bool> periodic{};
  /// That of the result. By default `default_float()`.
  DType dtype = detail::initial_float();
  /// By default the thread's default device.
  Device device{};
};

/// The raised cosine `0.5 - 0.5 cos t` over one period. A window of one sample is 1.
REEL_API Tensor hann_window(std::int64_t length, const WindowOptions& options = {});
/// The same for `0.54 - 0.46 cos t`.
REEL_API Tensor hamming_window(std::int64_t length, const WindowOptions& options = {});

/// How `stft` transforms each frame.
struct StftOptions {
  /// By default the least power of two that holds a frame.
  std::optional<std::int64_t> fft_length{};
  /// `[frame_length]` weights. By default `hann_window(frame_length)`.
  Tensor window{};
  /// As for `frame`.
  bool pad_end = false;
  /// Whether frame t is centred on sample `t * frame_step`: the signal is first mirrored by half a frame at
  /// each end.
  bool center = false;
};

/// The short-time Fourier transform of the real `signal [..., samples]`: the `rfft` of each weighted frame,
/// as `[..., frames, fft_length / 2 + 1]`.
REEL_API Tensor stft(const Tensor& signal, std::int64_t frame_length, std::int64_t frame_step,
                     const StftOptions& options = {});

/// How the frames of an `istft` were made, and how much of the signal is wanted.
struct IstftOptions {
  /// As in `StftOptions`.
  std::optional<std::int64_t> fft_length{};
  /// As in `StftOptions`.
  Tensor window{};
  /// As in `StftOptions`.
  bool center = false;
  /// The signal is cut, or padded with zeros, to so many samples.
  std::optional<std::int64_t> length{};
};

/// The signal whose `stft` is nearest to `spectra [..., frames, bins]`, by least squares. A sample that no
/// window weighs is 0.
REEL_API Tensor istft(const Tensor& spectra, std::int64_t frame_length, std::int64_t frame_step,
                      const IstftOptions& options = {});

}  // namespace reel
