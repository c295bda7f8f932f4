#include <reel/ops/dilation.hpp>

#include <limits>

#include <reel/kernels/dilation.hpp>
#include <reel/kernels/pool.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "window.hpp"

namespace reel {

std::array<TensorSpec, 2> kernels::DilationArgmax::infer(Inputs inputs) const {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const std::int64_t channels = inputs[0].shape(-1);
  detail::check_shape(name, "x", inputs[0], window.input_shape(channels));
  detail::check_shape(name, "the filter", inputs[1], window.dims(&WindowAxis::size).concat(channels));
  detail::common_dtype(name, inputs, dtypes::floats);
  if (window.dims(&WindowAxis::input).product() > most || inputs[1].size() > most)
    detail::fail(name, "shapes ", inputs[0].shape(), " and ", inputs[1].shape(),
                 " are too large for int32 indices");
  const TensorSpec indices{window.output_shape(channels), DType::int32};
  return {indices, indices};
}

Tensor dilation2d(const Tensor& x, const Tensor& filter, const DilationOptions& options) {
  constexpr std::string_view op = "dilation2d";
  const DType dtype = detail::real_dtype(op, {&x, &filter});
  const detail::ImageLayout layout(op, x.shape(), 2, options.format);
  const Tensor input = layout.to_kernel(cast(x, dtype));
  if (filter.rank() != 3 || filter.shape().back() != input.shape().back())
    detail::fail(op, "the filter has shape ", filter.shape(), "; expected [height, width, ",
                 input.shape().back(), "]");
  const kernels::Window window = detail::plan_pool_window(
      op, input.shape(),
      {filter.shape().slice(0, 2), options.strides, options.dilations, options.padding, options.rounding});
  // Once the winners are known the op is linear, and the two selections bring every gradient with them.
  const Tensor offsets = cast(filter, dtype);
  const auto [positions, weights] = run(kernels::DilationArgmax{window}, input, offsets);
  Tensor selected = run(kernels::MaxPoolSelect{window}, input, positions);
  return layout.to_caller(std::move(selected) + gather(flatten(offsets), weights));
}

}  // namespace reel
