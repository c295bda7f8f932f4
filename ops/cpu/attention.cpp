#include <reel/kernels/attention.hpp>

#include <algorithm>
#include <cstdint>

#include "backend.hpp"
#include "products/gemm.hpp"
#include "simd/softmax.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using std::int64_t;

/// Queries go in blocks whose scores stay in the cache from one product to the next.
constexpr int64_t query_rows = 64;

template <class T>
struct Matrix {
  const T* data;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  Matrix from_row(int64_t row) const { return {data + row * row_stride, row_stride, column_stride}; }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// One head's matrices, and the steps that both passes are made of.
template <class T>
class Head {
 public:
  Head(const kernels::Attention& kernel, const KernelCall& call, int64_t index)
      : queries(call.inputs[0].shape(-2)),
        keys(call.inputs[1].shape(-2)),
        depth(call.inputs[0].shape(-1)),
        width(call.inputs[2].shape(-1)),
        kernel_(kernel),
        call_(call),
        index_(index),
        scaled_(call.backend.pool(), query_rows * std::max(depth, width)) {}

  const int64_t queries;
  const int64_t keys;
  const int64_t depth;
  const int64_t width;

  Matrix<T> input(int i) const {
    const Tensor& x = call_.inputs[i];
    Walk<1> heads;
    for (int axis = 0; axis < x.rank() - 2; ++axis) heads.add(x.shape()[axis], {x.strides()[axis]});
    return {call_.input<T>(i) + heads.at(index_)[0], x.strides()[x.rank() - 2], x.strides().back()};
  }

  T* output(int i) const {
    const Tensor& y = call_.outputs[static_cast<std::size_t>(i)];
    return call_.output<T>(i) + index_ * y.shape(-2) * y.shape(-1);
  }

  /// How many keys the queries before `end` see.
  int64_t visible(int64_t end) const { return kernel_.causal ? std::min(end, keys) : keys; }

  /// The dense `c [rows, columns]` = a b, or c + a b.
  void product(T* c, int64_t rows, int64_t columns, int64_t length, const Matrix<T>& a, const Matrix<T>& b,
               bool accumulate = false) const {
    Product<T> p;
    p.a = a.data;
    p.b = b.data;
    p.c = c;
    p.rows.add(rows, {a.row_stride, columns});
    p.depth.add(length, {a.column_stride, b.row_stride});
    p.columns = columns;
    p.b_column_stride = b.column_stride;
    p.accumulate = accumulate;
    multiply(CpuBackend::of(call_), p);
  }

  /// A block times the scale, which is cheaper than scaling its scores. It lasts until the next call.
  Matrix<T> scaled(const Matrix<T>& x, int64_t rows, int64_t columns) const {
    const auto scale = static_cast<T>(kernel_.scale);
    for (int64_t r = 0; r < rows; ++r) {
      const T* from = x.data + r * x.row_stride;
      T* to = &scaled_[r * columns];
      if (x.column_stride == 1) {
        for (int64_t c = 0; c < columns; ++c) to[c] = scale * from[c];
      } else {
        for (int64_t c = 0; c < columns; ++c) to[c] = scale * from[c * x.column_stride];
      }
    }
    return {scaled_.data(), columns};
  }

  /// The dense `p [rows, visible(first + rows)]` of the queries from `first` on.
  void weights(int64_t first, int64_t rows, T* p) const {
    const int64_t columns = visible(first + rows);
    product(p, rows, columns, depth, scaled(input(0).from_row(first), rows, depth), input(1).transposed());
    for (int64_t r = 0; r < rows; ++r, p += columns) {
      softmax().forward(p, visible(first + r + 1), false, -1, p);
      std::fill(p + visible(first + r + 1), p + columns, T{0});
    }
  }

  const SoftmaxLoops<T>& softmax() const { return CpuBackend::of(call_).template loops<SoftmaxLoops<T>>(); }

 private:
  const kernels::Attention& kernel_;
  const KernelCall& call_;
  int64_t index_;
  Scratch<T> scaled_;
};

int64_t head_count(const KernelCall& call) {
  return call.inputs[0].shape().slice(0, call.inputs[0].rank() - 2).product();
}

void attention(const kernels::Attention& kernel, const KernelCall& call) {
  const int64_t blocks = ceil_div(call.inputs[0].shape(-2), query_rows);
  const int64_t cost = std::min(call.inputs[0].shape(-2), query_rows) * call.inputs[1].shape(-2) * 4;
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(
        head_count(call) * blocks, cost, [&](int64_t begin, int64_t end) {
          const Scratch<T> p(call.backend.pool(), query_rows * call.inputs[1].shape(-2));
          for (int64_t task = begin; task < end; ++task) {
            const Head<T> head(kernel, call, task / blocks);
            const int64_t first = task % blocks * query_rows;
            const int64_t rows = std::min(query_rows, head.queries - first);
            const int64_t keys = head.visible(first + rows);
            head.weights(first, rows, p.data());
            head.product(head.output(0) + first * head.width, rows, head.width, keys, {p.data(), keys},
                         head.input(2));
          }
        });
  });
}

template <class T>
void backward(const Head<T>& head, T* p, T* dscores) {
  std::fill_n(head.output(1), head.keys * head.depth, T{0});
  std::fill_n(head.output(2), head.keys * head.width, T{0});
  for (int64_t first = 0; first < head.queries; first += query_rows) {
    const int64_t rows = std::min(query_rows, head.queries - first);
    const int64_t keys = head.visible(first + rows);
    const Matrix<T> dy = head.input(3).from_row(first);
    head.weights(first, rows, p);
    head.product(dscores, rows, keys, head.width, head.scaled(dy, rows, head.width),
                 head.input(2).transposed());
    for (int64_t row = 0; row < rows * keys; row += keys)
      head.softmax().backward(dscores + row, p + row, keys, false, dscores + row);
    head.product(head.output(0) + first * head.depth, rows, head.depth, keys, {dscores, keys}, head.input(1));
    head.product(head.output(1), keys, head.depth, rows, {dscores, 1, keys}, head.input(0).from_row(first),
                 true);
    head.product(head.output(2), keys, head.width, rows, {p, 1, keys}, dy, true);
  }
}

/// Each block adds to all of dk and dv, so a head stays on one thread.
void attention_grad(const kernels::AttentionGrad& kernel, const KernelCall& call) {
  const int64_t keys = call.inputs[1].shape(-2);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(
        head_count(call), call.inputs[0].shape(-2) * keys * 8, [&](int64_t begin, int64_t end) {
          const Scratch<T> space(call.backend.pool(), 2 * query_rows * keys);
          for (int64_t index = begin; index < end; ++index)
            backward(Head<T>(kernel.forward, call, index), space.data(), space.data() + query_rows * keys);
        });
  });
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.add<kernels::Attention>(attention, {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::AttentionGrad>(attention_grad, {.dtypes = dtypes::floats, .strided = true});
}

}  // namespace reel::cpu_backend
