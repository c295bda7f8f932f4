#include <reel/ops/pool.hpp>

#include <limits>
#include <utility>

#include <reel/kernels/pool.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::check_shape;
using kernels::Window;
using kernels::WindowAxis;

Window plan_pool(std::string_view op, const Shape& input, const Dims& size, const PoolOptions& options) {
  return detail::plan_pool_window(op, input,
                                  {size, options.strides.empty() ? size : options.strides, options.dilations,
                                   options.padding, options.rounding});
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

MaxPoolResult pool_with_argmax(std::string_view op, int rank, const Tensor& x, const Dims& size,
                               const PoolOptions& options, ArgmaxScope scope) {
  const detail::ImageLayout layout(op, x.shape(), rank, options.format);
  const Tensor input = layout.to_kernel(detail::to_real(op, x));
  const Window window = plan_pool(op, input.shape(), size, options);
  const std::int64_t positions = window.dims(&WindowAxis::input).product();
  const std::int64_t channels = input.shape().back();
  if (scope != ArgmaxScope::channel && (scope == ArgmaxScope::batch ? x.size() : positions * channels) >
                                           std::numeric_limits<std::int32_t>::max())
    detail::fail(op, "an input of shape ", x.shape(), " has too many elements for int32 indices");

  auto [values, indices] = run(kernels::MaxPool{window}, input);
  const auto count = [&](std::int64_t n) { return arange(n, {DType::int32, x.device()}); };
  if (scope != ArgmaxScope::channel) {
    indices = options.format == DataFormat::channels_last
                  ? multiply_add(std::move(indices), channels, count(channels))
                  : multiply_add(count(channels), positions, std::move(indices));
  }
  if (scope == ArgmaxScope::batch) {
    const Tensor image = reshape(count(window.batch), Dims(window.batch).concat(Dims::filled(rank + 1, 1)));
    indices = multiply_add(image, positions * channels, std::move(indices));
  }
  return {layout.to_caller(std::move(values)), layout.to_caller(std::move(indices))};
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

MaxPoolResult max_pool1d_with_argmax(const Tensor& x, const Dims& size, const PoolOptions& options,
                                     ArgmaxScope scope) {
  return pool_with_argmax("max_pool1d_with_argmax", 1, x, size, options, scope);
}

MaxPoolResult max_pool2d_with_argmax(const Tensor& x, const Dims& size, const PoolOptions& options,
                                     ArgmaxScope scope) {
  return pool_with_argmax("max_pool2d_with_argmax", 2, x, size, options, scope);
}

MaxPoolResult max_pool3d_with_argmax(const Tensor& x, const Dims& size, const PoolOptions& options,
                                     ArgmaxScope scope) {
  return pool_with_argmax("max_pool3d_with_argmax", 3, x, size, options, scope);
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
