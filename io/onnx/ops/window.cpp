// Convolutions and pools. Their images have the channels last.

#include "window.hpp"

#include <algorithm>
#include <array>

namespace reel::io::onnx {
namespace {

/// A window's geometry, with an entry for each spatial axis.
struct Geometry {
  std::int64_t reach(int axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
  Padding padding() const { return Padding::asymmetric(before, after); }
  /// The one of the ops for one, two and three axes.
  template <class F>
  F* of(F* line, F* plane, F* volume) const {
    return size.size() == 1 ? line : size.size() == 2 ? plane : volume;
  }

  Dims size;
  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
};

Dims spatial_sizes(const Tensor& images) { return images.shape().slice(1, std::max(images.rank() - 1, 1)); }

class Window {
 public:
  enum class AutoPad : std::uint8_t { listed, odd_one_last, odd_one_first };

  explicit Window(const Node& n)
      : auto_pad(n.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::listed},
                                                {"VALID", AutoPad::listed},
                                                {"SAME_UPPER", AutoPad::odd_one_last},
                                                {"SAME_LOWER", AutoPad::odd_one_first}})),
        size_(bounded(n, "kernel_shape", 1)),
        strides_(bounded(n, "strides", 1)),
        dilations_(bounded(n, "dilations", 1)),
        pads_(bounded(n, "pads", 0)) {}

  /// A list whose products cannot overflow.
  static Dims bounded(const Node& n, std::string_view name, std::int64_t least) {
    const Dims values = n.integers(name);
    if (std::ranges::any_of(values, [&](std::int64_t value) { return value < least || value > INT32_MAX; }))
      reject("its attribute ", name, " is ", values, ", which is out of range");
    return values;
  }

  /// With the listed padding. `filter` gives the size if the node does not.
  Geometry listed(int rank, const Tensor& filter = {}) const {
    if (rank < 1 || rank > 3) reject("its input has ", rank, " spatial axes; expected 1 to 3");
    const Dims size = filter.defined() && filter.rank() >= 2 ? filter.shape().slice(2, filter.rank()) : size_;
    const auto each = [&](const Dims& given, int count, std::int64_t fallback) {
      if (!given.empty() && given.size() != count)
        reject("the list ", given, " does not suit ", rank, " spatial axes");
      return given.empty() ? Dims::filled(count, fallback) : given;
    };
    if (size.size() != rank || (!size_.empty() && size_ != size))
      reject("its window has the size ", size, ", which does not suit its input or kernel_shape");
    const Dims pads = each(pads_, 2 * rank, 0);
    return {size, each(strides_, rank, 1), each(dilations_, rank, 1), pads.slice(0, rank),
            pads.slice(rank, 2 * rank)};
  }

  Geometry over(const Tensor& images, const Tensor& filter = {}) const {
    const Dims input = spatial_sizes(images);
    Geometry g = listed(input.size(), filter);
    for (int i = 0; i < input.size() && auto_pad != AutoPad::listed; ++i) {
      const std::int64_t windows = detail::ceil_div(input[i], g.strides[i]);
      share_padding(g, i, (windows - 1) * g.strides[i] + g.reach(i) - input[i]);
    }
    return g;
  }

  void share_padding(Geometry& g, int axis, std::int64_t total) const {
    total = std::max<std::int64_t>(total, 0);
    g.before[axis] = auto_pad == AutoPad::odd_one_last ? total / 2 : total - total / 2;
    g.after[axis] = total - g.before[axis];
  }

  AutoPad auto_pad;

 private:
  Dims size_;
  Dims strides_;
  Dims dilations_;
  Dims pads_;
};

/// `[a, b, spatial...]` as `[spatial..., b, a]`.
Tensor taps_first(const Tensor& filter) {
  Dims order;
  for (int axis = 2; axis < filter.rank(); ++axis) order.push_back(axis);
  return transpose(filter, order.concat({1, 0}));
}

Tensor pad_spatial(const Tensor& images, const Dims& before, const Dims& after) {
  std::vector<Margin> margins(static_cast<std::size_t>(images.rank()));
  for (int i = 0; i < before.size(); ++i) margins[i + 1] = {before[i], after[i]};
  return pad(images, margins);
}

Function transposed_convolution(const Node& n) {
  return [window = Window(n), groups = n.small("group", 1), extra = Window::bounded(n, "output_padding", 0),
          wanted = Window::bounded(n, "output_shape", 0)](Call& c) {
    const Dims input = spatial_sizes(c[0]);
    const int rank = input.size();
    Geometry g = window.listed(rank, c[1]);
    if ((!extra.empty() && extra.size() != rank) || (!wanted.empty() && wanted.size() < rank))
      reject("output_padding or output_shape does not suit its input");
    Dims size;
    Dims beyond;  // What lies too far out for a window's stride to account for.
    for (int i = 0; i < rank; ++i) {
      const std::int64_t covered = (input[i] - 1) * g.strides[i] + g.reach(i);
      const std::int64_t whole = covered + (extra.empty() ? 0 : extra[i]);
      const bool same = window.auto_pad != Window::AutoPad::listed;
      const std::int64_t length = !wanted.empty() ? wanted[wanted.size() - rank + i]
                                  : same          ? input[i] * g.strides[i]
                                                  : whole - g.before[i] - g.after[i];
      if (same || !wanted.empty()) window.share_padding(g, i, whole - length);
      size.push_back(std::min(length, covered - g.before[i] + g.strides[i] - 1));
      beyond.push_back(length - size[i]);
      g.after[i] = std::max<std::int64_t>(covered - g.before[i] - size[i], 0);
    }
    Tensor y = g.of(conv1d_transpose, conv2d_transpose, conv3d_transpose)(c[0], taps_first(c[1]),
                                                                          {.strides = g.strides,
                                                                           .padding = g.padding(),
                                                                           .dilations = g.dilations,
                                                                           .groups = groups,
                                                                           .output_size = size});
    y = pad_spatial(y, Dims::filled(rank, 0), beyond);
    return Values{c.has(2) ? std::move(y) + c[2] : y};
  };
}

/// Each tap of each window is sampled at its own offset, and a 1 by 1 convolution mixes the samples.
Function deformable_convolution(const Node& n) {
  return [window = Window(n), groups = n.small("group", 1),
          offset_groups = n.small("offset_group", 1)](Call& c) {
    const Geometry g = window.listed(c[0].rank() - 2, c[1]);
    const int rank = g.size.size();
    const Dims size = ensure_shape(c[2], Dims::filled(rank + 2, -1)).shape().slice(2, rank + 2);
    const std::int64_t batch = c[0].shape(0);
    // A group of channels that share their offsets counts as an image. Each has points `[taps...,
    // windows...]`.
    const Shape points = Dims(batch * offset_groups).concat(g.size).concat(size);
    const std::vector<Tensor> offsets =
        unstack(reshape(c[2], Dims(points[0]).concat(g.size).concat(rank).concat(size)), rank + 1);
    std::vector<Tensor> grid;
    for (int i = rank - 1; i >= 0; --i) {
      const Tensor taps = count_along(g.size[i], 1 + i, points.size()) * g.dilations[i];
      const Tensor windows = count_along(size[i], 1 + rank + i, points.size()) * g.strides[i] - g.before[i];
      grid.push_back((2 * (taps + windows + offsets[i]) + 1) / c[0].shape(2 + i) - 1);
    }
    const Tensor images = reshape(c[0], Dims(points[0], -1).concat(c[0].shape().slice(2, 2 + rank)));
    Tensor samples = moveaxis(grid_sample(moveaxis(images, 1, -1), stack(grid, -1)), -1, 1);
    if (c.has(4)) samples *= expand_dims(reshape(c[4], points), 1);
    const Tensor y =
        conv1d(reshape(samples, {batch, -1, size.product()}), expand_dims(transpose(flatten(c[1], 1))),
               {.groups = groups, .bias = c[3], .format = DataFormat::channels_first});
    return Values{reshape(y, Dims(batch, c[1].shape(0)).concat(size))};
  };
}

Rounding rounding_of(const Node& n) { return n.flag("ceil_mode") ? Rounding::ceil : Rounding::floor; }

/// Where the maxima lie in the whole NCHW input, from their row-major `positions` within their planes.
Tensor positions_in_input(const Tensor& images, Tensor positions, bool column_major) {
  const Dims size = spatial_sizes(images);
  if (column_major) {
    Tensor turned = zeros_like(positions);
    for (int i = size.size() - 1; i >= 0; --i) {
      turned = multiply_add(turned, size[i], positions % size[i]);
      positions = floor_divide(positions, size[i]);
    }
    positions = turned;
  }
  if (images.size() > INT32_MAX) reject("its input has too many elements to give their indices");
  const Tensor planes = multiply_add(count_along(images.shape(0), 0, images.rank()), images.shape(-1),
                                     arange(images.shape(-1)));
  return multiply_add(planes, size.product(), positions);
}

Function max_pool(const Node& n) {
  return [window = Window(n), rounding = rounding_of(n), column_major = n.flag("storage_order"),
          with_indices = n.wants(1)](Call& c) {
    const Geometry g = window.over(c[0]);
    const MaxPoolResult best = g.of(max_pool1d_with_argmax, max_pool2d_with_argmax, max_pool3d_with_argmax)(
        c[0], g.size, {g.strides, g.padding(), g.dilations, rounding}, ArgmaxScope::channel);
    if (!with_indices) return Values{best.values};
    return Values{best.values, {positions_in_input(c[0], best.indices, column_major), Type::int64}};
  };
}

/// Means in which the padding counts as zeros. So does what a last window overhangs that by, if `whole`.
Tensor padded_means(const Tensor& images, Geometry g, Rounding rounding, bool whole) {
  Shape result = images.shape();
  for (int i = 0; i < g.size.size(); ++i) {
    const std::int64_t end = g.before[i] + images.shape(i + 1);
    const std::int64_t room = end + g.after[i] - g.reach(i);
    std::int64_t& windows = result[i + 1];
    windows = (rounding == Rounding::ceil ? room + g.strides[i] - 1 : room) / g.strides[i] + 1;
    if (rounding == Rounding::ceil && (windows - 1) * g.strides[i] >= end) --windows;
    if (whole) g.after[i] = std::max(g.after[i], (windows - 1) * g.strides[i] + g.reach(i) - end);
  }
  const Tensor means = g.of(avg_pool1d, avg_pool2d, avg_pool3d)(
      pad_spatial(images, g.before, g.after), g.size, {g.strides, 0, g.dilations, rounding});
  return means.shape() == result ? means : slice(means, Dims::filled(result.size(), 0), result);
}

Function average_pool(const Node& n) {
  return
      [window = Window(n), rounding = rounding_of(n), counts_padding = n.flag("count_include_pad")](Call& c) {
        const Geometry g = window.over(c[0]);
        if (counts_padding) return Values{padded_means(c[0], g, rounding, false)};
        return Values{g.of(avg_pool1d, avg_pool2d, avg_pool3d)(
            c[0], g.size, {g.strides, g.padding(), g.dilations, rounding})};
      };
}

Function lp_pool(const Node& n) {
  return
      [window = Window(n), rounding = rounding_of(n), p = static_cast<double>(n.integer("p", 2))](Call& c) {
        const Geometry g = window.over(c[0]);
        return Values{pow(padded_means(pow(abs(c[0]), p), g, rounding, true) * g.size.product(), 1 / p)};
      };
}

Axes spatial_axes(const Tensor& images) {
  Dims axes;
  for (int axis = 1; axis < images.rank() - 1; ++axis) axes.push_back(axis);
  return axes;
}

Function max_unpool(const Node& n) {
  return [window = Window(n)](Call& c) {
    const Geometry g = window.listed(c[0].rank() - 2);
    Shape shape = c[0].shape();
    for (int i = 0; i < g.size.size(); ++i)
      shape[i + 2] = (shape[i + 2] - 1) * g.strides[i] + g.reach(i) - g.before[i] - g.after[i];
    // The indices count within that shape, even if a larger one is asked for.
    const Tensor y = reshape(
        put_along_axis(flatten(zeros(shape, {c[0].dtype()})), flatten(c.indices(1, 0)), flatten(c[0])),
        shape);
    const Shape wanted = c.has(2) ? Shape(c.integers(2)) : shape;
    std::vector<Margin> margins;
    margins.reserve(static_cast<std::size_t>(wanted.size()));
    for (int axis = 0; axis < wanted.size(); ++axis)
      margins.push_back({0, std::max<std::int64_t>(wanted[axis], 0) - y.shape(axis)});
    return Values{pad(y, margins)};
  };
}

/// Adds each element of `[batch, channels * taps, windows]` to the pixel that its tap sees in its window.
Function columns_to_image(const Node& n) {
  return [window = Window(n)](Call& c) {
    const Dims size = c.integers(1);
    if (!detail::is_possible(size) || size.product() > INT32_MAX)
      reject("an image cannot have the size ", size);
    const Geometry g = window.listed(size.size(), broadcast_to(zeros({}), Dims(1, 1).concat(c.integers(2))));
    Tensor pixels = zeros({1, 1}, {DType::int32});  // By tap and window, and -1 in the padding.
    for (int i = 0; i < size.size(); ++i) {
      const std::int64_t windows = (size[i] + g.before[i] + g.after[i] - g.reach(i)) / g.strides[i] + 1;
      const Tensor own = count_along(g.size[i], 1, 4) * g.dilations[i] +
                         count_along(windows, 3, 4) * g.strides[i] - g.before[i];
      const Tensor outer = index(pixels, {Range{}, new_axis, Range{}, new_axis});
      pixels = flatten(
          flatten(where((outer < 0) | (own < 0) | (own >= size[i]), -1, outer * size[i] + own), 2), 0, 1);
    }
    const Tensor columns = reshape(c[0], Shape{c[0].shape(0), -1}.concat(pixels.shape()));
    const Tensor sums = unsorted_segment_sum(transpose(columns, {2, 3, 0, 1}), pixels, size.product());
    return Values{reshape(moveaxis(sums, 0, -1), columns.shape().slice(0, 2).concat(size))};
  };
}

constexpr auto window_table = std::to_array<Op>({
    {"AveragePool", "x", image, average_pool},
    {"Col2Im", "xhh", plain, columns_to_image},
    {"Conv", "xw?w", image, REEL_ONNX_WITH((convolve = convolution_of(n)), convolve(c[0], c[1], c[2]))},
    {"ConvTranspose", "xw?w", image, transposed_convolution},
    {"DeformConv", "xwx?wx", plain, deformable_convolution},
    {"GlobalAveragePool", "x", image, REEL_ONNX(mean(c[0], spatial_axes(c[0]), {true}))},
    {"GlobalLpPool", "x", image,
     REEL_ONNX_WITH((p = n.integer("p", 2)), norm(c[0], spatial_axes(c[0]), {static_cast<double>(p), true}))},
    {"GlobalMaxPool", "x", image, REEL_ONNX(max(c[0], spatial_axes(c[0]), {true}))},
    {"LpPool", "x", image, lp_pool},
    {"MaxPool", "x", image, max_pool},
    {"MaxUnpool", "xi?h", plain, max_unpool},
});

}  // namespace

Convolution convolution_of(const Node& node) {
  return [window = Window(node), groups = node.small("group", 1)](const Tensor& images, const Tensor& filter,
                                                                  const Tensor& bias) {
    const Geometry g = window.over(images, filter);
    return g.of(conv1d, conv2d, conv3d)(images, taps_first(filter),
                                        {g.strides, g.padding(), g.dilations, groups, bias});
  };
}

std::span<const Op> window_ops() { return window_table; }

}  // namespace reel::io::onnx
