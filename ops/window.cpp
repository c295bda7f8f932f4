#include "window.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <reel/detail/sizes.hpp>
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

/// Size, strides, dilations, and the padding before and after, each for `rank` axes.
std::array<Dims, 5> spell_out(std::string_view op, const WindowRequest& request, int rank) {
  return {per_axis(op, "the window size", request.size, rank, 1),
          per_axis(op, "strides", request.strides, rank, 1),
          per_axis(op, "dilations", request.dilations, rank, 1),
          per_axis(op, "padding", request.padding.before(), rank, 0),
          per_axis(op, "padding", request.padding.after(), rank, 0)};
}

/// `room / stride + 1`, rounded as asked. `room` is how far the window can move, and above `-stride`.
std::int64_t window_count(std::int64_t room, std::int64_t stride, Rounding rounding) {
  if (rounding == Rounding::ceil) return (room + 2 * stride - 1) / stride;
  if (rounding == Rounding::nearest) return (2 * room + 3 * stride) / (2 * stride);
  return (room + stride) / stride;
}

bool sees_input(const kernels::WindowAxis& axis, std::int64_t position) {
  const std::int64_t tap =
      std::max<std::int64_t>(axis.dilation - 1 - axis.source(position, 0), 0) / axis.dilation;
  return tap < axis.size && axis.source(position, tap) < axis.input;
}

}  // namespace

kernels::Window plan_window(std::string_view op, const Shape& input, const WindowRequest& request) {
  kernels::Window window{input.size() - 2, input[0]};
  const auto [size, strides, dilations, before, after] = spell_out(op, request, window.rank);
  for (int i = 0; i < window.rank; ++i) {
    kernels::WindowAxis& axis = window.axes.end()[i - window.rank];
    axis = {input[i + 1], 0, size[i], strides[i], dilations[i], before[i]};
    const std::int64_t reach = (axis.size - 1) * axis.dilation + 1;
    const std::int64_t padded = axis.input + before[i] + after[i];
    if (padded + reach + axis.stride > largest) {
      fail(op, "a window of ", reach, " with stride ", axis.stride, " over ", padded,
           " elements is too large");
    }
    if (request.padding.is_same()) {
      axis.output = ceil_div(axis.input, axis.stride);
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

kernels::Window plan_pool_window(std::string_view op, const Shape& input, const WindowRequest& request) {
  kernels::Window window = plan_window(op, input, request);
  for (kernels::WindowAxis& axis : window.axes) {
    // As in PyTorch, rounding up adds no window that starts beyond the input.
    if (request.rounding != Rounding::floor && axis.output > 1 &&
        axis.source(axis.output - 1, 0) >= axis.input)
      --axis.output;
    // Taps that are closer together than the input is long cannot straddle it, so only the ends can miss it.
    const std::int64_t step = axis.dilation <= axis.input ? std::max<std::int64_t>(axis.output - 1, 1) : 1;
    for (std::int64_t position = 0; position < axis.output; position += step) {
      if (!sees_input(axis, position)) {
        fail(op, "window ", position, " along an axis of size ", axis.input,
             " holds only padding; pad by less than the window's size ", request.size);
      }
    }
  }
  return window;
}

Dims transposed_size(std::string_view op, const Shape& output, const WindowRequest& request,
                     const Dims& wanted) {
  const int rank = output.size() - 2;
  if (!wanted.empty()) return per_axis(op, "output_size", wanted, rank, 0);
  const auto [size, strides, dilations, before, after] = spell_out(op, request, rank);
  Dims result = per_axis(op, "the input's size", output.slice(1, rank + 1), rank, 0);
  for (int i = 0; i < rank; ++i) {
    if (request.padding.is_same() || result[i] == 0) {
      result[i] *= strides[i];
      continue;
    }
    const std::int64_t covered = (result[i] - 1) * strides[i] + (size[i] - 1) * dilations[i] + 1;
    result[i] = covered - before[i] - after[i];
    if (result[i] < 1)
      fail(op, "a padding of ", before[i] + after[i], " leaves nothing of the ", covered,
           " elements along spatial axis ", i);
  }
  return per_axis(op, "the result's size", result, rank, 0);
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

Shape ImageLayout::to_kernel(const Shape& images) const {
  Shape shape = batched_ ? images : Dims(1).concat(images);
  if (channels_first_) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

Shape ImageLayout::to_caller(const Shape& images) const {
  Shape shape = images;
  if (channels_first_) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape.slice(batched_ ? 0 : 1, shape.size());
}

}  // namespace reel::detail
