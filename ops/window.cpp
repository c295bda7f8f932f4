#include "window.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel::detail {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max();

/// `values` with one entry for each of `rank` axes, none below `least`.
Dims per_axis(std::string_view op, std::string_view role, const Dims& values, int rank, std::int64_t least) {
  if (values.size() != 1 && values.size() != rank) {
    fail(op, role, " ", values, " must be one number, or one for each of the ", rank, " spatial axes");
  }
  if (std::ranges::any_of(values, [&](std::int64_t value) { return value < least || value > largest; })) {
    fail(op, role, " ", values, " must be from ", least, " to ", largest);
  }
  return values.size() == 1 ? Dims::filled(rank, values[0]) : values;
}

/// `room / stride + 1`, rounded as asked. `room` is how far the window can move, and above `-stride`.
std::int64_t window_count(std::int64_t room, std::int64_t stride, Rounding rounding) {
  if (rounding == Rounding::ceil) return (room + 2 * stride - 1) / stride;
  if (rounding == Rounding::nearest) return (2 * room + 3 * stride) / (2 * stride);
  return (room + stride) / stride;
}

}  // namespace

kernels::Window plan_window(std::string_view op, const Shape& input, const WindowRequest& request) {
  kernels::Window window{input.size() - 2, input[0]};
  const Dims size = per_axis(op, "the window size", request.size, window.rank, 1);
  const Dims strides = per_axis(op, "strides", request.strides, window.rank, 1);
  const Dims dilations = per_axis(op, "dilations", request.dilations, window.rank, 1);
  const Dims before = per_axis(op, "padding", request.padding.before(), window.rank, 0);
  const Dims after = per_axis(op, "padding", request.padding.after(), window.rank, 0);
  for (int i = 0; i < window.rank; ++i) {
    kernels::WindowAxis& axis = window.axes[static_cast<std::size_t>(3 - window.rank + i)];
    axis = {input[i + 1], 0, size[i], strides[i], dilations[i], before[i]};
    const std::int64_t reach = (axis.size - 1) * axis.dilation + 1;
    const std::int64_t padded = axis.input + before[i] + after[i];
    if (padded + reach + axis.stride > largest) {
      fail(op, "a window of ", reach, " with stride ", axis.stride, " over ", padded,
           " elements is too large");
    }
    if (request.padding.is_same()) {
      axis.output = (axis.input + axis.stride - 1) / axis.stride;
      axis.before = std::max<std::int64_t>((axis.output - 1) * axis.stride + reach - axis.input, 0) / 2;
    } else if (axis.input > 0) {
      if (padded - reach > -axis.stride)
        axis.output = window_count(padded - reach, axis.stride, request.rounding);
      if (axis.output == 0) {
        fail(op, "a window that spans ", reach, " does not fit spatial axis ", i,
             " of the input, which has size ", axis.input,
             padded > axis.input ? join({", or ", padded, " with padding"}) : "");
      }
    }
  }
  return window;
}

ImageLayout::ImageLayout(std::string_view op, const Shape& images, int spatial_rank, DataFormat format)
    : batched_(images.size() == spatial_rank + 2), channels_first_(format == DataFormat::channels_first) {
  if (batched_ || images.size() == spatial_rank + 1) return;
  constexpr std::array<const char*, 3> names{"length", "height, width", "depth, height, width"};
  const char* spatial = names[static_cast<std::size_t>(spatial_rank - 1)];
  fail(op, "the input has shape ", images, "; expected [batch, ", channels_first_ ? "channels" : spatial,
       ", ", channels_first_ ? spatial : "channels", "], with or without the batch");
}

Tensor ImageLayout::to_kernel(const Tensor& images) const {
  const Tensor batch = batched_ ? images : expand_dims(images, 0);
  return channels_first_ ? moveaxis(batch, 1, -1) : batch;
}

Tensor ImageLayout::to_caller(Tensor images) const {
  if (channels_first_) images = moveaxis(images, -1, 1);
  if (!batched_) images = squeeze(images, 0);
  return images;
}

}  // namespace reel::detail
