// Ops that sample images, and that pick boxes.

#include <algorithm>
#include <array>
#include <cmath>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

/// How the result's pixels map to the input's.
enum class Mapping : std::uint8_t {
  half_pixel,
  symmetric,
  pytorch,
  align_corners,
  asymmetric,
  centres_on_corners,
  crop
};
enum class Nearest : std::uint8_t { half_down, half_up, down, up };
enum class Aspect : std::uint8_t { stretch, not_larger, not_smaller };

class Resizer {
 public:
  explicit Resizer(const Node& n)
      : legacy_(n.op == "Upsample" || n.opset < 11),
        filter_{.interpolation = n.choice<Interpolation>("mode", {{"nearest", Interpolation::nearest},
                                                                  {"linear", Interpolation::linear},
                                                                  {"cubic", Interpolation::cubic}}),
                .antialias = n.flag("antialias"),
                .cubic_slope = n.real("cubic_coeff_a", -0.75),
                .exclude_outside = n.flag("exclude_outside")},
        mapping_(legacy_ ? Mapping::asymmetric
                         : n.choice<Mapping>("coordinate_transformation_mode",
                                             {{"half_pixel", Mapping::half_pixel},
                                              {"half_pixel_symmetric", Mapping::symmetric},
                                              {"pytorch_half_pixel", Mapping::pytorch},
                                              {"align_corners", Mapping::align_corners},
                                              {"asymmetric", Mapping::asymmetric},
                                              {"tf_half_pixel_for_nn", Mapping::centres_on_corners},
                                              {"tf_crop_and_resize", Mapping::crop}})),
        nearest_(legacy_ ? Nearest::down
                         : n.choice<Nearest>("nearest_mode", {{"round_prefer_floor", Nearest::half_down},
                                                              {"round_prefer_ceil", Nearest::half_up},
                                                              {"floor", Nearest::down},
                                                              {"ceil", Nearest::up}})),
        aspect_(n.choice<Aspect>("keep_aspect_ratio_policy", {{"stretch", Aspect::stretch},
                                                              {"not_larger", Aspect::not_larger},
                                                              {"not_smaller", Aspect::not_smaller}})),
        axes_(n.has("axes") ? Axes(n.integers("axes")) : Axes::all()),
        scales_(n.reals("scales")),
        outside_(n.real("extrapolation_value", 0)),
        aligns_whole_pixels_(n.producer == "pytorch") {}

  Values operator()(Call& c) const {
    const std::vector<Axis> axes = plan(c);
    Tensor y = c[0];
    for (const Axis& axis : axes) y = resize_along(y, axis);
    for (const Axis& axis : axes) {
      if (mapping_ != Mapping::crop) break;
      const auto [start, step] = samples_of(axis);
      const Tensor places = multiply_add(arange(axis.to, {DType::float64, cpu()}), step, start);
      const Tensor inside = (places >= -tie) & (places <= static_cast<double>(axis.from - 1) + tie);
      y = where(laid_along(inside, axis.index, y.rank()).to(y.device()), y, outside_);
    }
    return {y};
  }

 private:
  /// Positions this close are equal but for rounding.
  static constexpr double tie = 1e-9;

  struct Axis {
    int index;
    std::int64_t from;
    std::int64_t to;
    double scale;
    /// Whether the scale is the file's float32, and not a quotient of sizes.
    bool scale_is_rounded;
    /// The ends of the crop, from 0 to 1.
    double low = 0;
    double high = 1;
  };

  std::vector<Axis> plan(const Call& c) const {
    const Dims along = axes_.resolve(c.inputs[0].shape(), "axes");
    const std::size_t scales_input = legacy_ ? 1 : 2;
    const std::vector<float> scales = c.has(scales_input) ? c[scales_input].to_vector<float>() : scales_;
    const Integers sizes = c.has(3) ? c.integers(3) : Integers();
    const std::vector<double> box = mapping_ == Mapping::crop
                                        ? ensure_shape(c[1], {2 * along.size()}).to_vector<double>()
                                        : std::vector<double>();
    if (std::cmp_not_equal(scales.size() + sizes.size(), along.size()) || (!scales.empty() && !sizes.empty()))
      reject("it has ", scales.size(), " scales and ", sizes.size(), " sizes; expected ", along.size(),
             " of either");
    std::vector<Axis> axes;
    for (const std::int64_t of_value : along) {
      const std::size_t i = axes.size();
      const std::int64_t from = c[0].shape(c.axis(of_value));
      const double scale = sizes.empty()      ? scales[i]
                           : from == sizes[i] ? 1
                                              : static_cast<double>(sizes[i]) / static_cast<double>(from);
      if (!(scale > 0 && scale * static_cast<double>(from) < INT32_MAX))
        reject("it cannot scale an axis of size ", from, " by ", scale);
      // In float32, where 0.7 times 10 is 7.
      axes.push_back(
          {c.axis(of_value), from,
           sizes.empty() ? static_cast<std::int64_t>(scales[i] * static_cast<float>(from)) : sizes[i], scale,
           sizes.empty()});
      if (!box.empty()) std::tie(axes[i].low, axes[i].high) = std::pair(box[i], box[i + box.size() / 2]);
    }
    if (aspect_ == Aspect::stretch || sizes.empty()) return axes;
    const auto [least, most] = std::ranges::minmax(axes, {}, &Axis::scale);
    for (Axis& axis : axes) {
      axis.scale = aspect_ == Aspect::not_larger ? least.scale : most.scale;
      axis.to = std::llround(axis.scale * static_cast<double>(axis.from));
    }
    return axes;
  }

  /// The position of the first sample, and the distance between samples.
  std::pair<double, double> samples_of(const Axis& axis) const {
    const auto from = static_cast<double>(axis.from);
    const auto to = static_cast<double>(axis.to);
    const double step = 1 / axis.scale;
    switch (mapping_) {
      case Mapping::half_pixel:
        return {(step - 1) / 2, step};
      case Mapping::symmetric:
        return {(from - to * step + step - 1) / 2, step};
      case Mapping::pytorch:
        return {axis.to > 1 ? (step - 1) / 2 : 0, step};
      case Mapping::asymmetric:
        return {0, step};
      case Mapping::centres_on_corners:
        return {step / 2, step};
      case Mapping::align_corners:
      case Mapping::crop:
        break;
    }
    if (axis.to == 1) return {mapping_ == Mapping::crop ? (axis.low + axis.high) / 2 * (from - 1) : 0, 1};
    // Where the scale gives no whole size, ONNX aligns the corner of the fractional one, and PyTorch its last
    // pixel.
    const double extent = aligns_whole_pixels_ ? to : from * axis.scale;
    return {axis.low * (from - 1), (axis.high - axis.low) * (from - 1) / (extent - 1)};
  }

  Tensor resize_along(const Tensor& x, const Axis& axis) const {
    const auto [start, step] = samples_of(axis);
    if (axis.to == axis.from && (axis.to <= 1 || (start == 0 && step == 1))) return x;
    if (filter_.interpolation != Interpolation::nearest) {
      ResampleOptions options = filter_;
      std::tie(options.start, options.step, options.antialias_scale) =
          std::tuple(start, step, 1 / axis.scale);
      return resample(x, axis.to, axis.index, options);
    }
    Tensor places = multiply_add(arange(axis.to, {DType::float64, cpu()}), step, start);
    if (axis.scale_is_rounded) {
      // The division by the scale is rounded to float32, where 1 / 0.1 is 10.
      const double centre =
          mapping_ == Mapping::half_pixel || mapping_ == Mapping::pytorch || mapping_ == Mapping::symmetric
              ? 0.5
              : 0;
      places = cast(cast(places + centre, DType::float32), DType::float64) - centre;
    }
    // Before opset 11, shrinking rounds up. Each rounding is a floor after one of these offsets is added.
    const Nearest rounding = legacy_ && axis.scale < 1 ? Nearest::up : nearest_;
    constexpr std::array offsets{0.5 - tie, 0.5 + tie, tie, 1 - tie};
    places = floor(places + offsets.at(static_cast<std::size_t>(rounding)));
    return gather(x, cast(clip(places, 0, axis.from - 1), DType::int32).to(x.device()), {axis.index});
  }

  bool legacy_;
  ResampleOptions filter_;
  Mapping mapping_;
  Nearest nearest_;
  Aspect aspect_;
  Axes axes_;
  std::vector<float> scales_;
  double outside_;
  bool aligns_whole_pixels_;
};

Function resize_function(const Node& n) { return Resizer(n); }

Function grid_sample_function(const Node& n) {
  using enum Interpolation;
  const GridSampleOptions options{n.choice<Interpolation>("mode", {{"linear", linear},
                                                                   {"bilinear", linear},
                                                                   {"nearest", nearest},
                                                                   {"cubic", cubic},
                                                                   {"bicubic", cubic}}),
                                  n.choice<FillMode>("padding_mode", {{"zeros", FillMode::constant},
                                                                      {"border", FillMode::nearest},
                                                                      {"reflection", FillMode::reflect}}),
                                  n.flag("align_corners")};
  return [options](Call& c) { return Values{grid_sample(c[0], c[1], options)}; };
}

Function affine_grid(const Node& n) {
  return [corners = n.flag("align_corners")](Call& c) {
    const Shape shape = c.integers(1);
    if (shape.size() < 3) reject("the size is ", shape, "; expected that of images");
    const Dims size = shape.slice(2, shape.size());
    std::vector<Tensor> coordinates{ones(size, {c[0].dtype()})};
    for (int axis = 0; axis < size.size(); ++axis) {
      const double end = corners ? 1 : 1 - 1 / static_cast<double>(std::max<std::int64_t>(size[axis], 1));
      coordinates.insert(
          coordinates.begin(),
          broadcast_to(laid_along(linspace(-end, end, size[axis], {c[0].dtype()}), axis, size.size()), size));
    }
    const Tensor points = matmul(flatten(stack(coordinates, -1), 0, -2), c[0], {.transpose_b = true});
    return Values{reshape(points, Dims(c[0].shape(0)).concat(size).concat(size.size()))};
  };
}

/// The two pixels around each sample of a box along one axis, and their weights: `[bins, samples, 2]`.
std::pair<Tensor, Tensor> box_taps(double start, double extent, int bins, int ratio, std::int64_t size) {
  constexpr double most_samples = 1 << 20;
  const double samples = ratio > 0 ? ratio : std::max(std::ceil(extent / bins), 1.0);
  if (!(samples * bins < most_samples)) reject("a box of ", extent, " pixels has too many samples");
  const double step = extent / bins / samples;
  const Tensor places =
      reshape(multiply_add(arange(samples * bins, {DType::float32}), step, start + step / 2), {bins, -1, 1});
  const Tensor inside = clip(places, 0, size - 1);
  const Tensor pixels = floor(inside) + tensor({0.F, 1.F});
  return {cast(minimum(pixels, size - 1), DType::int32),
          where((places < -1) | (places > size), 0, 1 - abs(inside - pixels))};
}

Function roi_align(const Node& n) {
  const bool centred = n.choice<bool>("coordinate_transformation_mode",
                                      {{"half_pixel", true}, {"output_half_pixel", false}}) &&
                       n.opset >= 16;
  return [centred, greatest = n.choice<bool>("mode", {{"avg", false}, {"max", true}}),
          height = n.small("output_height", 1), width = n.small("output_width", 1),
          ratio = n.small("sampling_ratio", 0), scale = n.real("spatial_scale", 1)](Call& c) {
    const Integers images = c.integers(2);
    const std::vector<double> corners = ensure_shape(c[1], {images.size(), 4}).to_vector<double>();
    std::vector<Tensor> crops{zeros({0, height, width, c[0].shape(3)}, {c[0].dtype()})};
    for (std::size_t i = 0; i < images.size(); ++i) {
      const auto taps = [&](std::size_t corner, int bins, int axis) {
        const double extent = (corners[4 * i + corner + 2] - corners[4 * i + corner]) * scale;
        return box_taps(corners[4 * i + corner] * scale - (centred ? 0.5 : 0),
                        centred ? extent : std::max(extent, 1.0), bins, ratio, c[0].shape(axis));
      };
      const auto [rows, row_weights] = taps(1, height, 1);
      const auto [columns, column_weights] = taps(0, width, 2);
      const Tensor terms =
          gather(gather(slice(c[0], {images[i]}, {1}), rows, {1}), columns, {4}) *
          reshape(outer(row_weights, column_weights), rows.shape().concat(columns.shape()).concat(1));
      const Axes within_bins{2, 3, 5, 6};
      crops.push_back(greatest ? max(terms, within_bins)
                               : sum(terms, within_bins) / (rows.shape(1) * columns.shape(1)));
    }
    return Values{concat(crops)};
  };
}

Function suppression(const Node& n) {
  return [centred = n.flag("center_point_box")](Call& c) {
    Tensor boxes = ensure_shape(c[0], {c[1].shape(0), c[1].shape(2), 4}).to(cpu());
    if (centred) {
      const std::vector<Tensor> parts = split(boxes, 2, -1);
      boxes = concat({parts[0] - parts[1] / 2, parts[0] + parts[1] / 2}, -1);
    }
    const Tensor scores = c[1].to(cpu());
    SuppressionOptions options{.iou_threshold = c.has(3) ? c.number(3) : 0};
    if (c.has(4)) options.score_threshold = c.number(4);
    const std::int64_t limit = std::clamp<std::int64_t>(c.has(2) ? c.integer(2) : 0, 0, scores.shape(2));
    Integers picked;
    for (std::int64_t i = 0; i < scores.shape(0) && limit > 0; ++i) {
      for (std::int64_t kind = 0; kind < scores.shape(1); ++kind) {
        for (const auto box : non_max_suppression(index(boxes, {i}), index(scores, {i, kind}), limit, options)
                                  .to_vector<std::int64_t>())
          picked.insert(picked.end(), {i, kind, box});
      }
    }
    return Values{from_values(picked, {picked.size() / 3, 3})};
  };
}

constexpr auto image_table = std::to_array<Op>({
    {"AffineGrid", "xh", plain, affine_grid},
    {"GridSample", "xx", image, grid_sample_function},
    {"NonMaxSuppression", "hh?hhh", plain, suppression},
    {"Resize", "x?hhh", any_layout, resize_function},
    {"RoiAlign", "xhh", image, roi_align},
    {"Upsample", "x?h", any_layout, resize_function},
});

}  // namespace

std::span<const Op> image_ops() { return image_table; }

}  // namespace reel::io::onnx
