#include <algorithm>
#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Images");

/// The textbook formula in floating point. The nudge decides exact ties the way that exact arithmetic does.
std::int64_t nearest_source(std::int64_t i, std::int64_t in, std::int64_t out, const ResizeOptions& options) {
  const bool corners = options.align_corners && out > 1;
  const double scale = corners ? static_cast<double>(in - 1) / static_cast<double>(out - 1)
                               : static_cast<double>(in) / static_cast<double>(out);
  const double position = (static_cast<double>(i) + (options.half_pixel_centers ? 0.5 : 0)) * scale + 1e-9;
  return std::min(
      static_cast<std::int64_t>(options.align_corners ? std::round(position) : std::floor(position)), in - 1);
}

Index nearest_pixel(const Index& i, const Shape& from, const Shape& to, const ResizeOptions& options) {
  return {i[0], nearest_source(i[1], from[1], to[1], options), nearest_source(i[2], from[2], to[2], options),
          i[3]};
}

/// Calls `f(from, to, options)` for growing, shrinking and degenerate sizes under each convention.
void for_each_resize(const std::function<void(const Shape&, const Shape&, const ResizeOptions&)>& f) {
  for (const ResizeOptions options :
       {ResizeOptions{}, {.align_corners = true}, {.half_pixel_centers = true}}) {
    f({2, 3, 4, 3}, {2, 7, 6, 3}, options);
    f({1, 9, 14, 20}, {1, 4, 3, 20}, options);
    f({1, 1, 5, 1}, {1, 4, 1, 1}, options);
    f({3, 21, 15, 8}, {3, 49, 45, 8}, options);
    f({0, 2, 2, 1}, {0, 3, 3, 1}, options);
  }
}

REEL_RECORD(resize_nearest, .tfjs = "image.resizeNearestNeighbor", .torch = "F.interpolate") {
  const auto check = [&](const Input& input, const Shape& to, const ResizeOptions& options) {
    record.check(
        {input}, [=](Tensors x) { return resize_nearest(x[0], {to[1], to[2]}, options); },
        [=](Arrays x) {
          return tabulate(to,
                          [&](const Index& i) { return x[0][nearest_pixel(i, input.shape, to, options)]; });
        });
  };
  for_each_resize([&](const Shape& from, const Shape& to, const ResizeOptions& options) {
    check(real(from), to, options);
  });
  check(integers({1, 2, 3, 3}, 0, 255, DType::uint8), {1, 3, 5, 3}, {});
  record.check(
      {given({1, 2, 1}, {5, 7})}, [](Tensors x) { return resize_nearest(x[0], {1, 4}); },
      [](Arrays) { return Array({1, 4, 1}, {5, 5, 7, 7}); });

  record.refuses("exclude each other",
                 [] { return resize_nearest(zeros({1, 2, 2, 1}), {3, 3}, {true, true}); });
  record.refuses("cannot resize from [2, 2] to [0, 3]",
                 [] { return resize_nearest(zeros({1, 2, 2, 1}), {0, 3}); });
  record.refuses("expected a height and a width",
                 [] { return resize_nearest(zeros({1, 2, 2, 1}), {3, 3, 3}); });
  record.refuses("resize_nearest: the input has shape [2, 2]",
                 [] { return resize_nearest(zeros({2, 2}), {3, 3}); });
}

REEL_RECORD(resize_nearest_grad, .torch = "-") {
  for_each_resize([&](const Shape& from, const Shape& to, const ResizeOptions& options) {
    record.check(
        {real(to)}, [=](Tensors x) { return resize_nearest_grad(x[0], {from[1], from[2]}, options); },
        [=](Arrays x) {
          Array dx(from, 0);
          for_each_index(to, [&](const Index& i) { dx[nearest_pixel(i, from, to, options)] += x[0][i]; });
          return dx;
        });
  });
  record.refuses("dy is int32",
                 [] { return resize_nearest_grad(zeros({1, 2, 2, 1}, {DType::int32}), {1, 1}); });
}

/// The matrix `[out, in]` that resizes one axis linearly.
Array linear_weights(std::int64_t in, std::int64_t out, const ResizeOptions& options) {
  const double scale = options.align_corners && out > 1
                           ? static_cast<double>(in - 1) / static_cast<double>(out - 1)
                           : static_cast<double>(in) / static_cast<double>(out);
  const double half = options.half_pixel_centers ? 0.5 : 0;
  return tabulate({out, in}, [&](const Index& i) {
    const double position =
        std::clamp((static_cast<double>(i[0]) + half) * scale - half, 0.0, static_cast<double>(in - 1));
    return std::max(0.0, 1 - std::abs(position - static_cast<double>(i[1])));
  });
}

/// `x` resized to the shape `to`, one axis after the other; or the adjoint of resizing from that shape.
Array resize_linearly(Array x, const Shape& to, const ResizeOptions& options, bool adjoint) {
  for (const int axis : {1, 2}) {
    const Array weights = adjoint ? linear_weights(to[axis], x.shape(axis), options)
                                  : linear_weights(x.shape(axis), to[axis], options);
    Shape shape = x.shape();
    shape[axis] = to[axis];
    Array y(shape, 0);
    for_each_index(weights.shape(), [&](const Index& w) {
      if (weights[w] == 0) return;
      Shape slab = shape;
      slab[axis] = 1;
      for_each_index(slab, [&](Index i) {
        i[axis] = w[adjoint ? 0 : 1];
        const double term = x[i] * weights[w];
        i[axis] = w[adjoint ? 1 : 0];
        y[i] += term;
      });
    });
    x = y;
  }
  return x;
}

REEL_RECORD(resize_bilinear, .tfjs = "image.resizeBilinear", .torch = "F.interpolate") {
  const auto check = [&](const Input& input, const Shape& to, const ResizeOptions& options) {
    record.check(
        {input}, [=](Tensors x) { return resize_bilinear(x[0], {to[1], to[2]}, options); },
        [=](Arrays x) { return resize_linearly(x[0], to, options, false); }, {.dtype = DType::float32});
  };
  for_each_resize([&](const Shape& from, const Shape& to, const ResizeOptions& options) {
    check(real(from), to, options);
  });
  check(integers({1, 2, 3, 3}, 0, 255, DType::uint8), {1, 3, 5, 3}, {});
  record.check(
      {given({1, 3, 1}, {5, 7, INFINITY})}, [](Tensors x) { return resize_bilinear(x[0], {1, 6}); },
      [](Arrays) { return Array({1, 6, 1}, {5, 6, 7, INFINITY, INFINITY, INFINITY}); });
  // Here the exact positions pass 32 bits.
  record.check(
      {real({1, 50000, 1})}, [](Tensors x) { return resize_bilinear(x[0], {1, 100000}); },
      [](Arrays x) {
        return tabulate({1, 100000, 1}, [&](const Index& i) {
          return (x[0][{0, i[1] / 2, 0}] + x[0][{0, std::min<std::int64_t>((i[1] + 1) / 2, 49999), 0}]) / 2;
        });
      },
      {.orders = 1});
  record.refuses("resize_bilinear: align_corners and half_pixel_centers exclude each other",
                 [] { return resize_bilinear(zeros({1, 2, 2, 1}), {3, 3}, {true, true}); });
}

REEL_RECORD(resize_bilinear_grad, .torch = "-") {
  for_each_resize([&](const Shape& from, const Shape& to, const ResizeOptions& options) {
    record.check(
        {real(to)}, [=](Tensors x) { return resize_bilinear_grad(x[0], {from[1], from[2]}, options); },
        [=](Arrays x) { return resize_linearly(x[0], from, options, true); });
  });
  record.refuses("dy is int32",
                 [] { return resize_bilinear_grad(zeros({1, 2, 2, 1}, {DType::int32}), {1, 1}); });
}

}  // namespace
}  // namespace reel::test
