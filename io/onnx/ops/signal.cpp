// Fourier transforms, and the windows and filter banks that go with them.

#include <array>
#include <numbers>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

/// A signal whose last axis has a real part, and perhaps an imaginary one, without that axis.
Tensor without_parts(const Tensor& x) {
  if (x.dtype() != DType::float32) reject("Fourier transforms of ", x.dtype(), " are not supported");
  return x.shape(-1) == 1 ? squeeze(x, -1) : view_as_complex(x);
}

Function dft(const Node& n) {
  return [fallback = n.small("axis", n.opset < 20 ? 1 : -2), inverse = n.flag("inverse"),
          half = n.flag("onesided")](Call& c) {
    const FftOptions options{c.has(1) ? std::optional(c.integer(1)) : std::nullopt,
                             c.axis(c.has(2) ? c.integer(2) : fallback)};
    if (inverse && half) return Values{expand_dims(irfft(without_parts(c[0]), options), -1)};
    return Values{view_as_real((inverse ? ifft : half ? rfft : fft)(without_parts(c[0]), options))};
  };
}

Function short_time_transform(const Node& n) {
  return [half = n.flag("onesided", true)](Call& c) {
    const Tensor frames = frame(c[0].rank() == 2 ? c[0] : without_parts(c[0]),
                                c.has(3) ? c.integer(3) : c[2].size(), c.integer(1));
    return Values{view_as_real((half ? rfft : fft)(c.has(2) ? frames * c[2] : frames, {}))};
  };
}

/// `a - b cos t + c cos 2t`.
Function cosine_window(const Node& n, double a, double b) {
  return
      [a, b, periodic = n.flag("periodic", true), type = n.type("output_datatype", Type::float32)](Call& c) {
        const std::int64_t size = c.integer(0);
        const Tensor t = arange(size, {DType::float64}) *
                         (2 * std::numbers::pi / (static_cast<double>(size) - (periodic ? 0 : 1)));
        return Values{{a - b * cos(t) + (1 - a - b) * cos(2 * t), type}};
      };
}

Function mel_weights(const Node& n) {
  return [type = n.type("output_datatype", Type::float32)](Call& c) {
    const double points = c.number(0) + 2;
    // Equal steps in mels are equal ratios of 700 + f.
    const double low = 700 + c.number(3);
    const Tensor hertz =
        low * pow((700 + c.number(4)) / low, arange(points, {DType::float64}) / points) - 700;
    const Tensor corners = floor_divide((c.number(1) + 1) * hertz, c.number(2));
    const Tensor left = index(corners, {Range{.stop = -2}});
    const Tensor peak = index(corners, {Range{1, -1}});
    const Tensor right = index(corners, {Range{2}});
    const Tensor bins = count_along(c.integer(1) / 2 + 1, 0, 2);
    const Tensor slopes = where(bins < peak, divide_no_nan(bins - left, peak - left),
                                divide_no_nan(right - bins, right - peak));
    return Values{{where(equal(bins, peak), 1, relu(slopes)), type}};
  };
}

constexpr auto signal_table = std::to_array<Op>({
    {"BlackmanWindow", "h", plain, [](const Node& n) { return cosine_window(n, 0.42, 0.5); }},
    {"DFT", "x?hh", plain, dft},
    {"HammingWindow", "h", plain, [](const Node& n) { return cosine_window(n, 25.0 / 46, 21.0 / 46); }},
    {"HannWindow", "h", plain, [](const Node& n) { return cosine_window(n, 0.5, 0.5); }},
    {"MelWeightMatrix", "hhhhh", plain, mel_weights},
    {"STFT", "xh?xh", plain, short_time_transform},
});

}  // namespace

std::span<const Op> signal_ops() { return signal_table; }

}  // namespace reel::io::onnx
