#include <reel/ops/blocks.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "pad.hpp"

namespace reel {
namespace {

using detail::fail;
using std::int64_t;

void check_block(std::string_view op, const Shape& block) {
  if (std::ranges::any_of(block, [](int64_t size) { return size < 1; }))
    fail(op, "the block is ", block, "; expected sizes of 1 or more");
  detail::check_size(op, block);
}

/// Checks the arguments of a move between space and batch, and gives a margin for every axis of `x`.
std::vector<Margin> all_margins(std::string_view op, const Tensor& x, const Shape& block,
                                const std::vector<Margin>& margins) {
  check_block(op, block);
  detail::check_min_rank(op, "x", x, 1 + block.size());
  if (!margins.empty() && std::cmp_not_equal(margins.size(), block.size()))
    fail(op, "there are ", margins.size(), " margins; expected one for each axis of the block ", block);
  std::vector<Margin> all(static_cast<std::size_t>(x.rank()));
  std::ranges::copy(margins, all.begin() + 1);
  return all;
}

/// The move of one or two spatial axes from `first` on. Each becomes two axes on the way, so more at once
/// could exceed the highest rank.
class Move {
 public:
  Move(const Shape& block, int first)
      : axis_(1 + first),
        end_(1 + std::min(first + 2, block.size())),
        tall_(block[first]),
        wide_(first + 1 < block.size() ? block[first + 1] : 1) {}

  Tensor to_batch(const Tensor& x) const {
    Shape shape = x.shape();
    shape[axis_] /= tall_;
    shape[end_ - 1] /= wide_;
    const Tensor blocks = reshape(x, spatial(shape));
    shape[0] *= tall_ * wide_;
    return reshape(transpose(blocks, {3, 5, 0, 1, 2, 4, 6}), shape);
  }

  Tensor to_space(const Tensor& x) const {
    Shape shape = x.shape();
    shape[0] /= tall_ * wide_;
    const Shape s = spatial(shape);
    const Tensor blocks = reshape(x, {s[3], s[5], s[0], s[1], s[2], s[4], s[6]});
    shape[axis_] *= tall_;
    shape[end_ - 1] *= wide_;
    return reshape(transpose(blocks, {2, 3, 4, 0, 5, 1, 6}), shape);
  }

 private:
  /// [batch, earlier axes, blocks down, row in block, blocks across, column in block, later axes], for a
  /// shape that counts blocks.
  Shape spatial(const Shape& shape) const {
    const int64_t earlier = shape.slice(1, axis_).product();
    const int64_t across = shape.slice(axis_ + 1, end_).product();
    return {shape[0], earlier, shape[axis_], tall_, across, wide_, detail::tail(shape, end_).product()};
  }

  int axis_;
  int end_;
  int64_t tall_;
  int64_t wide_;
};

/// Batch, height, width and channels.
std::array<int64_t, 4> image_sizes(std::string_view op, const Tensor& x, int64_t block, DataFormat format) {
  check_block(op, {block, block});
  if (x.rank() != 4) fail(op, "x has shape ", x.shape(), "; expected rank 4");
  const Shape& s = x.shape();
  if (format == DataFormat::channels_first) return {s[0], s[2], s[3], s[1]};
  return {s[0], s[1], s[2], s[3]};
}

}  // namespace

Tensor space_to_batch(const Tensor& x, const Shape& block, const std::vector<Margin>& margins) {
  constexpr std::string_view op = "space_to_batch";
  const std::vector<Margin> all = all_margins(op, x, block, margins);
  const Shape padded = detail::padded_shape(op, x.shape(), all);
  detail::check_size(op, {padded[0], block.product()});
  for (int i = 0; i < block.size(); ++i) {
    if (padded[1 + i] % block[i] != 0)
      fail(op, "the block ", block, " does not divide the padded shape ", padded);
  }
  Tensor y = pad(x, all);
  // The axes that move last end up as the major part of the batch index.
  for (int pair = (block.size() + 1) / 2 - 1; pair >= 0; --pair) y = Move(block, 2 * pair).to_batch(y);
  return y;
}

Tensor batch_to_space(const Tensor& x, const Shape& block, const std::vector<Margin>& crops) {
  constexpr std::string_view op = "batch_to_space";
  const std::vector<Margin> all = all_margins(op, x, block, crops);
  if (x.shape(0) % block.product() != 0)
    fail(op, "the batch of shape ", x.shape(), " is not a multiple of the size of the block ", block);
  detail::check_size(op, detail::tail(x.shape(), 1).concat(block.product()));
  Tensor y = x;
  for (int first = 0; first < block.size(); first += 2) y = Move(block, first).to_space(y);

  Dims begin;
  Shape size;
  for (const auto [before, after] : all) {
    const int64_t length = y.shape(begin.size());
    if (before < 0 || after < 0 || after > length - before)
      fail(op, "the crop ", Dims{before, after}, " does not fit axis ", begin.size(), " of shape ",
           y.shape());
    begin.push_back(before);
    size.push_back(length - before - after);
  }
  return size == y.shape() ? y : slice(y, begin, size);
}

Tensor space_to_depth(const Tensor& x, int64_t block, const DepthOptions& options) {
  constexpr std::string_view op = "space_to_depth";
  const auto [n, height, width, c] = image_sizes(op, x, block, options.format);
  if (height % block != 0 || width % block != 0)
    fail(op, "a block of ", block, " does not divide the height ", height, " and the width ", width);
  const int64_t h = height / block;
  const int64_t w = width / block;
  detail::check_size(op, {n, h, w, block, block, c});
  if (options.format == DataFormat::channels_first)
    return reshape(transpose(reshape(x, {n, c, h, block, w, block}), {0, 3, 5, 1, 2, 4}),
                   {n, block * block * c, h, w});
  return reshape(swapaxes(reshape(x, {n, h, block, w, block, c}), 2, 3), {n, h, w, block * block * c});
}

Tensor depth_to_space(const Tensor& x, int64_t block, const DepthOptions& options) {
  constexpr std::string_view op = "depth_to_space";
  const auto [n, h, w, channels] = image_sizes(op, x, block, options.format);
  if (channels % (block * block) != 0)
    fail(op, "there are ", channels, " channels; expected a multiple of ", block, " * ", block);
  const int64_t c = channels / (block * block);
  detail::check_size(op, {n, h, w, block, block, c});
  if (options.format == DataFormat::channels_first)
    return reshape(transpose(reshape(x, {n, block, block, c, h, w}), {0, 3, 4, 1, 5, 2}),
                   {n, c, h * block, w * block});
  return reshape(swapaxes(reshape(x, {n, h, w, block, block, c}), 2, 3), {n, h * block, w * block, c});
}

}  // namespace reel
