// What the records of the complex, Fourier and signal ops cannot express.

#include <cmath>
#include <complex>
#include <numbers>

#include <reel/grad.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

using namespace std::complex_literals;

TEST_CASE("the gradient at a complex number points uphill", "[complex]") {
  const auto power = [](const Tensor& z) { return sum(real(z * conj(z)) + imag(z)); };
  CHECK_FINE(difference(grad(power)(tensor({3.F + 4.if})), {1}, {6, 9}));
  const auto picked = [](const Tensor& z) { return sum(imag(tile(slice(z, {1}), {6}))); };
  CHECK_FINE(difference(grad(picked)(tensor({1.if, 2.if})), {2}, {0, 0, 0, 6}));
}

TEST_CASE("complex lengths and quotients survive the ends of the range", "[complex]") {
  for (const float scale : {1e-30F, 1.F, 5e37F}) {
    const Tensor z = tensor((3.F + 4.if) * scale);
    CHECK(abs(z).item<float>() / scale == Approx(5));
    CHECK_FINE(difference(z / conj(z), Shape{}, {-0.28, 0.96}));
    CHECK_FINE(difference(grad([](const Tensor& w) { return abs(w); })(z), Shape{}, {0.6, 0.8}));
  }
  CHECK(std::isinf(abs(complex(1, INFINITY)).item<float>()));
  const auto polar = [](const Tensor& z) { return abs(z) + angle(z); };
  CHECK(polar(complex(0, 0)).item<float>() == 0);
  CHECK_FINE(difference(grad(polar)(complex(0, 0)), Shape{}, {0, 0}, exact));
}

TEST_CASE("complex numbers are compared and chosen by both parts", "[complex]") {
  const Tensor z = complex(tensor({1.F, 1.F, 2.F, 1.F}), tensor({0.F, 2.F, INFINITY, NAN}));
  CHECK_FINE(difference(equal(z, 1), {4}, {1, 0, 0, 0}));
  CHECK_FINE(difference(not_equal(z, 1.F + 2.if), {4}, {1, 0, 1, 1}));
  CHECK_FINE(difference(isnan(z), {4}, {0, 0, 0, 1}));
  CHECK_FINE(difference(isinf(z), {4}, {0, 0, 1, 0}));
  CHECK_FINE(difference(where(isfinite(z), z, 7), {4}, {1, 0, 1, 2, 7, 0, 7, 0}));

  const Tensor deep = broadcast_to(complex(1, 2), Shape::filled(max_rank, 1));
  CHECK_FINE(difference(fft(deep + deep * deep), deep.shape(), {-2, 6}));
}

void check_long_transforms() {
  for (const std::int64_t n : {1 << 16, 44100, 100003}) {
    INFO("length " << n);
    const std::int64_t at = n / 3 + 1;
    std::vector<float> impulse(n);
    impulse[at] = 1;
    std::vector<double> wave;
    for (std::int64_t k = 0; k < n; ++k) {
      const double phase = -2 * std::numbers::pi * static_cast<double>(k * at % n) / static_cast<double>(n);
      wave.insert(wave.end(), {std::cos(phase), std::sin(phase)});
    }
    const Tensor spectrum = fft(tensor(impulse));
    CHECK_FINE(difference(spectrum, {n}, wave, {0, 2e-6}));
    CHECK_FINE(difference(real(ifft(spectrum)), tensor(impulse), {0, 1e-6}));
  }
}

TEST_CASE("long transforms stay accurate", "[fft]") { check_long_transforms(); }

TEST_CASE("long transforms stay accurate on Vulkan", "[vulkan][long]") {
  for (const Device& device : vulkan_test_devices()) {
    const DeviceScope scope(device);
    device.set_strict(true);
    check_long_transforms();
  }
}

TEST_CASE("a spectral loss trains", "[fft]") {
  const Tensor time = arange(512, {DType::float32});
  const Tensor tones = stack({sin(time * 0.3), sin(time * 0.9), sin(time * 2.1)});
  const auto spectrogram = [&](const Tensor& gains) { return abs(stft(matmul(gains, tones), 64, 16)); };
  const Tensor wanted = tensor({1.F, 0.25F, 0.6F});
  const Tensor target = spectrogram(wanted);
  const auto loss = [&](const Tensor& gains) { return mean(square(spectrogram(gains) - target)); };

  Tensor gains = full({3}, 0.05);
  for (int i = 0; i < 40; ++i) gains -= 0.02 * grad(loss)(gains);
  CHECK_FINE(difference(gains, wanted, {0, 1e-4}));
}

TEST_CASE("frames are a view", "[signal]") {
  const Tensor signal = zeros({100});
  CHECK(frame(signal, 10, 3).data<float>() == signal.data<float>());
}

}  // namespace
}  // namespace reel::test
