// TensorFlow.js pads windows only as "same" or "valid", and has some layers only for two spatial axes.

#include <algorithm>

#include <reel/ops/view.hpp>

#include "layer_list.hpp"

namespace reel::io::tfjs {
namespace {

/// The geometry of a layer, with an entry for each spatial axis.
struct Window {
  Window(const LayerList& list, const Dims& sizes, const Dims& steps, const Dims& gaps,
         const Padding& padding)
      : rank(list.before.size() - 2),
        size(each(sizes)),
        strides(each(steps.empty() ? sizes : steps)),
        dilations(each(gaps)),
        before(each(padding.before())),
        after(each(padding.after())),
        same(padding.is_same()) {
    if (rank < 1 || size.size() != rank)
      reject("its input has shape ", list.before, "; expected a batch axis");
  }

  Dims each(const Dims& values) const { return values.size() == 1 ? Dims::filled(rank, values[0]) : values; }
  bool is_all(const Dims& values, std::int64_t value) const { return values == Dims::filled(rank, value); }
  bool is_valid() const { return !same && is_all(before, 0) && is_all(after, 0); }

  /// Whether the padding is what "same" adds for a stride of 1.
  bool is_centred() const {
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t total = (size[axis] - 1) * dilations[axis];
      if (before[axis] != total / 2 || after[axis] != total - total / 2) return false;
    }
    return true;
  }

  std::string named(const std::string& type) const { return type + std::to_string(rank) + "D"; }
  /// `values` for two axes, with `first` in front if there is one.
  Dims planar(const Dims& values, std::int64_t first = 1) const {
    return rank == 1 ? Dims(first, values[0]) : values;
  }

  int rank;
  Dims size;
  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
  bool same;
};

/// Appends what `add` does, which is layers for images. A sequence is an image of one row to them, and
/// has the shape `after` in the end.
template <class F>
void on_images(LayerList& list, int rank, std::string_view what, const Shape& after, const F& add) {
  if (rank > 2) reject("TensorFlow.js has no ", what, " over ", rank, " axes");
  if (rank == 1) list.reshape({1, list.any_size ? -1 : list.before[1], list.before[2]});
  add();
  if (rank == 1) list.reshape({list.any_size ? -1 : after[1], after[2]});
}

Json pairs(const Dims& before, const Dims& after) {
  return Json::array({Dims(before[0], after[0]), Dims(before[1], after[1])});
}

void add_zeros(LayerList& list, const Window& w) {
  Shape padded = list.before;
  for (int axis = 0; axis < w.rank; ++axis) padded[axis + 1] += w.before[axis] + w.after[axis];
  on_images(list, w.rank, "such padding", padded, [&] {
    list.add("ZeroPadding2D", {{"padding", pairs(w.planar(w.before, 0), w.planar(w.after, 0))}});
  });
  list.before = padded;
}

/// The `padding` option for a window that sees zeros, after any layer that has to add them.
const char* pad_with_zeros(LayerList& list, const Window& w) {
  if (w.is_valid()) return "valid";
  if (w.same || (w.is_centred() && w.is_all(w.strides, 1))) return "same";
  add_zeros(list, w);
  return "valid";
}

/// From PyTorch's layout to Keras's.
Tensor spatial_first(const Tensor& weight) {
  return swapaxes(moveaxis(moveaxis(weight, 0, -1), 0, -1), -1, -2);
}

void add_pool(LayerList& list, const std::string& kind, const Window& w, Rounding rounding,
              bool counts_padding) {
  if (rounding != Rounding::floor) reject("the pools of TensorFlow.js only round down");
  const auto add = [&](const Dims& size, const Dims& strides, const char* padding) {
    list.add(w.named(kind + "Pooling"), {{"pool_size", size}, {"strides", strides}, {"padding", padding}});
  };
  if (w.is_valid() || w.same) return add(w.size, w.strides, w.same ? "same" : "valid");
  if (counts_padding) {
    add_zeros(list, w);
    return add(w.size, w.strides, "valid");
  }
  if (!w.is_centred())
    reject("a pool of TensorFlow.js cannot pass over the padding ", w.before, " and ", w.after);
  // With a stride, "same" would pad by the input's size. So the stride comes afterwards.
  add(w.size, w.each(1), "same");
  if (!w.is_all(w.strides, 1)) add(w.each(1), w.strides, "valid");
}

}  // namespace

void add_conv(LayerList& list, const Tensor& weight, const Tensor& bias, const nn::ConvOptions& options) {
  const Window w(list, weight.shape().slice(2, weight.rank()), options.strides, options.dilations,
                 options.padding);
  const bool dilated = !w.is_all(w.dilations, 1);
  if (dilated && (options.groups > 1 || !w.is_all(w.strides, 1)))
    reject("TensorFlow.js dilates only convolutions without strides and groups");
  if (options.groups > 1 && weight.shape(1) > 1) reject("TensorFlow.js has no groups of several channels");
  const char* padding = pad_with_zeros(list, w);
  if (options.groups == 1) {
    return list.add(w.named("Conv"),
                    {{"filters", weight.shape(0)},
                     {"kernel_size", w.size},
                     {"strides", w.strides},
                     {"dilation_rate", w.dilations},
                     {"padding", padding},
                     {"use_bias", bias.defined()}},
                    {{"kernel", spatial_first(weight)}, {"bias", bias}});
  }
  on_images(list, w.rank, "depthwise convolution", {list.after[0], list.after[1], weight.shape(0)}, [&] {
    const std::int64_t multiplier = weight.shape(0) / options.groups;
    const Tensor kernel =
        reshape(spatial_first(weight), w.planar(w.size).concat({options.groups, multiplier}));
    list.add("DepthwiseConv2D",
             {{"depth_multiplier", multiplier},
              {"kernel_size", w.planar(w.size)},
              {"strides", w.planar(w.strides)},
              {"padding", padding},
              {"use_bias", bias.defined()}},
             {{"depthwise_kernel", kernel}, {"bias", bias}});
  });
}

void add_conv_transpose(LayerList& list, const Tensor& weight, const Tensor& bias,
                        const nn::ConvTransposeOptions& options) {
  const Window w(list, weight.shape().slice(2, weight.rank()), options.strides, options.dilations,
                 options.padding);
  if (options.groups > 1 || !w.is_all(w.dilations, 1))
    reject("TensorFlow.js has no transposed convolution with groups or dilations");
  // "valid" gives all that the windows cover, and at least `input * stride`. The rest is cropped.
  Dims surplus = w.each(0);
  bool same = true;
  for (int axis = 0; axis < w.rank && !w.same; ++axis) {
    const std::int64_t whole =
        (list.before[axis + 1] - 1) * w.strides[axis] + std::max(w.size[axis], w.strides[axis]);
    surplus[axis] = whole - w.before[axis] - list.after[axis + 1];
    if (surplus[axis] < 0) reject("TensorFlow.js has no output_padding beyond the padding");
    const std::int64_t total = std::max<std::int64_t>(w.size[axis] - w.strides[axis], 0);
    same = same && w.before[axis] == total / 2 && surplus[axis] == total - total / 2;
  }
  const auto add = [&](const std::string& type) {
    const Tensor kernel =
        reshape(spatial_first(weight), w.planar(w.size).concat({weight.shape(1), weight.shape(0)}));
    list.add(type,
             {{"filters", weight.shape(1)},
              {"kernel_size", w.planar(w.size)},
              {"strides", w.planar(w.strides)},
              {"padding", same ? "same" : "valid"},
              {"use_bias", bias.defined()}},
             {{"kernel", kernel}, {"bias", bias}});
  };
  const bool cropped = !same && (!w.is_all(w.before, 0) || !w.is_all(surplus, 0));
  if (cropped && list.any_size)
    reject("TensorFlow.js crops for such padding only at one size, and any_size is set");
  if (w.rank == 3 && !cropped) return add("Conv3DTranspose");
  on_images(list, w.rank, "such padding", list.after, [&] {
    add("Conv2DTranspose");
    if (cropped) list.add("Cropping2D", {{"cropping", pairs(w.planar(w.before, 0), w.planar(surplus, 0))}});
  });
}

void add_max_pool(LayerList& list, const Dims& size, const PoolOptions& options) {
  const Window w(list, size, options.strides, options.dilations, options.padding);
  if (!w.is_all(w.dilations, 1) || options.format != DataFormat::channels_last)
    reject("a pool must have its channels last, and no dilations");
  add_pool(list, "Max", w, options.rounding, false);
}

void add_avg_pool(LayerList& list, const Dims& size, const nn::AvgPoolOptions& options) {
  add_pool(list, "Average", {list, size, options.strides, 1, options.padding}, options.rounding,
           options.count_padding);
}

void add_global_pool(LayerList& list, const std::string& kind) {
  if (list.before.size() > 4) list.reshape({-1, list.before.back()});
  list.add("Global" + kind + (list.before.size() == 4 ? "Pooling2D" : "Pooling1D"));
  list.any_size = false;
}

void add_upsample(LayerList& list, const Dims& factors, const nn::UpsampleOptions& options) {
  if (options.interpolation != Interpolation::nearest)
    reject("the linear upsampling of TensorFlow.js samples elsewhere than Reel's");
  const Window w(list, factors, 1, 1, {});
  on_images(list, w.rank, "upsampling", list.after,
            [&] { list.add("UpSampling2D", {{"size", w.planar(w.size)}}); });
}

}  // namespace reel::io::tfjs
