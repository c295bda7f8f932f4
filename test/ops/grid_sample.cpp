#include <algorithm>
#include <array>
#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Images");

/// A sum over every pixel, with zeros outside.
Array sampled_at(const Array& images, const Array& grid, Interpolation interpolation) {
  const int axes = images.rank() - 2;
  const auto weight = [&](double d) {
    if (interpolation == Interpolation::linear) return std::max(1 - d, 0.0);
    return d < 1   ? 1.25 * d * d * d - 2.25 * d * d + 1
           : d < 2 ? -0.75 * (d * d * d - 5 * d * d + 8 * d - 4)
                   : 0;
  };
  return tabulate(grid.shape().slice(0, grid.rank() - 1).concat(images.shape(-1)), [&](const Index& i) {
    return sum_over(images.shape().slice(1, axes + 1), [&](const Index& pixel) {
      double term = images[Index(i[0]).concat(pixel).concat(i.back())];
      for (int a = 0; a < axes; ++a) {
        const double coordinate = grid[i.slice(0, i.size() - 1).concat(axes - 1 - a)];
        const double position = ((coordinate + 1) * static_cast<double>(images.shape(a + 1)) - 1) / 2;
        term *= weight(std::abs(position - static_cast<double>(pixel[a])));
      }
      return term;
    });
  });
}

REEL_RECORD(grid_sample, .torch = "F.grid_sample") {
  const auto check = [&](const Input& images, const Input& grid, Interpolation interpolation) {
    record.check(
        {images, grid}, [=](Tensors x) { return grid_sample(x[0], x[1], {interpolation}); },
        [=](Arrays x) { return sampled_at(x[0], x[1], interpolation); }, {.orders = 2});
  };
  check(real({2, 4, 5, 3}), real({2, 3, 2, 2}, -1.3, 1.3), Interpolation::linear);
  check(real({1, 4, 5, 2}), real({1, 5, 2}, -1.3, 1.3), Interpolation::cubic);
  check(real({2, 2, 3, 4, 1}), real({2, 4, 3}, -1.1, 1.1), Interpolation::linear);
  check(real({1, 3, 2}), given({1, 3, 1}, {inf, -1e30, 0}), Interpolation::linear);
  check(real({0, 2, 2, 1}), real({0, 3, 2}), Interpolation::linear);

  // What PyTorch gives, for each interpolation and fill mode, without and with `align_corners`.
  constexpr std::array<std::array<double, 4>, 18> answers{{
      {0, 2, 0, 3},
      {7, 5, 0, 3},
      {7, 2, 9, 3},
      {7, 5, 9, 3},
      {7, 2, 7, 3},
      {7, 5, 7, 3},
      {0.26, 1.92, 0, 4.03},
      {3.22, 3.88, 0, 3.985},
      {5.2, 3.2, 9, 4.03},
      {4.6, 3.88, 9, 3.985},
      {5.2, 3.2, 6.6, 4.03},
      {4.36, 3.88, 4.84, 3.985},
      {0.245174, 1.84651, 0, 4.27864},
      {4.08016, 4.6157, -0.582336, 4.54229},
      {5.32915, 3.13534, 9.04725, 3.70519},
      {4.77078, 4.29269, 9.672, 3.83097},
      {5.38899, 2.92424, 6.98812, 3.70519},
      {4.55439, 4.06125, 5.12435, 3.76488},
  }};
  const Input image = given({1, 2, 3, 1}, {1, 5, 2, 7, 3, 9});
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const GridSampleOptions options{static_cast<Interpolation>(i / 6), static_cast<FillMode>(i / 2 % 3),
                                    i % 2 == 1};
    record.check(
        {image, given({1, 4, 2}, {-1.3, 0.2, 0.4, -0.9, 2.6, 1.4, 0.1, 0.3})},
        [=](Tensors x) { return grid_sample(x[0], x[1], options); },
        [=](Arrays) { return Array({1, 4, 1}, {answers[i].begin(), answers[i].end()}); }, {.float64 = false});
  }
  record.check(
      {image, given({1, 2, 2}, {1, -0.5, 2, 2.5})},
      [](Tensors x) { return grid_sample(x[0], x[1], {.fill_mode = FillMode::wrap}); },
      [](Arrays) { return Array({1, 2, 1}, {1.5, 3}); });

  record.refuses("the images have shape [1, 2, 2, 1] and the grid [1, 4, 3]",
                 [] { return grid_sample(ones({1, 2, 2, 1}), ones({1, 4, 3})); });
  record.refuses("have no pixels", [] { return grid_sample(ones({1, 0, 2, 1}), ones({1, 4, 2})); });
  record.refuses("no cubic interpolation", [] {
    return rotate_with_offset(ones({2, 2, 1}), 1, {.interpolation = Interpolation::cubic});
  });
}

}  // namespace
}  // namespace reel::test
