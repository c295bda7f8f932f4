#include <reel/ops/signal.hpp>

#include <bit>
#include <cmath>
#include <numbers>

#include <reel/backend.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/kernels/signal.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/fft.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "fit.hpp"

namespace reel {
namespace {

using detail::fail;
using kernels::Frame;
using std::int64_t;

constexpr int64_t longest = (int64_t{1} << 31U) - 1;

void check_size(std::string_view op, std::string_view role, int64_t size, int64_t least = 1) {
  if (size < least || size > longest) fail(op, role, " is ", size, "; expected ", least, " to ", longest);
}

/// The number of samples from the start of the first frame to the end of the last.
int64_t reach(std::string_view op, const Frame& frame) {
  int64_t samples = 0;
  if (frame.count > 0 && (__builtin_mul_overflow(frame.count - 1, frame.step, &samples) ||
                          __builtin_add_overflow(samples, frame.length, &samples))) {
    fail(op, frame.count, " frames that lie ", frame.step, " apart cover too many samples");
  }
  return samples;
}

void check_frames(std::string_view op, const Frame& frame, int64_t samples) {
  check_size(op, "the step", frame.step);
  if (reach(op, frame) > samples) {
    fail(op, frame.count, " frames of ", frame.length, " that lie ", frame.step, " apart leave ", samples,
         " samples");
  }
}

Tensor frames_of(std::string_view op, const Tensor& signal, int64_t length, int64_t step,
                 const FrameOptions& options) {
  const int axis = resolve_axis(options.axis, signal.shape(), op);
  check_size(op, "the frame length", length);
  check_size(op, "the step", step);
  if (signal.rank() == max_rank)
    fail(op, "shape ", signal.shape(), " has the most axes that a tensor can have");
  const int64_t samples = signal.shape()[axis];
  const int64_t starts = options.pad_end ? samples : std::max<int64_t>(samples - length + 1, 0);
  const Frame kernel{axis, detail::ceil_div(starts, step), length, step};
  return run_view(kernel, detail::fit(signal, axis, std::max(samples, reach(op, kernel)), options.pad_value));
}

/// `mean - (1 - mean) cos t`.
Tensor cosine_window(std::string_view op, int64_t length, double mean, const WindowOptions& options) {
  check_size(op, "the length", length, 0);
  if (!dtypes::differentiable.contains(options.dtype))
    fail(op, "the dtype is ", options.dtype, "; expected ", dtypes::differentiable);
  const auto period = static_cast<double>(options.periodic.value_or(length % 2 == 0) ? length : length - 1);
  const Device device = detail::device_or_default(options.device);
  const detail::ShortList<double> values(device.backend().pool(), static_cast<std::size_t>(length));
  std::ranges::fill(values, 1);
  for (std::size_t i = 0; length > 1 && i < values.size(); ++i)
    values[i] = mean - (1 - mean) * std::cos(2 * std::numbers::pi * static_cast<double>(i) / period);
  return tensor(std::span<const double>(values), {options.dtype, device});
}

/// By default a Hann window, as precise as the transform of `x` is.
Tensor window_for(std::string_view op, const Tensor& given, int64_t length, const Tensor& x) {
  const DType dtype = detail::part_dtype(promote_types(x.dtype(), DType::complex64, op));
  Tensor window = given.defined() ? given : hann_window(length, {.dtype = dtype, .device = x.device()});
  detail::check_shape(op, "the window", window, {length});
  return window;
}

int64_t transform_length(std::string_view op, std::optional<int64_t> given, int64_t frame_length) {
  const int64_t length =
      given.value_or(static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(frame_length))));
  check_size(op, "fft_length", length);
  return length;
}

Tensor centred(std::string_view op, const Tensor& signal, int64_t frame_length) {
  detail::check_min_rank(op, "the signal", signal, 1);
  check_size(op, "the frame length", frame_length);
  const int64_t margin = frame_length / 2;
  if (margin >= signal.shape(-1))
    fail(op, "the signal has ", signal.shape(-1), " samples; centring needs more than half a frame, ",
         margin);
  const Tensor rows = reshape(signal, {-1, signal.shape(-1)});
  return reshape(pad(rows, {{0, 0}, {margin, margin}}, {PadMode::reflect}),
                 detail::replaced(signal.shape(), signal.rank() - 1, signal.shape(-1) + 2 * margin));
}

}  // namespace

Layout Frame::view(const Tensor& x) const {
  const int at = resolve_axis(axis, x.shape(), name);
  check_frames(name, *this, x.shape()[at]);
  const int64_t stride = x.strides()[at];
  return {detail::spliced(x.shape(), at, 1, {count, length}),
          detail::spliced(x.strides(), at, 1, {count > 1 ? step * stride : 0, stride}), x.layout().offset};
}

TensorSpec kernels::OverlapAdd::infer(Inputs inputs) const {
  const Tensor& x = inputs[0];
  detail::check_dtype(name, "frames", x, dtypes::wide_numbers | dtypes::complexes);
  if (frame.axis < 0) fail(name, "the axis is ", frame.axis, "; the kernel expects 0 or more");
  detail::check_min_rank(name, "frames", x, frame.axis + 2);
  detail::check_shape(name, "frames", x,
                      detail::spliced(x.shape(), frame.axis, 2, {frame.count, frame.length}));
  check_frames(name, frame, samples);
  return {detail::spliced(x.shape(), frame.axis, 2, {samples}), x.dtype()};
}

Tensor frame(const Tensor& signal, int64_t length, int64_t step, const FrameOptions& options) {
  return frames_of(Frame::name, signal, length, step, options);
}

Tensor overlap_add(const Tensor& frames, int64_t step) {
  constexpr std::string_view op = kernels::OverlapAdd::name;
  detail::check_min_rank(op, "frames", frames, 2);
  const Frame cut{frames.rank() - 2, frames.shape(-2), frames.shape(-1), step};
  return run(kernels::OverlapAdd{cut, reach(op, cut)}, frames);
}

Tensor hann_window(int64_t length, const WindowOptions& options) {
  return cosine_window("hann_window", length, 0.5, options);
}

Tensor hamming_window(int64_t length, const WindowOptions& options) {
  return cosine_window("hamming_window", length, 0.54, options);
}

Tensor stft(const Tensor& signal, int64_t frame_length, int64_t frame_step, const StftOptions& options) {
  constexpr std::string_view op = "stft";
  const Tensor samples = cast(signal, detail::real_dtype(op, {&signal, &options.window}));
  const Tensor frames = frames_of(op, options.center ? centred(op, samples, frame_length) : samples,
                                  frame_length, frame_step, {.pad_end = options.pad_end});
  const Tensor window = window_for(op, options.window, frame_length, samples);
  return rfft(frames * window, {.length = transform_length(op, options.fft_length, frame_length)});
}

Tensor istft(const Tensor& spectra, int64_t frame_length, int64_t frame_step, const IstftOptions& options) {
  constexpr std::string_view op = "istft";
  detail::check_min_rank(op, "spectra", spectra, 2);
  check_size(op, "the frame length", frame_length);
  check_size(op, "the step", frame_step);
  const int64_t n = transform_length(op, options.fft_length, frame_length);
  if (spectra.shape(-1) != n / 2 + 1 || n < frame_length) {
    fail(op, "spectra has shape ", spectra.shape(), " and fft_length is ", n, "; expected ", n / 2 + 1,
         " bins, of transforms that hold a frame of ", frame_length);
  }
  const Tensor window = window_for(op, options.window, frame_length, spectra);
  const Tensor frames = detail::fit(irfft(spectra, {.length = n}), spectra.rank() - 1, frame_length) * window;
  const Tensor weights =
      overlap_add(broadcast_to(square(window), {spectra.shape(-2), frame_length}), frame_step);
  const Tensor signal = divide_no_nan(overlap_add(frames, frame_step), weights);
  const int axis = signal.rank() - 1;
  const int64_t margin = options.center ? std::min(frame_length / 2, signal.shape(axis) / 2) : 0;
  const int64_t length = options.length.value_or(signal.shape(axis) - 2 * margin);
  check_size(op, "the length", length, 0);
  return detail::fit(slice(signal, Dims::filled(axis, 0).concat(margin), {}), axis, length);
}

}  // namespace reel
