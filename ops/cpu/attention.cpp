#include <reel/kernels/attention.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "backend.hpp"
#include "copy.hpp"
#include "dropout.hpp"
#include "products/gemm.hpp"
#include "products/gemm_plan.hpp"
#include "products/packed_matrix.hpp"
#include "simd/copy.hpp"
#include "simd/softmax.hpp"

namespace reel::cpu_backend {
namespace {

using detail::Scratch;
using std::int64_t;

/// Queries go in blocks whose scores stay in the cache from one product to the next.
constexpr int64_t query_rows = 48;

/// The right side of the products of all blocks of queries. It is packed, unless they are too few to repay
/// that.
template <class T>
class Factor {
 public:
  Factor(CpuBackend& backend, const Matrix<T>& b, int64_t depth, int64_t columns, int64_t queries,
         bool rounds)
      : backend_(backend), b_(b) {
    constexpr int64_t max_queries_not_worth_packing = 8;
    if (queries <= max_queries_not_worth_packing) return;
    Product<T> whole = product_of<T>({nullptr}, b, queries, depth, columns, nullptr, 0);
    whole.may_round = rounds;
    packed_.emplace(backend, whole);
  }

  /// `c = a b`, with the first `depth` rows and `columns` columns of b. The rows of `a` are dense.
  void multiply(const Matrix<T>& a, int64_t rows, int64_t depth, int64_t columns, T* c,
                int64_t c_stride) const {
    if (packed_) return packed_->multiply(a.data, a.row_stride, rows, depth, columns, nullptr, c, c_stride);
    cpu_backend::multiply(backend_, product_of(a, b_, rows, depth, columns, c, c_stride));
  }

 private:
  CpuBackend& backend_;
  Matrix<T> b_;
  std::optional<PackedMatrix<T>> packed_;
};

/// One head's matrices, and the steps that both passes are made of.
template <class T>
class Head {
 public:
  Head(const kernels::Attention& kernel, const KernelCall& call, int64_t index)
      : backend(CpuBackend::of(call)),
        queries(call.inputs[0].shape(-2)),
        keys(call.inputs[1].shape(-2)),
        depth(call.inputs[0].shape(-1)),
        width(call.inputs[2].shape(-1)),
        pitch(pitch_for(keys)),
        rounds(std::is_same_v<T, float> && kernel.precision == Precision::bfloat16 && suits_matrix_unit()),
        kernel_(kernel),
        call_(call),
        index_(index),
        transposed_keys_(backend, input(1).transposed(), depth, keys, queries, rounds),
        scaled_(backend.pool(), query_rows * std::max(depth, width)),
        bias_row_(backend.pool(), call.inputs.has(3) ? keys : 0) {}

  CpuBackend& backend;
  const int64_t queries;
  const int64_t keys;
  const int64_t depth;
  const int64_t width;
  /// Between the rows of a block of scores.
  const int64_t pitch;
  /// Whether its products go to the matrix unit.
  const bool rounds;

  Matrix<T> input(int i) const {
    const Shape& shape = call_.inputs[0].shape();
    const Strides strides = broadcast_strides(call_.inputs[i].layout(), shape.size());
    Walk<1> heads;
    for (int axis = 0; axis < shape.size() - 2; ++axis) heads.add(shape[axis], {strides[axis]});
    return {call_.input<T>(i) + heads.at(index_)[0], strides[shape.size() - 2], strides.back()};
  }

  T* output(int i) const {
    const Tensor& y = call_.outputs[static_cast<std::size_t>(i)];
    return call_.output<T>(i) + index_ * y.shape(-2) * y.shape(-1);
  }

  /// How many keys the queries before `end` see.
  int64_t visible(int64_t end) const {
    return kernel_.causal ? std::min(end + kernel_.causal_offset, keys) : keys;
  }

  /// A block times the scale, which is cheaper than scaling its scores. It lasts until the next call.
  Matrix<T> scaled(const Matrix<T>& x, int64_t rows, int64_t columns) const {
    for (int64_t r = 0; r < rows; ++r) {
      T* to = &scaled_[r * columns];
      const T* from = x.data + r * x.row_stride;
      if (x.column_stride != 1) copy_run(std::exchange(from, to), x.column_stride, to, 1, columns);
      softmax().scale(from, static_cast<T>(kernel_.scale), columns, to);
    }
    return {scaled_.data(), columns};
  }

  /// The softmax `p [rows, visible(first + rows)]` of the queries from `first` on.
  void weights(int64_t first, int64_t rows, T* p) const {
    const int64_t columns = visible(first + rows);
    transposed_keys_.multiply(scaled(input(0).from_row(first), rows, depth), rows, depth, columns, p, pitch);
    const Matrix<T> bias = call_.inputs.has(3) ? input(3) : Matrix<T>{nullptr};
    for (int64_t query = first; query < first + rows; ++query, p += pitch) {
      int64_t seen = visible(query + 1);
      if (bias.data != nullptr) {
        const T* row = bias.from_row(query).data;
        if (bias.column_stride != 1)
          copy_run(std::exchange(row, bias_row_.data()), bias.column_stride, bias_row_.data(), 1, seen);
        if (!softmax().add_bias(row, seen, p)) seen = 0;
      }
      if (seen > 0) softmax().forward(p, seen, false, -1, p);
      std::fill(p + seen, p + columns, T{0});
    }
  }

  bool drops() const { return kernel_.rate > 0; }

  /// Applies the dropout of `query` to each of `runs`.
  void drop_weights(int64_t query, std::initializer_list<std::pair<const T*, T*>> runs) const {
    drop<T>(backend, {kernel_.rate, kernel_.stream}, (index_ * queries + query) * keys, visible(query + 1),
            runs);
  }

  const SoftmaxLoops<T>& softmax() const { return backend.template loops<SoftmaxLoops<T>>(); }

 private:
  /// Its products are short, so they need longer sequences than others do to repay their packing.
  bool suits_matrix_unit() const {
    constexpr int64_t least_length = 128;
    return std::min(queries, keys) >= least_length && std::min(depth, width) >= least_rounded_side &&
           backend.matrix_unit().multiply != nullptr;
  }

  const kernels::Attention& kernel_;
  const KernelCall& call_;
  int64_t index_;
  Factor<T> transposed_keys_;
  Scratch<T> scaled_;
  Scratch<T> bias_row_;
};

int64_t head_count(const KernelCall& call) {
  return call.inputs[0].shape().slice(0, call.inputs[0].rank() - 2).product();
}

/// Every `parts`-th block of queries, from number `part` on. That evens out the work under a causal mask.
template <class T>
void attend(const Head<T>& head, int64_t part, int64_t parts, T* p) {
  const Factor<T> values(head.backend, head.input(2), head.visible(head.queries), head.width, head.queries,
                         head.rounds);
  for (int64_t first = part * query_rows; first < head.queries; first += parts * query_rows) {
    const int64_t rows = std::min(query_rows, head.queries - first);
    head.weights(first, rows, p);
    for (int64_t r = 0; r < rows && head.drops(); ++r)
      head.drop_weights(first + r, {{p + r * head.pitch, p + r * head.pitch}});
    values.multiply({p, head.pitch}, rows, head.visible(first + rows), head.width,
                    head.output(0) + first * head.width, head.width);
  }
}

void attention(const kernels::Attention& kernel, const KernelCall& call) {
  ThreadPool& threads = CpuBackend::of(call).threads();
  const int64_t queries = call.inputs[0].shape(-2);
  const int64_t keys = call.inputs[1].shape(-2);
  const int64_t heads = head_count(call);
  // Each part of a head packs its keys again.
  const int64_t wanted = heads % threads.threads() == 0 ? 1 : ceil_div(4 * threads.threads(), heads);
  const int64_t parts = std::min(ceil_div(queries, query_rows), wanted);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    threads.for_ranges(heads * parts, 4 * ceil_div(queries, parts) * keys, [&](int64_t begin, int64_t end) {
      const Scratch<T> p(call.backend.pool(), std::min(queries, query_rows) * pitch_for(keys));
      for (int64_t task = begin; task < end; ++task)
        attend(Head<T>(kernel, call, task / parts), task % parts, parts, p.data());
    });
  });
}

/// The gradient of the keys or the values. It is summed transposed, so that a block of weights is the right
/// side of a product as it lies.
template <class T>
class KeySums {
 public:
  KeySums(const Head<T>& head, int64_t features)
      : head_(head), features_(features), sums_(head.backend.pool(), features * head.pitch) {
    std::fill_n(sums_.data(), features * head.pitch, T{0});
  }

  /// Adds `x^T weights` for `x [rows, features]` and `weights [rows, keys]`.
  void add(const Matrix<T>& x, const T* weights, int64_t rows, int64_t keys) const {
    if (head_.rounds) {
      Product<T> p = product_of(x.transposed(), {weights, head_.pitch}, features_, rows, keys, sums_.data(),
                                head_.pitch);
      p.accumulate = p.may_round = true;
      return multiply(head_.backend, p);
    }
    const auto& loops = head_.backend.template loops<GemmLoops<T>>();
    std::array<int64_t, query_rows> a_depth{};
    std::array<int64_t, query_rows> a_rows{};
    std::array<int64_t, query_rows> c_rows{};
    for (int64_t i = 0; i < query_rows; ++i) {
      a_depth.data()[i] = i * x.row_stride;
      a_rows.data()[i] = i * x.column_stride;
      c_rows.data()[i] = i * head_.pitch;
    }
    for (int64_t feature = 0; feature < features_; feature += query_rows) {
      loops.multiply({.rows = std::min(query_rows, features_ - feature),
                      .columns = keys,
                      .depth = rows,
                      .a = x.data + feature * x.column_stride,
                      .a_rows = a_rows.data(),
                      .a_depth = a_depth.data(),
                      .b = weights,
                      .b_panel_stride = loops.panel,
                      .b_depth_stride = head_.pitch,
                      .c = &sums_[feature * head_.pitch],
                      .c_rows = c_rows.data(),
                      .accumulate = true});
    }
  }

  void store(T* to) const {
    head_.backend.template loops<CopyLoops<T>>().transpose(sums_.data(), head_.pitch, to, features_,
                                                           features_, head_.keys);
  }

 private:
  const Head<T>& head_;
  int64_t features_;
  Scratch<T> sums_;
};

template <class T>
void attend_backward(const Head<T>& head, T* p, T* dscores) {
  const Factor<T> keys(head.backend, head.input(1), head.visible(head.queries), head.depth, head.queries,
                       head.rounds);
  const Factor<T> transposed_values(head.backend, head.input(2).transposed(), head.width, head.keys,
                                    head.queries, head.rounds);
  const KeySums<T> dk(head, head.depth);
  const KeySums<T> dv(head, head.width);
  const Scratch<T> dropped(head.backend.pool(), head.drops() ? head.keys : 0);
  for (int64_t first = 0; first < head.queries; first += query_rows) {
    const int64_t rows = std::min(query_rows, head.queries - first);
    const int64_t columns = head.visible(first + rows);
    const Matrix<T> dy = head.input(4).from_row(first);
    head.weights(first, rows, p);
    transposed_values.multiply(head.scaled(dy, rows, head.width), rows, head.width, columns, dscores,
                               head.pitch);
    for (int64_t r = 0; r < rows; ++r) {
      const int64_t seen = head.visible(first + r + 1);
      T* weights = p + r * head.pitch;
      T* slopes = dscores + r * head.pitch;
      if (head.drops()) head.drop_weights(first + r, {{slopes, slopes}, {weights, dropped.data()}});
      head.softmax().backward(slopes, weights, seen, false, slopes);
      std::fill(slopes + seen, slopes + columns, T{0});
      if (head.drops()) std::copy_n(dropped.data(), seen, weights);
    }
    keys.multiply({dscores, head.pitch}, rows, columns, head.depth, head.output(0) + first * head.depth,
                  head.depth);
    dk.add(head.input(0).from_row(first), dscores, rows, columns);
    dv.add(dy, p, rows, columns);
  }
  dk.store(head.output(1));
  dv.store(head.output(2));
}

/// Each block adds to all of dk and dv, so a head stays on one thread.
void attention_grad(const kernels::AttentionGrad& kernel, const KernelCall& call) {
  const int64_t queries = call.inputs[0].shape(-2);
  const int64_t keys = call.inputs[1].shape(-2);
  const int64_t block = std::min(queries, query_rows) * pitch_for(keys);
  visit_float(call.outputs[0].dtype(), [&]<class T>(T) {
    CpuBackend::of(call).threads().for_ranges(
        head_count(call), 8 * queries * keys, [&](int64_t begin, int64_t end) {
          const Scratch<T> space(call.backend.pool(), 2 * block);
          for (int64_t index = begin; index < end; ++index)
            attend_backward(Head<T>(kernel, call, index), space.data(), space.data() + block);
        });
  });
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.add<kernels::Attention>(attention, {.dtypes = dtypes::floats, .strided = true});
  table.add<kernels::AttentionGrad>(attention_grad, {.dtypes = dtypes::floats, .strided = true});
}

}  // namespace reel::cpu_backend
