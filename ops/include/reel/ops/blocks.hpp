#pragma once

#include <cstdint>
#include <vector>

#include <reel/ops/pad.hpp>
#include <reel/ops/padding.hpp>
#include <reel/tensor.hpp>

/// Ops that move the positions within each block of an image to another axis, and back.
namespace reel {

/// Pads the axes 1, 2, ... of `x` with zeros and cuts them into blocks. The position within a block becomes
/// the major part of the batch index. `margins` has an entry for each of `block`, or none.
REEL_API Tensor space_to_batch(const Tensor& x, const Shape& block, const std::vector<Margin>& margins = {});

/// The inverse of `space_to_batch`: it takes `crops` off where that added `margins`.
REEL_API Tensor batch_to_space(const Tensor& x, const Shape& block, const std::vector<Margin>& crops = {});

/// The layout of the images of `space_to_depth` and `depth_to_space`.
struct DepthOptions {
  /// Where the input and the result have their channels.
  DataFormat format = DataFormat::channels_last;
};

/// Makes each square of `block` by `block` pixels of a batch of images one pixel. In either format, its
/// channel is `(row * block + column) * channels + channel`.
REEL_API Tensor space_to_depth(const Tensor& x, std::int64_t block, const DepthOptions& options = {});

/// The inverse of `space_to_depth`.
REEL_API Tensor depth_to_space(const Tensor& x, std::int64_t block, const DepthOptions& options = {});

}  // namespace reel
