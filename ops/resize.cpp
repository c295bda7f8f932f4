#include <reel/ops/resize.hpp>

#include <reel/kernels/resize.hpp>

#include "check.hpp"
#include "pixels.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::fail;
using kernels::LinearAxis;
using kernels::NearestAxis;

void check_resize(std::string_view op, const Dims& from, const Dims& to, const ResizeOptions& options) {
  constexpr std::int64_t largest = (std::int64_t{1} << 30U) - 1;
  if (options.align_corners && options.half_pixel_centers)
    fail(op, "align_corners and half_pixel_centers exclude each other");
  for (const Dims& size : {from, to}) {
    if (size.size() != 2 || size[0] < 1 || size[1] < 1 || size[0] > largest || size[1] > largest) {
      fail(op, "cannot resize from ", from, " to ", to, "; expected a height and a width, each from 1 to ",
           largest);
    }
  }
}

NearestAxis nearest_axis(std::int64_t in, std::int64_t out, const ResizeOptions& options) {
  if (options.half_pixel_centers) return {in, out, 2 * in, in, 2 * out};  // floor((i + 1/2) in / out)
  if (options.align_corners && out > 1) {
    return {in, out, 2 * (in - 1), out - 1, 2 * (out - 1)};  // floor(i (in - 1) / (out - 1) + 1/2)
  }
  return {in, out, in, 0, out};
}

template <class K>
K nearest(const Dims& from, const Dims& to, const ResizeOptions& options) {
  check_resize(K::name, from, to, options);
  return {nearest_axis(from[0], to[0], options), nearest_axis(from[1], to[1], options)};
}

LinearAxis linear_axis(std::int64_t in, std::int64_t out, const ResizeOptions& options) {
  if (options.half_pixel_centers) return {in, out, 2 * in, in - out, 2 * out};  // (i + 1/2) in / out - 1/2
  if (options.align_corners && out > 1) return {in, out, in - 1, 0, out - 1};
  return {in, out, in, 0, out};
}

template <class K>
K bilinear(const Dims& from, const Dims& to, const ResizeOptions& options) {
  check_resize(K::name, from, to, options);
  return {linear_axis(from[0], to[0], options), linear_axis(from[1], to[1], options)};
}

TensorSpec infer_resize(std::string_view op, const Tensor& x, const Dims& from, const Dims& to) {
  detail::check_min_rank(op, "the input", x, 4);
  detail::check_shape(op, "the input", x, {x.shape()[0], from[0], from[1], x.shape()[3]});
  return {{x.shape()[0], to[0], to[1], x.shape()[3]}, x.dtype()};
}

}  // namespace

TensorSpec kernels::ResizeNearest::infer(Inputs inputs) const {
  return infer_resize(name, inputs[0], {height.input, width.input}, {height.output, width.output});
}

TensorSpec kernels::ResizeNearestGrad::infer(Inputs inputs) const {
  detail::check_dtype(name, "dy", inputs[0], dtypes::floats);
  return infer_resize(name, inputs[0], {height.output, width.output}, {height.input, width.input});
}

TensorSpec kernels::ResizeBilinear::infer(Inputs inputs) const {
  detail::check_dtype(name, "the input", inputs[0], dtypes::floats);
  return infer_resize(name, inputs[0], {height.input, width.input}, {height.output, width.output});
}

TensorSpec kernels::ResizeBilinearGrad::infer(Inputs inputs) const {
  detail::check_dtype(name, "dy", inputs[0], dtypes::floats);
  return infer_resize(name, inputs[0], {height.output, width.output}, {height.input, width.input});
}

Tensor resize_nearest(const Tensor& images, const Dims& size, const ResizeOptions& options) {
  const detail::ImageLayout layout(kernels::ResizeNearest::name, images.shape(), 2);
  const Tensor x = layout.to_kernel(images);
  return layout.to_caller(run(nearest<kernels::ResizeNearest>(x.shape().slice(1, 3), size, options), x));
}

Tensor resize_nearest_grad(const Tensor& dy, const Dims& size, const ResizeOptions& options) {
  const detail::ImageLayout layout(kernels::ResizeNearestGrad::name, dy.shape(), 2);
  const Tensor x = layout.to_kernel(dy);
  return layout.to_caller(run(nearest<kernels::ResizeNearestGrad>(size, x.shape().slice(1, 3), options), x));
}

Tensor resize_bilinear(const Tensor& images, const Dims& size, const ResizeOptions& options) {
  using kernels::ResizeBilinear;
  const detail::ImageLayout layout(ResizeBilinear::name, images.shape(), 2);
  const Tensor x = layout.to_kernel(detail::real_pixels(ResizeBilinear::name, images));
  return layout.to_caller(run(bilinear<ResizeBilinear>(x.shape().slice(1, 3), size, options), x));
}

Tensor resize_bilinear_grad(const Tensor& dy, const Dims& size, const ResizeOptions& options) {
  using kernels::ResizeBilinearGrad;
  const detail::ImageLayout layout(ResizeBilinearGrad::name, dy.shape(), 2);
  const Tensor x = layout.to_kernel(dy);
  return layout.to_caller(run(bilinear<ResizeBilinearGrad>(size, x.shape().slice(1, 3), options), x));
}

}  // namespace reel
