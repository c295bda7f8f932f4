#include <reel/ops/pool.hpp>

#include <algorithm>
#include <limits>

#include <reel/kernels/pool.hpp>

#include "check.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::check_shape;
using kernels::Window;
using kernels::WindowAxis;

bool sees_input(const WindowAxis& axis, std::int64_t position) {
  const std::int64_t tap =
      std::max<std::int64_t>(axis.dilation - 1 - axis.source(position, 0), 0) / axis.dilation;
  return tap < axis.size && axis.source(position, tap) < axis.input;
}

Window plan_pool(std::string_view op, const Shape& input, const Dims& size, const PoolOptions& options) {
  const Window window = detail::plan_window(op, input,
                                            {size, options.strides.empty() ? size : options.strides,
                                             options.dilations, options.padding, options.rounding});
  for (const WindowAxis& axis : window.axes) {
    // Taps that are closer together than the input is long cannot straddle it, so only the ends can miss it.
    const std::int64_t step = axis.dilation <= axis.input ? std::max<std::int64_t>(axis.output - 1, 1) : 1;
    for (std::int64_t position = 0; position < axis.output; position += step) {
      if (!sees_input(axis, position)) {
        detail::fail(op, "window ", position, " along an axis of size ", axis.input,
                     " holds only padding; pad by less than the window's size ", size);
      }
    }
  }
  return window;
}

template <class K>
Tensor pool(std::string_view op, int rank, const Tensor& x, const Dims& size, const PoolOptions& options) {
  const detail::ImageLayout layout(op, x.shape(), rank, options.format);
  const Tensor input = layout.to_kernel(detail::to_real(op, x));
  auto result = run(K{plan_pool(op, input.shape(), size, options)}, input);
  if constexpr (std::is_same_v<K, kernels::MaxPool>) {
    return layout.to_caller(std::move(result[0]));
  } else {
    return layout.to_caller(std::move(result));
  }
}

/// The result of a kernel that goes from the window's input to its output, or the other way.
TensorSpec infer_pool(std::string_view op, const Window& window, Inputs inputs, bool forward) {
  const Tensor& x = inputs[0];
  const Shape large = window.input_shape(x.shape(-1));
  const Shape small = window.output_shape(x.shape(-1));
  check_shape(op, "the input", x, forward ? large : small);
  detail::check_dtype(op, "the input", x, dtypes::floats);
  return {forward ? small : large, x.dtype()};
}

void check_argmax(std::string_view op, const Window& window, Inputs inputs) {
  check_shape(op, "argmax", inputs[1], window.output_shape(inputs[0].shape(-1)));
  detail::check_dtype(op, "argmax", inputs[1], {DType::int32});
}

}  // namespace

std::array<TensorSpec, 2> kernels::MaxPool::infer(Inputs inputs) const {
  const TensorSpec y = infer_pool(name, window, inputs, true);
  if (window.dims(&WindowAxis::input).product() > std::numeric_limits<std::int32_t>::max()) {
    detail::fail(name, "an image of shape ", inputs[0].shape(), " has too many positions for int32 indices");
  }
  return {y, {y.shape, DType::int32}};
}

TensorSpec kernels::MaxPoolGrad::infer(Inputs inputs) const {
  check_argmax(name, window, inputs);
  return infer_pool(name, window, inputs, false);
}

TensorSpec kernels::MaxPoolSelect::infer(Inputs inputs) const {
  check_argmax(name, window, inputs);
  return infer_pool(name, window, inputs, true);
}

TensorSpec kernels::AvgPool::infer(Inputs inputs) const { return infer_pool(name, window, inputs, true); }

TensorSpec kernels::AvgPoolGrad::infer(Inputs inputs) const {
  return infer_pool(name, window, inputs, false);
}

Tensor max_pool1d(const Tensor& x, const Dims& size, const PoolOptions& options) {
  return pool<kernels::MaxPool>("max_pool1d", 1, x, size, options);
}

Tensor max_pool2d(const Tensor& x, const Dims& size, const PoolOptions& options) {
  return pool<kernels::MaxPool>("max_pool2d", 2, x, size, options);
}

Tensor max_pool3d(const Tensor& x, const Dims& size, const PoolOptions& options) {
  return pool<kernels::MaxPool>("max_pool3d", 3, x, size, options);
}

Tensor avg_pool1d(const Tensor& x, const Dims& size, const PoolOptions& options) {
  return pool<kernels::AvgPool>("avg_pool1d", 1, x, size, options);
}

Tensor avg_pool2d(const Tensor& x, const Dims& size, const PoolOptions& options) {
  return pool<kernels::AvgPool>("avg_pool2d", 2, x, size, options);
}

Tensor avg_pool3d(const Tensor& x, const Dims& size, const PoolOptions& options) {
  return pool<kernels::AvgPool>("avg_pool3d", 3, x, size, options);
}

}  // namespace reel
