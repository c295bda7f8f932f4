#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(special) {
  using compat::has;
  const reel::Tensor x = reel::tensor(4.F);
  EXPECT(has(log2(x), {2}) && has(log10(x * 25), {2}) && has(hypot(x, 3), {5}) &&
         has(logaddexp(x, -100), {4}));
  EXPECT(has(trunc(x / -3), {-1}) && has(signbit(-x), {1}) && has(copysign(x, -1), {-4}));
  EXPECT(has(nextafter(x, 5) > x, {1}));
  EXPECT(has(exp(lgamma(x)), {6}) && has(digamma(x + 1) - digamma(x), {0.25}));
  EXPECT(has(nan_to_num(x / 0, {.nan = 1, .positive_infinity = 2, .negative_infinity = 3}), {2}));
}

COMPAT_CALLS(spectra) {
  using compat::has;
  using compat::same;
  const reel::Tensor x = reel::tensor({1.F, 2.F, 3.F, 4.F});
  EXPECT(same(real(ifftn(fftn(x, {.axes = 0, .lengths = 4}))), x) && same(irfftn(rfftn(x)), x) &&
         same(hfft(ihfft(x)), x));
  EXPECT(has(fftshift(reel::fftfreq(4, 0.25)), {-2, -1, 0, 1}) &&
         has(ifftshift(reel::rfftfreq(4)), {0.25, 0.5, 0}));
  EXPECT(same(istft(stft(x, 4, 1, {.center = true}), 4, 1,
                    {.fft_length = 4, .window = {}, .center = true, .length = 4}),
              x));
}

}  // namespace
