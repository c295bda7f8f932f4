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

  /// `sum_products` for each block of rows, in parallel, and then `add(first_row, rows, sums, products)` for
  /// each in order. A null shift stands for the block's own first row.
  template <class Add>
  void sum_blocks(const T* a, const T* a_shift, const T* b, const T* b_shift, const Add& add) const {
    constexpr int64_t block_rows = 256;
    const int64_t blocks = ceil_div(rows_, block_rows);
    const auto size = [&](int64_t block) { return std::min(block_rows, rows_ - block * block_rows); };
    const Scratch<T> partial(backend_.pool(), 2 * blocks * count_);
    backend_.threads().for_ranges(blocks, block_rows * count_, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t first = block * block_rows * count_;
        loops_.sum_products(a + first, a_shift != nullptr ? a_shift : a + first, b + first,
                            b_shift != nullptr ? b_shift : b + first, size(block), count_,
                            &partial[2 * block * count_], &partial[(2 * block + 1) * count_]);
      }
    });
    for (int64_t block = 0; block < blocks; ++block)
      add(block * block_rows, size(block), &partial[2 * block * count_], &partial[(2 * block + 1) * count_]);
  }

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

  /// The forward pass. `scale` and `offset` may be null.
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
class Totals : public Scratch<std::array<double, 2>> {
 public:
  Totals(const KernelCall& call, int64_t channels) : Scratch(call.backend.pool(), channels) {
    std::fill_n(data(), channels, std::array<double, 2>{});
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

template <class T>
void train(double epsilon, const KernelCall& call) {
  const Channels<T> channels(call);
  const T* x = call.input<T>(0);
  // One pass: each block is summed around its own first row, which keeps the squares small, and the blocks'
  // means and squared deviations are merged by Chan's formula.
  const Totals totals(call, channels.count());
  channels.sum_blocks(
      x, nullptr, x, nullptr, [&](int64_t first_row, int64_t rows, const T* sums, const T* squares) {
        const double share = static_cast<double>(rows) / static_cast<double>(first_row + rows);
        const double inverse = 1 / static_cast<double>(rows);
        for (int64_t c = 0; c < channels.count(); ++c) {
          auto& [mean, deviations] = totals[c];
          const double shift = x[first_row * channels.count() + c] + sums[c] * inverse - mean;
          mean += shift * share;
          deviations += std::max(squares[c] - double{sums[c]} * sums[c] * inverse, 0.0) +
                        shift * shift * share * static_cast<double>(first_row);
        }
      });
  T* mean = call.output<T>(1);
  T* variance = call.output<T>(2);
  for (int64_t c = 0; c < channels.count(); ++c) {
    mean[c] = static_cast<T>(totals[c][0]);
    variance[c] = static_cast<T>(totals[c][1] / channels.rows());
  }
  channels.normalize(x, mean, variance, call.input<T>(1), call.input<T>(2), epsilon, call.output<T>(0));
}

template <class T>
void train_backward(double epsilon, const KernelCall& call) {
  using Vector = typename Channels<T>::Vector;
  const Channels<T> channels(call);
  const T* dy = call.input<T>(0);
  const T* x = call.input<T>(1);
  const T* mean = call.input<T>(2);
  const T* scale = call.input<T>(4);
  const Totals totals(call, channels.count());
  channels.sum_blocks(dy, Vector(channels).data(), x, mean,
                      [&](int64_t, int64_t, const T* sums, const T* products) {
                        for (int64_t c = 0; c < channels.count(); ++c)
                          totals[c] = {totals[c][0] + sums[c], totals[c][1] + products[c]};
                      });
  const Vector x_factor(channels);
  const Vector dy_factor(channels);
  const Vector offset(channels);
  for (int64_t c = 0; c < channels.count(); ++c) {
    const double r = 1 / std::sqrt(call.input<T>(3)[c] + epsilon);
    const double factor = (scale != nullptr ? scale[c] : 1) * r;
    const double doffset = totals[c][0];
    const double dscale = totals[c][1] * r;
    call.output<T>(1)[c] = static_cast<T>(dscale);
    call.output<T>(2)[c] = static_cast<T>(doffset);
    dy_factor[c] = static_cast<T>(factor);
    x_factor[c] = static_cast<T>(-factor * r * dscale / channels.rows());
    offset[c] = static_cast<T>(-factor * doffset / channels.rows());
  }
  channels.affine(x, mean, x_factor.data(), offset.data(), dy, dy_factor.data(), call.output<T>(0));
}

void batch_norm_training(const kernels::BatchNormTraining& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { train<T>(kernel.epsilon, call); });
}

void batch_norm_training_grad(const kernels::BatchNormTrainingGrad& kernel, const KernelCall& call) {
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) { train_backward<T>(kernel.epsilon, call); });
}

}  // namespace

void add_norm_kernels(KernelTable& table) {
  table.add<kernels::BatchNorm>(batch_norm, {.dtypes = dtypes::floats});
  table.add<kernels::BatchNormTraining>(batch_norm_training, {.dtypes = dtypes::floats});
  table.add<kernels::BatchNormTrainingGrad>(batch_norm_training_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
