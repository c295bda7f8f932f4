#include <cmath>
#include <numbers>

#include <reel/ops.hpp>

#include "support/record.hpp"
#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Complex numbers and signals");

using std::int64_t;

REEL_RECORD(frame, .tfjs = "signal.frame", .torch = "Tensor.unfold") {
  const auto check = [&](const Input& input, int64_t length, int64_t step, int64_t count,
                         FrameOptions options) {
    const int axis = resolve_axis(options.axis, input.shape, "frame");
    const int rank = input.shape.size();
    const Shape shape =
        input.shape.slice(0, axis).concat({count, length}).concat(input.shape.slice(axis + 1, rank));
    record.check(
        {input}, [=](Tensors x) { return frame(x[0], length, step, options); },
        [=](Arrays x) {
          return tabulate(shape, [&](const Index& i) {
            const int64_t at = i[axis] * step + i[axis + 1];
            return at < input.shape[axis]
                       ? x[0][i.slice(0, axis).concat(at).concat(i.slice(axis + 2, rank + 1))]
                       : options.pad_value;
          });
        });
  };
  check(real({7}), 3, 2, 3, {});
  check(real({2, 10}), 2, 3, 3, {});
  check(real({2, 9, 3}), 4, 2, 3, {.axis = 1});
  check(real({7}), 4, 3, 3, {.pad_end = true, .pad_value = 5});
  check(real({2, 3}), 4, 1, 0, {});
  check(real({0}), 4, 1, 0, {.pad_end = true});
  check(real({3, 4000}), 16, 8, 499, {});
  check(integers({5}, 0, 255, DType::uint8), 2, 100, 1, {});
  record.check(
      {real({5, 2})}, [](Tensors x) { return view_as_real(frame(view_as_complex(x[0]), 3, 1)); },
      [](Arrays x) { return tabulate({3, 3, 2}, [&](const Index& i) { return x[0][{i[0] + i[1], i[2]}]; }); },
      {.float64 = false});
  record.refuses("frame: the step is 0", [] { return frame(zeros({4}), 2, 0); });
  record.refuses("frame: the frame length is -1", [] { return frame(zeros({4}), -1, 1); });
  record.refuses("the most axes", [] { return frame(zeros(Shape::filled(8, 1)), 1, 1); });
}

REEL_RECORD(overlap_add, .torch = "-") {
  const auto check = [&](const Input& input, int64_t step, int64_t samples) {
    record.check(
        {input}, [=](Tensors x) { return overlap_add(x[0], step); },
        [=](Arrays x) {
          Array y({input.shape[0], samples}, 0);
          for_each_index(input.shape, [&](const Index& i) { y[{i[0], i[1] * step + i[2]}] += x[0][i]; });
          return y;
        });
  };
  check(real({2, 3, 4}), 2, 8);
  check(real({1, 3, 2}), 5, 12);
  check(real({2, 0, 4}), 2, 0);
  check(real({3, 300, 40}), 7, 2133);
  check(integers({2, 4, 3}, -9, 9), 1, 6);
  record.refuses("overlap_add: the step is 0", [] { return overlap_add(zeros({2, 2}), 0); });
  record.refuses("too many samples", [] { return overlap_add(zeros({9, 2}), int64_t{1} << 62U); });
}

void check_window(Record& record, Tensor (*op)(int64_t, const WindowOptions&), double low) {
  const double half = (1 + low) / 2;
  const auto check = [&](const WindowOptions& options, const std::vector<double>& values) {
    record.check(
        {}, [=](Tensors) { return op(std::ssize(values), options); },
        [=](Arrays) { return Array({values.size()}, values); });
  };
  check({}, {low, half, 1, half});
  check({}, {low, half, 1, half, low});
  check({.periodic = false}, {low, low});
  check({.periodic = true}, {low, 0.75 + low / 4, 0.75 + low / 4});
  check({}, {1});
  check({}, {});
  record.refuses("the length is -1", [=] { return op(-1, {}); });
  record.refuses("the dtype is int32", [=] { return op(4, {.dtype = DType::int32}); });
}

REEL_RECORD(hann_window, .tfjs = "signal.hannWindow", .torch = "hann_window") {
  check_window(record, hann_window, 0);
}

REEL_RECORD(hamming_window, .tfjs = "signal.hammingWindow", .torch = "hamming_window") {
  check_window(record, hamming_window, 0.08);
}

/// The spectra of `frames` frames of each row, as pairs of parts.
Array spectra(const Array& signal, const Array& window, int64_t step, int64_t frames, int64_t n) {
  return tabulate({signal.shape(0), frames, n / 2 + 1, 2}, [&](const Index& i) {
    return sum_over(window.shape(), [&](const Index& j) {
      const int64_t at = i[1] * step + j[0];
      const double phase = -2 * std::numbers::pi * static_cast<double>(j[0] * i[2]) / static_cast<double>(n);
      return at < signal.shape(1)
                 ? signal[{i[0], at}] * window[j] * (i[3] == 0 ? std::cos(phase) : std::sin(phase))
                 : 0;
    });
  });
}

REEL_RECORD(stft, .tfjs = "signal.stft", .torch = "stft") {
  record.check(
      {real({2, 11})}, [](Tensors x) { return view_as_real(stft(x[0], 5, 2)); },
      [](Arrays x) { return spectra(x[0], Array({5}, {0, 0.5, 1, 0.5, 0}), 2, 4, 8); }, {.float64 = false});
  record.check(
      {real({1, 10}), real({6})}, [](Tensors x) { return view_as_real(stft(x[0], 6, 4, {11, x[1], true})); },
      [](Arrays x) { return spectra(x[0], x[1], 4, 3, 11); }, {.float64 = false});
  record.refuses("stft: the window has shape [3]",
                 [] { return stft(zeros({9}), 4, 2, {.window = ones({3})}); });
  record.refuses("stft: the step is 0", [] { return stft(zeros({9}), 4, 0); });
  check_stored(record, [](Tensors x) { return view_as_real(stft(x[0], 8, 2, {.center = true})); });
}

REEL_RECORD(fftn, .torch = "fft.fftn") {
  check_stored(record, [](Tensors x) { return view_as_real(fftn(view_as_complex(x[0]))); });
  check_stored(record,
               [](Tensors x) { return view_as_real(fftn(view_as_complex(x[0]), {{-1, 0}, {11, 2}})); });
  record.refuses("lengths [2] for 2 axes", [] { return fftn(ones({2, 2}), {.lengths = 2}); });
}

REEL_RECORD(ifftn, .torch = "fft.ifftn") {
  check_stored(record, [](Tensors x) { return view_as_real(ifftn(view_as_complex(x[0]))); });
}

REEL_RECORD(rfftn, .torch = "fft.rfftn") {
  check_stored(record, [](Tensors x) { return view_as_real(rfftn(x[0], {{-2, -1}})); });
}

REEL_RECORD(irfftn, .torch = "fft.irfftn") {
  check_stored(record, [](Tensors x) { return irfftn(view_as_complex(x[0]), {.lengths = {3, 5}}); });
}

REEL_RECORD(hfft, .torch = "fft.hfft") {
  check_stored(record, [](Tensors x) { return hfft(view_as_complex(x[0])); });
}

REEL_RECORD(ihfft, .torch = "fft.ihfft") {
  check_stored(record, [](Tensors x) { return view_as_real(ihfft(x[0])); });
}

REEL_RECORD(fftshift, .torch = "fft.fftshift") {
  check_stored(record, [](Tensors x) { return fftshift(x[0]); });
}

REEL_RECORD(ifftshift, .torch = "fft.ifftshift") {
  check_stored(record, [](Tensors x) { return ifftshift(x[0], -1); });
}

REEL_RECORD(fftfreq, .torch = "fft.fftfreq") {
  check_stored(record, [](Tensors /*none*/) { return fftfreq(5, 0.1); });
  check_stored(record, [](Tensors /*none*/) { return fftfreq(6, 0.1); });
  record.refuses("length 0", [] { return fftfreq(0); });
}

REEL_RECORD(rfftfreq, .torch = "fft.rfftfreq") {
  check_stored(record, [](Tensors /*none*/) { return rfftfreq(5, 0.1); });
  check_stored(record, [](Tensors /*none*/) { return rfftfreq(6, 0.1); });
}

REEL_RECORD(istft, .torch = "istft") {
  check_stored(record,
               [](Tensors x) { return istft(view_as_complex(x[0]), 8, 2, {.center = true, .length = 13}); });
  check_stored(record, [](Tensors x) { return istft(view_as_complex(x[0]), 8, 3, {.window = x[1]}); });
  record.refuses("expected 5 bins", [] { return istft(complex(ones({2, 4}), 0), 8, 2); });
}

}  // namespace
}  // namespace reel::test
