#pragma once

#include <cstdint>
#include <functional>

#include <reel/ops/conv.hpp>
#include <reel/ops/pool.hpp>

#include "array.hpp"
#include "record.hpp"

// Sliding windows by their definitions, for the references of convolutions and pools.
namespace reel::test {

/// A window's way over images in any layout.
class Sweep {
 public:
  /// `size` has an entry for each spatial axis.
  Sweep(const Shape& images, const Dims& size, const PoolOptions& options);

  int channel_axis() const { return channel_axis_; }
  /// The shape of a result with this many channels.
  Shape output(std::int64_t channels) const;
  /// The shape of a result with the channels of the images.
  Shape output() const { return output(images_[channel_axis_]); }
  /// Calls `f(tap, source)` for each tap of the window at `target` that is not padding, in row-major order.
  /// `source` has the channel of `target`.
  void each_tap(const Index& target, const std::function<void(const Index&, const Index&)>& f) const;

 private:
  Shape images_;
  Shape output_;
  Dims size_;
  Dims strides_;
  Dims dilations_;
  Dims before_;
  int channel_axis_;
  int first_axis_;
};

/// A convolution, as the list of its products.
struct Convolution {
  Shape x;
  Shape filter;
  ConvOptions options{};

  Sweep sweep() const;
  Shape y() const { return sweep().output(filter.back()); }

  Array forward(const Array& input, const Array& weights) const;
  Array input_gradient(const Array& dy, const Array& weights) const;
  Array filter_gradient(const Array& input, const Array& dy) const;
  /// `values` plus `bias`, which runs along the channels if it is a vector.
  Array add_bias(const Array& values, const Array& bias) const;
};

/// Images of `rank` spatial axes and `channels` channels, and a window that fits them, with every option
/// drawn at random. Every window holds a real element.
struct RandomWindow {
  RandomWindow(Record& record, int rank, std::int64_t channels);

  Shape images;
  Dims size;
  PoolOptions options;
};

/// A convolution with a `RandomWindow`, and these channels in each group.
Convolution random_convolution(Record& record, int rank, std::int64_t groups, std::int64_t in,
                               std::int64_t out);

}  // namespace reel::test
