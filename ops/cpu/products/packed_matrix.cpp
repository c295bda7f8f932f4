#include "packed_matrix.hpp"

#include <algorithm>
#include <array>

#include <reel/detail/derived.hpp>

#include "copy.hpp"
#include "gemm_plan.hpp"
#include "rounded_operands.hpp"
#include "simd/copy.hpp"

namespace reel::cpu_backend {

using std::int64_t;

template <class T>
void pack_panel(CpuBackend& backend, const T* b, const int64_t* offsets, int64_t depth, int64_t columns,
                int64_t column_stride, T* to, int64_t width, bool rounded) {
  if constexpr (std::is_same_v<T, float>) {
    if (rounded) return pack_rounded_panel(backend, b, offsets, depth, columns, column_stride, to, width);
  }
  const auto& loops = backend.loops<GemmLoops<T>>();
  if (column_stride == 1) return loops.pack_rows(b, offsets, depth, columns, to, width);
  if (columns % loops.lanes != 0) std::fill_n(to, depth * width, T{0});
  for (int64_t k = 0, run = 0; k < depth; k += run) {
    for (run = 1; k + run < depth && offsets[k + run] == offsets[k] + run;) ++run;
    if (run >= 4) {
      backend.loops<CopyLoops<T>>().transpose(b + offsets[k], column_stride, to + k * width, width, columns,
                                              run);
    } else {
      run = 1;
      for (int64_t j = 0; j < columns; ++j) to[k * width + j] = b[offsets[k] + j * column_stride];
    }
  }
}

namespace {

template <class T>
Panels<T> layout_of_panels(CpuBackend& backend, const Product<T>& p) {
  const MatrixUnit* unit = unit_for(backend, p);
  const GemmBlocking& blocking = unit != nullptr ? unit->blocking : backend.loops<GemmLoops<T>>();
  return {nullptr, std::min(blocking.panel, round_up(std::max<int64_t>(p.columns, 1), blocking.lanes)),
          panel_rows(unit, p.depth.count()), unit};
}

template <class T>
int64_t size_of_panels(const Panels<T>& panels, const Product<T>& p) {
  return p.batch.count() * round_up(p.columns, panels.width) * panels.depth;
}

template <class T>
void pack_all(CpuBackend& backend, const Product<T>& p, const Panels<T>& panels, T* to) {
  const int64_t across = ceil_div(p.columns, panels.width);
  const int64_t size = panels.depth * panels.width;
  backend.threads().for_ranges(p.batch.count() * across, size, [&](int64_t begin, int64_t end) {
    std::array<int64_t, max_block_depth> offsets;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t k = 0; k < p.depth.count(); k += max_block_depth) {
      const int64_t depth = std::min(max_block_depth, p.depth.count() - k);
      p.depth.list(1, k, depth, offsets.data());
      for (int64_t i = begin; i < end; ++i) {
        const int64_t column = i % across * panels.width;
        pack_panel(backend, p.b + p.batch.at(i / across)[1] + column * p.b_column_stride, offsets.data(),
                   depth, std::min(panels.width, p.columns - column), p.b_column_stride,
                   to + i * size + panel_rows(panels.unit, k) * panels.width, panels.width,
                   panels.unit != nullptr);
      }
    }
  });
}

}  // namespace

template <class T>
Panels<T> cached_panels(CpuBackend& backend, const Product<T>& product) {
  Panels<T> panels = layout_of_panels(backend, product);
  if (product.weights == nullptr) return panels;
  detail::FormKey key(*product.weights,
                      static_cast<int64_t>(panels.unit != nullptr ? Form::rounded_panels : Form::panels),
                      product.b);
  key.add(product.columns).add(product.b_column_stride).add(product.depth.rank());
  const auto add_axes = [&](const auto& walk) {
    for (int i = 0; i < walk.rank(); ++i) key.add(walk.axis(i).size).add(walk.axis(i).strides[1]);
  };
  add_axes(product.depth);
  add_axes(product.batch);
  panels.data = detail::derived_form<T>(*product.weights, key, size_of_panels(panels, product),
                                        [&](T* to) { pack_all(backend, product, panels, to); });
  return panels;
}

template <class T>
PackedMatrix<T>::PackedMatrix(CpuBackend& backend, const Product<T>& product)
    : backend_(backend),
      loops_(backend.loops<GemmLoops<T>>()),
      panels_(cached_panels(backend, product)),
      own_(backend.pool(), panels_.data == nullptr ? size_of_panels(panels_, product) : 0) {
  if (panels_.data != nullptr) return;
  pack_all(backend, product, panels_, own_.data());
  panels_.data = own_.data();
}

template <class T>
void PackedMatrix<T>::multiply(const T* a, int64_t a_stride, int64_t rows, int64_t depth, int64_t columns,
                               const T* bias, T* c, int64_t c_stride) const {
  constexpr int64_t block_rows = 48;
  const MatrixUnit* unit = panels_.unit;
  const int64_t block_depth = unit != nullptr ? 512 : 256;
  const detail::Scratch<T> space(backend_.pool(),
                                 unit != nullptr ? rounded_block_space(*unit, block_depth) : 0);
  std::array<int64_t, block_rows> a_rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<int64_t, block_rows> c_rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  GemmBlock<T> block{.columns = columns,
                     .a_rows = a_rows.data(),
                     .a_depth = consecutive_offsets.data(),
                     .b_panel_stride = panels_.depth * panels_.width,
                     .b_depth_stride = panels_.width,
                     .c = c,
                     .c_rows = c_rows.data(),
                     .bias = bias};
  for (int64_t first = 0; first < rows; first += block_rows) {
    block.rows = std::min(block_rows, rows - first);
    for (int64_t r = 0; r < block.rows; ++r) {
      a_rows[static_cast<std::size_t>(r)] = (first + r) * a_stride;
      c_rows[static_cast<std::size_t>(r)] = (first + r) * c_stride;
    }
    int64_t k = 0;
    do {  // An empty sum still writes its zeros.
      block.depth = std::min(block_depth, depth - k);
      block.a = a + k;
      block.b = panels_.data + panel_rows(unit, k) * panels_.width;
      block.accumulate = k > 0;
      if (unit == nullptr) {
        loops_.multiply(block);
      } else if constexpr (std::is_same_v<T, float>) {
        multiply_rounded(backend_, block, space.data());
      }
      k += block_depth;
    } while (k < depth);
  }
}

template <class T>
void PackedMatrix<T>::multiply(RowProduct<T> row) const {
  row.b = panels_.data;
  row.b_stride = panels_.width;
  for (int64_t left = row.columns; left > 0; left -= row.columns) {
    row.columns = std::min(left, panels_.width);
    loops_.multiply_row(row);
    row.b += panels_.depth * panels_.width;
    row.c += row.columns;
    if (row.bias != nullptr) row.bias += row.columns;
  }
}

DenseWeights::DenseWeights(const Tensor& weights) {
  if (!weights.is_dense()) {
    const detail::FormKey key(weights, static_cast<int64_t>(Form::dense));
    Walk<2> walk;
    const Strides dense = dense_strides(weights.shape());
    for (int axis = 0; axis < weights.rank(); ++axis)
      walk.add(weights.shape()[axis], {weights.strides()[axis], dense[axis]});
    data_ = detail::derived_form<std::byte>(weights, key, detail::byte_size(weights), [&](std::byte* to) {
      copy_elements(static_cast<CpuBackend&>(storage::backend(weights)), walk, size_of(weights.dtype()),
                    storage::address(weights), to);
    });
  }
  if (data_ != nullptr) return;
  copy_ = storage::dense(weights);
  data_ = storage::address(copy_);
}

template void pack_panel(CpuBackend&, const float*, const int64_t*, int64_t, int64_t, int64_t, float*,
                         int64_t, bool);
template void pack_panel(CpuBackend&, const double*, const int64_t*, int64_t, int64_t, int64_t, double*,
                         int64_t, bool);
template Panels<float> cached_panels(CpuBackend&, const Product<float>&);
template Panels<double> cached_panels(CpuBackend&, const Product<double>&);
template class PackedMatrix<float>;
template class PackedMatrix<double>;

}  // namespace reel::cpu_backend
