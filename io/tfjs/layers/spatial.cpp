// Layers over one to three spatial axes: convolutions, pools, borders and sizes.

#include <algorithm>
#include <array>

#include <reel/ops/conv.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/pool.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/resize.hpp>
#include <reel/ops/view.hpp>

#include "layer.hpp"

namespace reel::io::tfjs {
namespace {

/// The first spatial axis of a layer's input.
int first_axis(const Layer& l) { return l.channels_first() ? 2 : 1; }

/// The layer's only input, which has a batch axis, `rank` spatial axes and channels.
const Tensor& images(const Call& c, int rank) {
  if (c[0].rank() != rank + 2) reject("its input has shape ", c[0].shape(), "; expected ", rank + 2, " axes");
  return c[0];
}

/// What all convolutions have.
struct Convolution {
  Convolution(const Layer& l, int spatial_axes, std::int64_t channels)
      : rank(spatial_axes),
        size(l.sizes("kernel_size", rank)),
        f(l.activation()),
        bias(l.weight_if("use_bias", "bias", channels)),
        prepared{.strides = l.sizes("strides", rank, 1),
                 .dilations = l.sizes("dilation_rate", rank, 1),
                 .groups = l["groups"].integer(1),
                 .format = l.format(),
                 .activation = f.fused} {
    const bool causal = rank == 1 && same_word(l["padding"].text(""), "causal");
    prepared.padding = causal ? Padding::asymmetric(span(0) - 1, 0) : l.padding();
  }

  /// The extent of the dilated window.
  std::int64_t span(int axis) const { return (size[axis] - 1) * prepared.dilations[axis] + 1; }

  ConvOptions options(const Call& c) const {
    ConvOptions all = prepared;
    all.bias = c.weight(bias);
    return all;
  }

  int rank;
  Dims size;
  Nonlinearity f;
  WeightId bias;
  ConvOptions prepared;
};

using ConvOp = Tensor (*)(const Tensor&, const Tensor&, const ConvOptions&);

Function convolve(const Convolution& conv, ConvOp op, WeightId kernel) {
  return [=](Call& c) {
    return Tensors{conv.f.finish(op(images(c, conv.rank), c.weight(kernel), conv.options(c)))};
  };
}

template <int rank, ConvOp op>
Function plain(const Layer& l) {
  const Convolution conv(l, rank, l.count("filters"));
  return convolve(conv, op, l.weight("kernel", conv.size.concat({-1, l.count("filters")})));
}

/// The weight tells the multiplier, which TensorFlow.js does not always save.
Shape depthwise_shape(const Convolution& conv) { return conv.size.concat({-1, -1}); }

template <int rank, ConvOp op>
Function depthwise(const Layer& l) {
  Convolution conv(l, rank, -1);
  // TensorFlow.js ignores this option here, so a model that it trained has learned without it.
  if (l.importer().author == Importer::Author::tfjs) conv.prepared.dilations = 1;
  conv.prepared.groups = 1;
  return convolve(
      conv, op,
      l.weight(l.has_weight("kernel") && !l.has_weight("depthwise_kernel") ? "kernel" : "depthwise_kernel",
               depthwise_shape(conv)));
}

template <int rank, Tensor (*op)(const Tensor&, const Tensor&, const Tensor&, const ConvOptions&)>
Function separable(const Layer& l) {
  const Convolution conv(l, rank, l.count("filters"));
  return [conv, spatial = l.weight("depthwise_kernel", depthwise_shape(conv)),
          mixing =
              l.weight("pointwise_kernel", Dims::filled(rank, 1).concat({-1, l.count("filters")}))](Call& c) {
    return Tensors{conv.f.finish(op(images(c, rank), c.weight(spatial), c.weight(mixing), conv.options(c)))};
  };
}

using TransposeOp = Tensor (*)(const Tensor&, const Tensor&, const ConvTransposeOptions&);

Function spread(const Layer& l, int rank, TransposeOp op) {
  const Convolution conv(l, rank, l.count("filters"));
  const ConvOptions& window = conv.prepared;
  const Dims given = l["output_padding"].dims({});
  if (given.size() > 1 && given.size() != rank)
    reject("output_padding is ", given, "; expected ", rank, " integers");
  // Each output size is `(input - 1) * stride + extra`.
  Dims extra;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t span = conv.span(axis);
    const bool same = window.padding.is_same();
    extra.push_back(given.empty() ? std::max(window.strides[axis], same ? 0 : span)
                                  : (same ? span % 2 : span) + given[given.size() == 1 ? 0 : axis]);
  }
  return [conv, op, extra, first = first_axis(l),
          kernel = l.weight("kernel", conv.size.concat({l.count("filters"), -1}))](Call& c) {
    const ConvOptions& o = conv.prepared;
    const Tensor& x = images(c, conv.rank);
    Dims size;
    for (int axis = 0; axis < conv.rank; ++axis)
      size.push_back((x.shape(first + axis) - 1) * o.strides[axis] + extra[axis]);
    return Tensors{conv.f.finish(op(x, c.weight(kernel),
                                    {o.strides, o.padding, o.dilations, 1, c.weight(conv.bias), o.rounding,
                                     o.format, o.activation, size}))};
  };
}

template <int rank, TransposeOp op>
Function transposed(const Layer& l) {
  return spread(l, rank, op);
}

using PoolOp = Tensor (*)(const Tensor&, const Dims&, const PoolOptions&);

Function pool_with(const Layer& l, int rank, PoolOp op) {
  const Dims size = l.sizes("pool_size", rank, 2);
  const PoolOptions options{
      .strides = l.sizes("strides", rank, size), .padding = l.padding(), .format = l.format()};
  return [=](Call& c) { return Tensors{op(images(c, rank), size, options)}; };
}

template <int rank, PoolOp op>
Function pool(const Layer& l) {
  return pool_with(l, rank, op);
}

using Reduction = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&);

Function reduce_with(const Layer& l, int rank, Reduction op) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(first_axis(l) + axis);
  return [=, keep = l["keepdims"].flag()](Call& c) { return Tensors{op(images(c, rank), axes, {keep})}; };
}

template <int rank, Reduction op>
Function global_pool(const Layer& l) {
  return reduce_with(l, rank, op);
}

/// Keras 3 leaves the masked steps out.
Function sequence_average(const Layer& l) {
  Function plain_mean = reduce_with(l, 1, mean);
  if (!l.from_keras3()) return plain_mean;
  return [plain_mean, steps = first_axis(l), keep = l["keepdims"].flag()](Call& c) {
    if (!c.mask(0).defined()) return plain_mean(c);
    const Tensor counted = expand_dims(c.mask(0), steps == 1 ? 2 : 1);
    return Tensors{sum(where(counted, images(c, 1), 0), steps, {keep}) / sum(counted, steps, {keep})};
  };
}

/// A margin for every axis of the input. The option is one number, or for each spatial axis a number or a
/// pair; with one axis, it is that pair.
std::vector<Margin> margins(const Layer& l, std::string_view key, int rank) {
  const Field option = l[key];
  std::vector<Margin> all(static_cast<std::size_t>(rank) + 2);
  for (int axis = 0; axis < rank; ++axis) {
    const bool whole = !option.is_list() || (rank == 1 && !option.at(0).is_list());
    const Dims pair = whole ? option.dims(1) : option.at(axis).dims();
    if (pair.empty() || pair.size() > 2 || std::ranges::min(pair) < 0)
      reject(key, " cannot have the entry ", pair);
    all[first_axis(l) + axis] = {pair[0], pair.back()};
  }
  return all;
}

template <int rank>
Function zero_padding(const Layer& l) {
  return [borders = margins(l, "padding", rank)](Call& c) { return Tensors{pad(c[0], borders)}; };
}

template <int rank>
Function cropping(const Layer& l) {
  return [borders = margins(l, "cropping", rank)](Call& c) {
    Dims begin;
    Dims size;
    for (const auto [before, after] : borders) {
      size.push_back(images(c, rank).shape(begin.size()) - before - after);
      begin.push_back(before);
      if (size.back() < 0) reject("its input has shape ", c[0].shape(), ", which is less than it crops");
    }
    return Tensors{slice(c[0], begin, size)};
  };
}

template <int rank>
Function repeating(const Layer& l) {
  return [factors = l.sizes("size", rank, 2), first = first_axis(l)](Call& c) {
    Tensor x = images(c, rank);
    for (int axis = first; axis < first + rank; ++axis) {
      x = expand_dims(x, axis + 1);
      Shape shape = x.shape();
      shape[axis + 1] = factors[axis - first];
      x = flatten(broadcast_to(x, shape), axis, axis + 1);
    }
    return Tensors{x};
  };
}

using ResizeOp = Tensor (*)(const Tensor&, const Dims&, const ResizeOptions&);

ResizeOp resize_op(const Layer& l, std::string_view fallback) {
  const std::string name = l["interpolation"].text(fallback);
  if (name != "nearest" && name != "bilinear") throw Unsupported{name + " interpolation"};
  return name == "nearest" ? resize_nearest : resize_bilinear;
}

/// A layer that is `f` of images whose channels are last.
template <class F>
Function on_images(const Layer& l, F f) {
  return [f, channels = l.channels_first() ? 1 : -1](Call& c) {
    return Tensors{moveaxis(f(moveaxis(images(c, 2), channels, -1)), -1, channels)};
  };
}

// Keras samples at half-pixel centres. TensorFlow.js does not, and it is the one that runs the older files.
Function up_sampling(const Layer& l) {
  return on_images(l, [factors = l.sizes("size", 2, 2), op = resize_op(l, "nearest"),
                       centred = l.from_keras3()](const Tensor& x) {
    return op(x, {x.shape(1) * factors[0], x.shape(2) * factors[1]}, {.half_pixel_centers = centred});
  });
}

Function resizing(const Layer& l) {
  l.refuse_flag("crop_to_aspect_ratio");
  l.refuse_flag("pad_to_aspect_ratio");
  return on_images(l, [size = Dims(l.count("height"), l.count("width")), op = resize_op(l, "bilinear")](
                          const Tensor& x) { return op(x, size, {.half_pixel_centers = true}); });
}

Function center_crop(const Layer& l) {
  return on_images(l, [height = l.count("height"), width = l.count("width")](const Tensor& x) {
    if (x.shape(1) < height || x.shape(2) < width)
      reject("its input has shape ", x.shape(), ", which is less than it keeps");
    return slice(x, {0, (x.shape(1) - height) / 2, (x.shape(2) - width) / 2}, {-1, height, width});
  });
}

constexpr auto spatial_layer_table = std::to_array<LayerClass>({
    {"Conv1D", plain<1, conv1d>},
    {"Conv2D", plain<2, conv2d>},
    {"Conv3D", plain<3, conv3d>},
    {"Conv1DTranspose", transposed<1, conv1d_transpose>},
    {"Conv2DTranspose", transposed<2, conv2d_transpose>},
    {"Conv3DTranspose", transposed<3, conv3d_transpose>},
    {"DepthwiseConv1D", depthwise<1, depthwise_conv1d>},
    {"DepthwiseConv2D", depthwise<2, depthwise_conv2d>},
    {"SeparableConv1D", separable<1, separable_conv1d>},
    {"SeparableConv2D", separable<2, separable_conv2d>},

    {"AveragePooling1D", pool<1, avg_pool1d>},
    {"AveragePooling2D", pool<2, avg_pool2d>},
    {"AveragePooling3D", pool<3, avg_pool3d>},
    {"MaxPooling1D", pool<1, max_pool1d>},
    {"MaxPooling2D", pool<2, max_pool2d>},
    {"MaxPooling3D", pool<3, max_pool3d>},
    {"GlobalAveragePooling1D", sequence_average},
    {"GlobalAveragePooling2D", global_pool<2, mean>},
    {"GlobalAveragePooling3D", global_pool<3, mean>},
    {"GlobalMaxPooling1D", global_pool<1, max>},
    {"GlobalMaxPooling2D", global_pool<2, max>},
    {"GlobalMaxPooling3D", global_pool<3, max>},

    {"CenterCrop", center_crop},
    {"Cropping1D", cropping<1>},
    {"Cropping2D", cropping<2>},
    {"Cropping3D", cropping<3>},
    {"Resizing", resizing},
    {"UpSampling1D", repeating<1>},
    {"UpSampling2D", up_sampling},
    {"UpSampling3D", repeating<3>},
    {"ZeroPadding1D", zero_padding<1>},
    {"ZeroPadding2D", zero_padding<2>},
    {"ZeroPadding3D", zero_padding<3>},
});

}  // namespace

std::span<const LayerClass> spatial_layers() { return spatial_layer_table; }

}  // namespace reel::io::tfjs
