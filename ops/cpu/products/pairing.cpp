#include "pairing.hpp"

#include <numeric>
#include <utility>

namespace reel::cpu_backend {
namespace {

/// The x from 0 up to `modulus` for which `a x` leaves 1, by Euclid's algorithm. The two have no common
/// factor.
std::int64_t modular_inverse(std::int64_t a, std::int64_t modulus) {
  std::int64_t x = 1;
  std::int64_t next_x = 0;
  for (std::int64_t b = modulus; b != 0; a = std::exchange(b, a % b))
    x = std::exchange(next_x, x - a / b * next_x);
  return (x % modulus + modulus) % modulus;
}

/// The time that a kernel takes, in multiplications.
double cost_of(const kernels::ConvGeometry& geometry, Solved solved, Borders borders) {
  constexpr double copy_cost = 16;       // Of packing or padding an element.
  constexpr double product_cost = 20e3;  // Of planning and starting a product.
  double pairs = 1;
  double terms = 1;
  double products = 1;
  double padded_pixels = borders == Borders::padded ? 1 : 0;
  for (const kernels::WindowAxis& axis : geometry.window.axes) {
    std::int64_t axis_pairs = 0;
    std::int64_t axis_terms = 0;
    std::int64_t parts = 0;
    std::int64_t low = 0;
    std::int64_t high = source_size(axis, solved);
    for_each_pairing(axis, solved, borders, [&](const Pairing& part) {
      axis_pairs += part.phases * part.terms.count * part.targets.count;
      axis_terms += part.phases * part.terms.count;
      ++parts;
      low = std::min(low, part.source);
      high = std::max(high, part.source_end());
    });
    pairs *= static_cast<double>(axis_pairs);
    terms *= static_cast<double>(axis_terms);
    products *= static_cast<double>(parts);
    padded_pixels *= static_cast<double>(high - low);
  }
  const auto batch = static_cast<double>(geometry.window.batch);
  const auto inputs = static_cast<double>(geometry.in_channels);
  const auto outputs = static_cast<double>(geometry.out_channels);
  const double weights = inputs * outputs / static_cast<double>(geometry.groups);
  // Each product packs its terms of the filter, or for dfilter those of dy.
  const double packed = terms * (solved == Solved::dfilter ? batch * outputs : weights);
  const double padded = batch * padded_pixels * (solved == Solved::dx ? outputs : inputs);
  return batch * pairs * weights + copy_cost * (packed + padded) + product_cost * products;
}

}  // namespace

Pairing phase_of(const kernels::WindowAxis& axis, std::int64_t offset) {
  using detail::ceil_div;
  const std::int64_t distance = offset + axis.before;
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t tap_step = axis.stride / common;
  // The least tap for which `distance - tap * dilation` is a multiple of the stride.
  const std::int64_t tap =
      distance / common % tap_step * modular_inverse(axis.dilation / common, tap_step) % tap_step;
  Pairing phase{.targets = {offset, ceil_div(axis.input - offset, axis.stride), axis.stride, 1}, .terms = {}};
  if (distance % common == 0 && tap < axis.size) {
    // From the last tap to the first, so that dy is read forward.
    const std::int64_t count = ceil_div(axis.size - tap, tap_step);
    const std::int64_t last = tap + (count - 1) * tap_step;
    phase.terms = {last, count, -tap_step, axis.dilation / common};
    phase.source = (distance - last * axis.dilation) / axis.stride;
  }
  if (axis.dilation == 1) {
    // Phases are alike until the number of taps or of positions falls, or the first tap is 0 again.
    const auto until = [&](std::int64_t from, std::int64_t size) {
      return (from < size % axis.stride ? size % axis.stride : axis.stride) - from;
    };
    phase.phases = std::min(until(tap, axis.size), until(offset, axis.input));
  }
  return phase;
}

Borders choose_borders(const kernels::ConvGeometry& geometry, Solved solved) {
  // Without padding both are the same, and a small convolution would notice the estimate.
  if (solved != Solved::dx && is_unpadded(geometry)) return Borders::padded;
  // The estimate is rough, and smaller products run less well, so skipping must promise a clear gain.
  constexpr double least_gain = 1.5;
  const double skipping = cost_of(geometry, solved, Borders::skipped);
  return least_gain * skipping < cost_of(geometry, solved, Borders::padded) ? Borders::skipped
                                                                            : Borders::padded;
}

}  // namespace reel::cpu_backend
