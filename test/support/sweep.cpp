#include "sweep.hpp"

#include <algorithm>
#include <cmath>

namespace reel::test {
namespace {

using std::int64_t;

int64_t entry(const Dims& values, int axis) { return values[values.size() == 1 ? 0 : axis]; }

/// Calls `f(x, filter, y)` with the indices of each product.
void each_product(const Convolution& conv,
                  const std::function<void(const Index&, const Index&, const Index&)>& f) {
  const Sweep sweep = conv.sweep();
  const int64_t inputs = conv.filter[conv.filter.size() - 2];
  for_each_index(conv.y(), [&](const Index& target) {
    const int64_t channel = target[sweep.channel_axis()];
    const int64_t group = channel / (conv.filter.back() / conv.options.groups);
    sweep.each_tap(target, [&](const Index& tap, Index source) {
      for (int64_t c = 0; c < inputs; ++c) {
        source[sweep.channel_axis()] = group * inputs + c;
        f(source, tap.concat({c, channel}), target);
      }
    });
  });
}

}  // namespace

Sweep::Sweep(const Shape& images, const Dims& size, const PoolOptions& options)
    : images_(images), output_(images), size_(size) {
  const bool last = options.format == DataFormat::channels_last;
  channel_axis_ = images.size() - 1 - (last ? 0 : size.size());
  first_axis_ = images.size() - size.size() - (last ? 1 : 0);
  for (int i = 0; i < size.size(); ++i) {
    strides_.push_back(entry(options.strides.empty() ? size : options.strides, i));
    dilations_.push_back(entry(options.dilations, i));
    before_.push_back(entry(options.padding.before(), i));
    const int64_t in = images[first_axis_ + i];
    const int64_t span = (size[i] - 1) * dilations_[i] + 1;
    const auto stride = static_cast<double>(strides_[i]);
    int64_t& out = output_[first_axis_ + i];
    if (options.padding.is_same()) {
      out = std::lround(std::ceil(static_cast<double>(in) / stride));
      before_[i] = std::max<int64_t>((out - 1) * strides_[i] + span - in, 0) / 2;
      continue;
    }
    const double count =
        static_cast<double>(in + before_[i] + entry(options.padding.after(), i) - span) / stride + 1;
    out = std::lround(options.rounding == Rounding::floor  ? std::floor(count)
                      : options.rounding == Rounding::ceil ? std::ceil(count)
                                                           : count);
  }
}

Shape Sweep::output(int64_t channels) const {
  Shape shape = output_;
  shape[channel_axis_] = channels;
  return shape;
}

void Sweep::each_tap(const Index& target, const std::function<void(const Index&, const Index&)>& f) const {
  for_each_index(size_, [&](const Index& tap) {
    Index source = target;
    for (int i = 0; i < size_.size(); ++i) {
      int64_t& at = source[first_axis_ + i];
      at = at * strides_[i] + tap[i] * dilations_[i] - before_[i];
      if (at < 0 || at >= images_[first_axis_ + i]) return;
    }
    f(tap, source);
  });
}

Sweep Convolution::sweep() const {
  return {x,
          filter.slice(0, filter.size() - 2),
          {options.strides, options.padding, options.dilations, options.rounding, options.format}};
}

Array Convolution::forward(const Array& input, const Array& weights) const {
  Array result(y(), 0);
  each_product(*this,
               [&](const Index& i, const Index& w, const Index& o) { result[o] += input[i] * weights[w]; });
  return result;
}

Array Convolution::input_gradient(const Array& dy, const Array& weights) const {
  Array result(x, 0);
  each_product(*this,
               [&](const Index& i, const Index& w, const Index& o) { result[i] += dy[o] * weights[w]; });
  return result;
}

Array Convolution::filter_gradient(const Array& input, const Array& dy) const {
  Array result(filter, 0);
  each_product(*this, [&](const Index& i, const Index& w, const Index& o) { result[w] += input[i] * dy[o]; });
  return result;
}

Array Convolution::add_bias(const Array& values, const Array& bias) const {
  const int axis = sweep().channel_axis();
  return tabulate(values.shape(),
                  [&](const Index& i) { return values[i] + bias[bias.rank() == 1 ? Index{i[axis]} : i]; });
}

RandomWindow::RandomWindow(Record& record, int rank, int64_t channels) {
  size = record.pick_shape(rank, 1, 3);
  options.strides = record.pick_shape(rank, 1, 4);
  options.dilations = record.pick_shape(rank, 1, 5 - rank);
  options.rounding = static_cast<Rounding>(record.pick(0, 2));
  Dims before;
  Dims after;
  for (int i = 0; i < rank; ++i) {
    const int64_t span = (size[i] - 1) * options.dilations[i] + 1;
    images.push_back(span + record.pick(0, rank == 1 ? 20 : 4));
    before.push_back(record.pick(0, span - 1));
    after.push_back(record.pick(0, span - 1));
    // Rounding up could add a window that begins beyond the input.
    if (options.strides[i] + after[i] > span) options.rounding = Rounding::floor;
  }
  const int64_t form = record.pick(0, 3);
  if (form > 0) options.padding = form == 1 ? Padding::same() : Padding::asymmetric(before, after);
  if (record.pick(0, 2) == 0) options.format = DataFormat::channels_first;
  images =
      options.format == DataFormat::channels_first ? Dims(channels).concat(images) : images.concat(channels);
  if (const int64_t batch = record.pick(0, 2); batch > 0) images = Dims(batch).concat(images);
}

Convolution random_convolution(Record& record, int rank, int64_t groups, int64_t in, int64_t out) {
  const auto [images, size, window] = RandomWindow(record, rank, groups * in);
  return {images,
          size.concat({in, groups * out}),
          {.strides = window.strides,
           .padding = window.padding,
           .dilations = window.dilations,
           .groups = groups,
           .rounding = static_cast<Rounding>(record.pick(0, 2)),
           .format = window.format}};
}

}  // namespace reel::test
