#pragma once

#include <cstdint>

#include <reel/ops/operand.hpp>
#include <reel/tensor.hpp>

/// Ops on images `[batch, height, width, channels]`, whose batch axis may be left out. Those that compute
/// with pixels make integers, uint8 included, `default_float()`.
namespace reel {

/// How an image is read between the centres of its pixels.
enum class Interpolation : std::uint8_t {
  nearest,  ///< The nearest pixel. No gradient reaches the position.
  linear,   ///< The pixels around, weighted by their nearness: bilinear over two axes.
  cubic,    ///< Keys' cubic convolution, over four pixels along each axis. For `resize`, `resample` and
            ///< `grid_sample`.
};

/// What lies beyond the edges of an image `a b c d`.
enum class FillMode : std::uint8_t {
  constant,  ///< `k k | a b c d | k k`
  nearest,   ///< `a a | a b c d | d d`
  reflect,   ///< `b a | a b c d | d c`
  /// `c d | a b c d | a b`. As in TensorFlow, it repeats exactly only to less than `size - 1` beyond an edge.
  wrap,
};

/// How `crop_and_resize` samples.
struct CropOptions {
  /// How a point between the centres of pixels is read.
  Interpolation interpolation = Interpolation::linear;
  /// The value of samples outside the image: a number, or one for each channel.
  Operand fill = 0;
};

/// Crops `[count, size[0], size[1], channels]`, one for each row `[y1, x1, y2, x2]` of `boxes`, out of the
/// images that the int32 or int64 `image_indices [count]` name. 0 and 1 are the centres of the first and the
/// last pixel; a box whose corners are exchanged gives a mirrored crop. A size of 1 samples the middle of the
/// box.
REEL_API Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& image_indices,
                                const Dims& size, const CropOptions& options = {});

/// How `rotate_with_offset` samples.
struct RotateOptions {
  /// The point that stays, as a fraction of the width. Pixel i lies at `i / size`.
  double center_x = 0.5;
  /// The same point, as a fraction of the height.
  double center_y = 0.5;
  /// The value of samples outside the image: a number, or one for each channel.
  Operand fill = 0;
  /// How a point between the centres of pixels is read.
  Interpolation interpolation = Interpolation::nearest;
};

/// `images` turned counter-clockwise.
REEL_API Tensor rotate_with_offset(const Tensor& images, double radians, const RotateOptions& options = {});

/// How `projective_transform` samples.
struct ProjectiveTransformOptions {
  /// How a point between the centres of pixels is read.
  Interpolation interpolation = Interpolation::nearest;
  /// What lies beyond the edges.
  FillMode fill_mode = FillMode::constant;
  /// The constant of `FillMode::constant`, and the value where the divisor is 0: a number, or one for each
  /// channel.
  Operand fill = 0;
  /// The height and width of the result. By default those of the images.
  Dims size{};
};

/// `images` warped by `transforms [batch or 1, 8]`. With the row `[a0, a1, a2, b0, b1, b2, c0, c1]`, pixel
/// (x, y) of the result samples the point `(a0 x + a1 y + a2, b0 x + b1 y + b2) / (c0 x + c1 y + 1)`.
REEL_API Tensor projective_transform(const Tensor& images, const Tensor& transforms,
                                     const ProjectiveTransformOptions& options = {});

/// `images`, of any dtype, mirrored along their width. A view.
REEL_API Tensor flip_left_right(const Tensor& images);

/// `images [..., 1]`, of any dtype, with their channel three times. A view.
REEL_API Tensor grayscale_to_rgb(const Tensor& images);
/// The luma `0.2989 r + 0.587 g + 0.114 b` of `images [..., 3]`, as one channel.
REEL_API Tensor rgb_to_grayscale(const Tensor& images);

/// How `threshold` finds the level that parts dark from bright.
enum class ThresholdMethod : std::uint8_t {
  binary,  ///< It is given.
  otsu,  ///< For each image, the one of the 256 levels that gives the most variance between the two classes.
};

/// Where `threshold` parts the pixels.
struct ThresholdOptions {
  /// How the level is found.
  ThresholdMethod method = ThresholdMethod::binary;
  /// The level of the binary method, as a fraction of 255.
  double level = 0.5;
  /// Whether the dark pixels become 255, and the bright ones 0.
  bool inverted = false;
};

/// One int32 channel that is 255 where grey or RGB `images`, with values from 0 to 255, are brighter than a
/// level, and 0 elsewhere.
REEL_API Tensor threshold(const Tensor& images, const ThresholdOptions& options = {});

}  // namespace reel
