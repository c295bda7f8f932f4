#include <reel/kernels/norm.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <reel/ops/elementwise.hpp>

#include "backend.hpp"
#include "simd/norm.hpp"
#include "streaming_store.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using std::int64_t;
/// Two statistics of one channel.
using Pair = std::array<double, 2>;

/// A dense tensor as rows of channels, and the passes over it that batch normalization is made of.
template <class T>
class Channels {
 public:
  explicit Channels(const KernelCall& call)
      : call_(call),
        backend_(CpuBackend::of(call)),
        loops_(backend_.loops<NormLoops<T>>()),
        count_(call.outputs[0].shape().back()),
        rows_(call.outputs[0].size() / count_) {}

  int64_t count() const { return count_; }
  double rows() const { return static_cast<double>(rows_); }

  /// Zeroed room for one value for each channel.
  class Vector : public Scratch<T> {
   public:
    explicit Vector(const Channels& channels) : Scratch<T>(channels.backend_.pool(), channels.count_) {
      std::fill_n(this->data(), channels.count_, T{0});
    }
  };

  /// Calls `measure(offset, rows, sums, products, results)` for each block of rows in parallel, and then
  /// `add(first_row, rows, results)` for each in order. `offset` is that of the block's first element, and
  /// `sums` and `products` are room for `sum_products`.
  template <class Measure, class Add>
  void for_blocks(const Measure& measure, const Add& add) const {
    constexpr int64_t block_rows = 256;
    const int64_t blocks = ceil_div(rows_, block_rows);
    const auto size = [&](int64_t block) { return std::min(block_rows, rows_ - block * block_rows); };
    const Scratch<Pair> results(backend_.pool(), blocks * count_);
    backend_.threads().for_ranges(blocks, block_rows * count_, [&](int64_t begin, int64_t end) {
      const Scratch<T> room(backend_.pool(), 2 * count_);
      for (int64_t block = begin; block < end; ++block)
        measure(block * block_rows * count_, size(block), room.data(), &room[count_],
                &results[block * count_]);
    });
    for (int64_t block = 0; block < blocks; ++block)
      add(block * block_rows, size(block), &results[block * count_]);
  }

  const NormLoops<T>& loops() const { return loops_; }

  void affine(const T* x, const T* mean, const T* factor, const T* offset, const T* z, const T* z_factor,
              T* y) const {
    backend_.threads().for_ranges(rows_, count_, [&](int64_t begin, int64_t end) {
      StreamingStore(call_).write(y, begin, end, count_, [&](int64_t row, int64_t rows, T* to) {
        const int64_t first = row * count_;
        loops_.affine(x + first, mean, factor, offset, z != nullptr ? z + first : nullptr, z_factor, rows,
                      count_, to);
      });
    });
  }

  /// With given statistics. `scale` and `offset` may be null.
  void normalize(const T* x, const T* mean, const T* variance, const T* scale, const T* offset,
                 double epsilon, T* y) const {
    const Vector factor(*this);
    const Vector zeros(*this);
    for (int64_t c = 0; c < count_; ++c)
      factor[c] = static_cast<T>((scale != nullptr ? scale[c] : 1) / std::sqrt(variance[c] + epsilon));
    affine(x, mean, factor.data(), offset != nullptr ? offset : zeros.data(), nullptr, nullptr, y);
  }

 private:
  const KernelCall& call_;
  CpuBackend& backend_;
  const NormLoops<T>& loops_;
  int64_t count_;
  int64_t rows_;
};

/// Two running totals for each channel.
class Totals : public Scratch<Pair> {
 public:
  Totals(const KernelCall& call, int64_t channels) : Scratch(call.backend.pool(), channels) {
    std::fill_n(data(), channels, Pair{});
  }
};

void batch_norm(const kernels::BatchNorm& kernel, const KernelCall& call) {
  const Inputs& in = call.inputs;
  bool by_channel = in[0].rank() > 0;
  for (int i = 1; by_channel && i < in.size(); ++i) {
    by_channel = !in.has(i) || (in[i].rank() > 0 && in[i].size() == in[i].shape().back() &&
                                in[i].size() == in[0].shape().back());
  }
  if (by_channel) {
    return visit_float(in[0].dtype(), [&]<class T>(T) {
      Channels<T>(call).normalize(call.input<T>(0), call.input<T>(1), call.input<T>(2), call.input<T>(3),
                                  call.input<T>(4), kernel.epsilon, call.output<T>());
    });
  }
  const Tensor factor = (in.has(3) ? Operand(in[3]) : Operand(1)) / sqrt(in[2] + kernel.epsilon);
  call.backend.copy(multiply_add(in[0] - in[1], factor, in.has(4) ? Operand(in[4]) : Operand(0)),
                    call.outputs[0]);
}

/// The mean of `rows` values that lie `stride` apart, and the sum of their squared deviations, in two passes.
template <class T>
Pair measure_slowly(const T* x, int64_t rows, int64_t stride) {
  double mean = 0;
  double squares = 0;
  for (int64_t i = 0; i < rows; ++i) mean += x[i * stride] / static_cast<double>(rows);
  for (int64_t i = 0; i < rows; ++i) squares += (x[i * stride] - mean) * (x[i * stride] - mean);
  return {mean, squares};
}

/// Each channel's mean and sum of squared deviations, in one pass: a block is summed around its own first
/// row, and the blocks are merged by Chan's formula.
template <class T>
void measure_channels(const Channels<T>& channels, const T* x, const Totals& totals) {
  // A pivot that is further from the mean, in standard deviations, loses too many digits of the variance.
  constexpr double furthest_pivot = 4;
  const int64_t count = channels.count();
  const auto measure = [&](int64_t offset, int64_t rows, T* sums, T* squares, Pair* results) {
    const T* block = x + offset;
    channels.loops().sum_products(block, block, block, block, rows, count, sums, squares);
    const double inverse = 1 / static_cast<double>(rows);
    for (int64_t c = 0; c < count; ++c) {
      const double shift = sums[c] * inverse;
      const double deviations = squares[c] - sums[c] * shift;
      const bool sound =
          std::isfinite(deviations) && sums[c] * shift <= furthest_pivot * furthest_pivot * deviations;
      results[c] = sound ? Pair{block[c] + shift, deviations} : measure_slowly(block + c, rows, count);
    }
  };
  channels.for_blocks(measure, [&](int64_t first_row, int64_t rows, const Pair* results) {
    const double share = static_cast<double>(rows) / static_cast<double>(first_row + rows);
    for (int64_t c = 0; c < count; ++c) {
      auto& [mean, deviations] = totals[c];
      const double gap = results[c][0] - mean;
      mean += gap * share;
      deviations += results[c][1] + gap * (gap * share * static_cast<double>(first_row));
    }
  });
}

template <class T>
void train(double epsilon, const KernelCall& call) {
  const Channels<T> channels(call);
  const T* x = call.input<T>(0);
  const T* scale = call.input<T>(1);
  const T* offset = call.input<T>(2);
  const Totals totals(call, channels.count());
  measure_channels(channels, x, totals);
  T* mean = call.output<T>(1);
  const typename Channels<T>::Vector factors(channels);
  const typename Channels<T>::Vector offsets(channels);
  for (int64_t c = 0; c < channels.count(); ++c) {
    mean[c] = static_cast<T>(totals[c][0]);
    const double variance = totals[c][1] / channels.rows();
    const double rest = totals[c][0] - mean[c];
    const double r = 1 / std::sqrt(variance + epsilon);
    call.output<T>(2)[c] = static_cast<T>(variance);
    call.output<T>(3)[c] = static_cast<T>(rest);
    call.output<T>(4)[c] = static_cast<T>(r);
    const double factor = scale != nullptr ? scale[c] * r : r;
    factors[c] = static_cast<T>(factor);
    offsets[c] = static_cast<T>((offset != nullptr ? offset[c] : 0) - rest * factor);
  }
  channels.affine(x, mean, factors.data(), offsets.data(), nullptr, nullptr, call.output<T>(0));
}

template <class T>
void train_backward(const KernelCall& call) {
  using Vector = typename Channels<T>::Vector;
  const Channels<T> channels(call);
  const T* dy = call.input<T>(0);
  const T* x = call.input<T>(1);
  const T* mean = call.input<T>(2);
  const T* rest = call.input<T>(4);
  const T* scale = call.input<T>(6);
  const int64_t count = channels.count();
  const Totals totals(call, count);
  const Vector zeros(channels);
  channels.for_blocks(
      [&](int64_t offset, int64_t rows, T* sums, T* products, Pair* results) {
        channels.loops().sum_products(dy + offset, zeros.data(), x + offset, mean, rows, count, sums,
                                      products);
        for (int64_t c = 0; c < count; ++c) results[c] = {sums[c], products[c]};
      },
      [&](int64_t /*first_row*/, int64_t /*rows*/, const Pair* results) {
        for (int64_t c = 0; c < count; ++c)
          totals[c] = {totals[c][0] + results[c][0], totals[c][1] + results[c][1]};
      });
  const Vector x_factor(channels);
  const Vector dy_factor(channels);
  const Vector offset(channels);
  for (int64_t c = 0; c < channels.count(); ++c) {
    const double r = call.input<T>(5)[c];
    const double factor = (scale != nullptr ? scale[c] : 1) * r;
    const double doffset = totals[c][0];
    const double dscale = (totals[c][1] - rest[c] * doffset) * r;
    call.output<T>(1)[c] = static_cast<T>(dscale);
    call.output<T>(2)[c] = static_cast<T>(doffset);
    dy_factor[c] = static_cast<T>(factor);
    x_factor[c] = static_cast<T>(-r * dscale / channels.rows());
    offset[c] = static_cast<T>((rest[c] * r * dscale - doffset) / channels.rows());
  }
  channels.affine(x, mean, x_factor.data(), offset.data(), dy, dy_factor.data(), call.output<T>(0));
}

void batch_norm_training(const kernels::BatchNormTraining& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { train<T>(kernel.epsilon, call); });
}

void batch_norm_training_grad(const kernels::BatchNormTrainingGrad& /*kernel*/, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { train_backward<T>(call); });
}

}  // namespace

void add_norm_kernels(KernelTable& table) {
  table.add<kernels::BatchNorm>(batch_norm, {.dtypes = dtypes::floats});
  table.add<kernels::BatchNormTraining>(batch_norm_training, {.dtypes = dtypes::floats});
  table.add<kernels::BatchNormTrainingGrad>(batch_norm_training_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
