// Each pass takes two sums for every channel of every sample, merges them within groups, and then applies an
// affine map to each channel. For a batch norm the whole batch is one sample, and each channel a group.

#include "channel_norm.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "rows.hpp"
#include "simd/norm.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using kernels::ChannelNorm;
using std::int64_t;
/// Two statistics of one channel.
using Pair = std::array<double, 2>;

/// A dense tensor as `samples` matrices of `rows` by `channels`, and the passes over it.
template <class T>
class ChannelPasses {
 public:
  ChannelPasses(const ChannelNorm& kernel, const KernelCall& call)
      : backend(CpuBackend::of(call)),
        loops(backend.loops<NormLoops<T>>()),
        channels(call.outputs[0].shape().back()),
        samples(kernel.groups == 0 ? 1 : call.outputs[0].shape(0)),
        rows(call.outputs[0].size() / channels / samples),
        group_size(kernel.groups == 0 ? 1 : channels / kernel.groups),
        activates(kernel.activation != Activation::Kind::none),
        block_rows_(channels < many_channels ? 256 : 64),
        blocks_(ceil_div(rows, block_rows_)),
        alpha_(static_cast<T>(kernel.alpha)) {}

  CpuBackend& backend;
  const NormLoops<T>& loops;
  const int64_t channels;
  const int64_t samples;
  const int64_t rows;
  const int64_t group_size;
  const bool activates;

  /// How many channels all samples have together, and how many elements a group has.
  int64_t places() const { return samples * channels; }
  double group_elements() const { return static_cast<double>(rows * group_size); }

  /// Calls `measure(sample, offset, rows, sums, products, results)` for each block of rows in parallel, and
  /// then `add(sample, first_row, rows, results)` for each in order. `offset` is that of the block's first
  /// element, and `sums` and `products` are room for `sum_products`.
  template <class Measure, class Add>
  void for_blocks(const Measure& measure, const Add& add) const {
    const auto size = [&](int64_t i) { return std::min(block_rows_, rows - i % blocks_ * block_rows_); };
    const Scratch<Pair> results(backend.pool(), samples * blocks_ * channels);
    backend.threads().for_ranges(samples * blocks_, size(0) * channels, [&](int64_t begin, int64_t end) {
      const Scratch<T> room(backend.pool(), 2 * channels);
      for (int64_t i = begin; i < end; ++i) {
        measure(i / blocks_, (i / blocks_ * rows + i % blocks_ * block_rows_) * channels, size(i),
                room.data(), &room[channels], &results[i * channels]);
      }
    });
    for (int64_t i = 0; i < samples * blocks_; ++i)
      add(i / blocks_, i % blocks_ * block_rows_, size(i), &results[i * channels]);
  }

  /// Fills `y` by calls of `f(sample, offset, rows, to)`, each for a few rows that stay in the first-level
  /// cache. `fresh_bytes` is as for `StreamingStore`.
  template <class F>
  void write(T* y, int64_t fresh_bytes, const F& f) const {
    backend.threads().for_ranges(samples * rows, channels, [&](int64_t begin, int64_t end) {
      StreamingStore store(backend, fresh_bytes);
      while (begin < end) {
        const int64_t sample = begin / rows;
        const int64_t stop = std::min({end, (sample + 1) * rows, begin + tile_rows()});
        store.write(y, begin, stop, channels,
                    [&](int64_t row, int64_t count, T* to) { f(sample, row * channels, count, to); });
        begin = stop;
      }
    });
  }

  int64_t tile_rows() const { return ceil_div(tile_elements, channels); }

  /// `y = row(a, b, alpha)`, or without `b`, `row(a, alpha)`.
  void apply(kernels::Formula row, const T* a, const T* b, int64_t count, T* y) const {
    const MapOperand<T> alpha{&alpha_, 0, 0};
    const std::array<MapOperand<T>, 3> operands{
        {{a, 0, 1}, b != nullptr ? MapOperand<T>{b, 0, 1} : alpha, alpha}};
    row_loop<T>(backend, row)(operands.data(), y, 1, count, count);
  }

 private:
  static constexpr int64_t many_channels = 256;
  static constexpr int64_t tile_elements = 2048;

  int64_t block_rows_;
  int64_t blocks_;
  T alpha_;
};

/// `y = (x - mean) factor + offset` for each channel of each sample.
template <class T>
class ChannelMap {
 public:
  explicit ChannelMap(const ChannelPasses<T>& passes)
      : passes_(passes), values_(passes.backend.pool(), 3 * passes.places()) {}

  T* mean(int64_t sample = 0) const { return &values_[sample * passes_.channels]; }
  T* factor(int64_t sample = 0) const { return mean(sample) + passes_.places(); }
  T* offset(int64_t sample = 0) const { return factor(sample) + passes_.places(); }

  /// The normalization itself, from the statistics as they are stored, so that both passes get the same bits.
  void normalize(const T* means, const T* rests, const T* inverses, const T* scale, const T* shift) const {
    for (int64_t sample = 0, group = 0; sample < passes_.samples; ++sample) {
      for (int64_t c = 0; c < passes_.channels; ++group) {
        for (const int64_t end = c + passes_.group_size; c < end; ++c) {
          const double slope = double{inverses[group]} * (scale != nullptr ? scale[c] : 1);
          mean(sample)[c] = means[group];
          factor(sample)[c] = static_cast<T>(slope);
          offset(sample)[c] = static_cast<T>((shift != nullptr ? shift[c] : 0) - rests[group] * slope);
        }
      }
    }
  }

  void operator()(int64_t sample, const T* x, int64_t rows, T* y) const {
    passes_.loops.affine(x, mean(sample), factor(sample), offset(sample), rows, passes_.channels, y);
  }

 private:
  const ChannelPasses<T>& passes_;
  Scratch<T> values_;
};

/// Two running totals for each channel of each sample.
class Totals : public Scratch<Pair> {
 public:
  Totals(const KernelCall& call, int64_t count) : Scratch(call.backend.pool(), count) {
    std::fill_n(data(), count, Pair{});
  }
};

/// The mean of `rows` values that lie `stride` apart, and the sum of their squared deviations, in two passes.
template <class T>
Pair measure_slowly(const T* x, int64_t rows, int64_t stride) {
  double mean = 0;
  double squares = 0;
  for (int64_t i = 0; i < rows; ++i) mean += x[i * stride] / static_cast<double>(rows);
  for (int64_t i = 0; i < rows; ++i) squares += (x[i * stride] - mean) * (x[i * stride] - mean);
  return {mean, squares};
}

/// Chan's formula: adds a part to the mean and squared deviations of `before` values. It is `share` of them
/// all.
void merge_moments(Pair& total, const Pair& part, double before, double share) {
  const double gap = part[0] - total[0];
  total[0] += gap * share;
  total[1] += part[1] + gap * (gap * share * before);
}

/// Each channel's mean and sum of squared deviations, in one pass: a block is summed around its own first
/// row.
template <class T>
void measure_channels(const ChannelPasses<T>& passes, const T* x, const Totals& totals) {
  // A pivot that is further from the mean, in standard deviations, loses too many digits of the variance.
  constexpr double furthest_pivot = 4;
  const int64_t count = passes.channels;
  const auto measure = [&](int64_t /*sample*/, int64_t offset, int64_t rows, T* sums, T* squares,
                           Pair* results) {
    const T* block = x + offset;
    passes.loops.sum_products(block, block, block, block, rows, count, sums, squares);
    const double inverse = 1 / static_cast<double>(rows);
    for (int64_t c = 0; c < count; ++c) {
      const double shift = sums[c] * inverse;
      const double deviations = squares[c] - sums[c] * shift;
      const bool sound =
          std::isfinite(deviations) && sums[c] * shift <= furthest_pivot * furthest_pivot * deviations;
      results[c] = sound ? Pair{block[c] + shift, deviations} : measure_slowly(block + c, rows, count);
    }
  };
  passes.for_blocks(measure, [&](int64_t sample, int64_t first_row, int64_t rows, const Pair* results) {
    const double share = static_cast<double>(rows) / static_cast<double>(first_row + rows);
    for (int64_t c = 0; c < count; ++c)
      merge_moments(totals[sample * count + c], results[c], static_cast<double>(first_row), share);
  });
}

template <class T>
void normalize_forward(const ChannelNorm& kernel, const KernelCall& call) {
  const ChannelPasses<T> passes(kernel, call);
  const T* x = call.input<T>(0);
  const Totals totals(call, passes.places());
  measure_channels(passes, x, totals);
  for (int64_t group = 0; group < call.outputs[1].size(); ++group) {
    const Pair* members = &totals[group * passes.group_size];
    Pair moments = members[0];
    for (int64_t i = 1; i < passes.group_size; ++i)
      merge_moments(moments, members[i], static_cast<double>(i * passes.rows),
                    1 / static_cast<double>(i + 1));
    const auto mean = static_cast<T>(moments[0]);
    const double variance = moments[1] / passes.group_elements();
    call.output<T>(1)[group] = mean;
    call.output<T>(2)[group] = static_cast<T>(variance);
    call.output<T>(3)[group] = static_cast<T>(moments[0] - mean);
    call.output<T>(4)[group] = static_cast<T>(1 / std::sqrt(variance + kernel.epsilon));
  }
  const ChannelMap<T> map(passes);
  map.normalize(call.output<T>(1), call.output<T>(3), call.output<T>(4), call.input<T>(1), call.input<T>(2));
  passes.write(call.output<T>(), detail::byte_size(call.outputs[0]),
               [&](int64_t sample, int64_t offset, int64_t rows, T* to) {
                 map(sample, x + offset, rows, to);
                 if (passes.activates)
                   passes.apply(kernel.forward_row(), to, nullptr, rows * passes.channels, to);
               });
}

/// With g the gradient before the activation: each channel's sums of g and of g (x - mean). If there is an
/// activation, g is left in dx.
template <class T>
void sum_gradients(const ChannelNorm& kernel, const ChannelPasses<T>& passes, const ChannelMap<T>& map,
                   const KernelCall& call, const Totals& totals) {
  const int64_t count = passes.channels;
  const T* dy = call.input<T>(0);
  const T* x = call.input<T>(1);
  T* dx = call.output<T>();
  const Scratch<T> zeros(call.backend.pool(), count);
  std::fill_n(zeros.data(), count, T{0});
  const auto measure = [&](int64_t sample, int64_t offset, int64_t rows, T* sums, T* products,
                           Pair* results) {
    for (int64_t row = 0; passes.activates && row < rows; row += passes.tile_rows()) {
      const int64_t first = offset + row * count;
      const int64_t tile = std::min(passes.tile_rows(), rows - row);
      map(sample, x + first, tile, dx + first);
      passes.apply(kernel.backward_row(), dy + first, dx + first, tile * count, dx + first);
    }
    passes.loops.sum_products((passes.activates ? dx : dy) + offset, zeros.data(), x + offset,
                              map.mean(sample), rows, count, sums, products);
    for (int64_t c = 0; c < count; ++c) results[c] = {sums[c], products[c]};
  };
  passes.for_blocks(measure,
                    [&](int64_t sample, int64_t /*first_row*/, int64_t /*rows*/, const Pair* results) {
                      Pair* total = &totals[sample * count];
                      for (int64_t c = 0; c < count; ++c)
                        total[c] = {total[c][0] + results[c][0], total[c][1] + results[c][1]};
                    });
}

/// With z the normalized x, and means over a group: dx = r (g scale - mean(g scale) - z mean(g scale z)).
template <class T>
void normalize_backward(const ChannelNorm& kernel, const KernelCall& call) {
  const ChannelPasses<T> passes(kernel, call);
  const int64_t count = passes.channels;
  const T* rests = call.input<T>(4);
  const T* inverses = call.input<T>(5);
  const Scratch<T> scale(call.backend.pool(), count);
  call.inputs.has(6) ? std::copy_n(call.input<T>(6), count, scale.data())
                     : std::fill_n(scale.data(), count, T{1});
  const ChannelMap<T> map(passes);
  map.normalize(call.input<T>(2), rests, inverses, scale.data(), call.input<T>(7));
  const Totals totals(call, passes.places());
  sum_gradients(kernel, passes, map, call, totals);

  const Totals parameters(call, count);
  const Scratch<T> outer(call.backend.pool(), passes.places());
  for (int64_t group = 0; group < call.inputs[2].size(); ++group) {
    const int64_t first = group * passes.group_size;
    const double r = inverses[group];
    Pair means{};
    for (int64_t i = first, c = first % count; i < first + passes.group_size; ++i, ++c) {
      const Pair sums{totals[i][0], (totals[i][1] - rests[group] * totals[i][0]) * r};
      for (std::size_t k = 0; k < 2; ++k) {
        parameters[c][k] += sums[k];
        means[k] += scale[c] * sums[k] / passes.group_elements();
      }
    }
    std::fill_n(map.factor() + first, passes.group_size, static_cast<T>(-r * means[1]));
    std::fill_n(map.offset() + first, passes.group_size,
                static_cast<T>(rests[group] * r * means[1] - means[0]));
    std::fill_n(&outer[first], passes.group_size, inverses[group]);
  }
  for (int64_t c = 0; c < count; ++c) {
    call.output<T>(1)[c] = static_cast<T>(parameters[c][1]);
    call.output<T>(2)[c] = static_cast<T>(parameters[c][0]);
  }
  const T* g = passes.activates ? call.output<T>() : call.input<T>(0);
  passes.write(call.output<T>(), passes.activates ? 0 : detail::byte_size(call.outputs[0]),
               [&](int64_t sample, int64_t offset, int64_t rows, T* to) {
                 passes.loops.gradient(call.input<T>(1) + offset, map.mean(sample), map.factor(sample),
                                       map.offset(sample), g + offset, scale.data(), &outer[sample * count],
                                       rows, count, to);
               });
}

}  // namespace

void channel_norm(const ChannelNorm& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { normalize_forward<T>(kernel, call); });
}

void channel_norm_grad(const kernels::ChannelNormGrad& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { normalize_backward<T>(kernel.forward, call); });
}

void add_channel_norm_kernels(KernelTable& table) {
  table.add<ChannelNorm>(channel_norm, {.dtypes = dtypes::floats});
  table.add<kernels::ChannelNormGrad>(channel_norm_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
