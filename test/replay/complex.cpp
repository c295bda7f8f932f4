#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

REEL_REPLAY(Complex) { return {complex(r["real"], r["imag"])}; }
REEL_REPLAY(ComplexAbs) { return {abs(r["x"])}; }
REEL_REPLAY(Real) { return {real(r["input"])}; }
REEL_REPLAY(Imag) { return {imag(r["input"])}; }
REEL_REPLAY(FFT) { return {fft(r["input"])}; }
REEL_REPLAY(IFFT) { return {ifft(r["input"])}; }

}  // namespace
}  // namespace reel::replay
