#include "packed_matrix.hpp"

#include <algorithm>
#include <array>

#include "simd/copy.hpp"

namespace reel::cpu_backend {

using std::int64_t;

template <class T>
void pack_panel(const CpuBackend& backend, const T* b, const int64_t* offsets, int64_t depth, int64_t columns,
                int64_t column_stride, T* to, int64_t width) {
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

template <class T>
PackedMatrix<T>::PackedMatrix(CpuBackend& backend, const T* b, int64_t depth, int64_t columns,
                              int64_t depth_stride, int64_t column_stride)
    : loops_(backend.loops<GemmLoops<T>>()),
      depth_(depth),
      columns_(columns),
      panels_(backend.pool(), depth * round_up(columns, loops_.panel)),
      steps_(backend.pool(), depth) {
  const int64_t panel = loops_.panel;
  for (int64_t k = 0; k < depth; ++k) steps_[k] = k * depth_stride;
  backend.threads().for_ranges(ceil_div(columns, panel), depth * panel, [&](int64_t begin, int64_t end) {
    for (int64_t column = begin * panel; column < end * panel; column += panel) {
      pack_panel(backend, b + column * column_stride, steps_.data(), depth, std::min(panel, columns - column),
                 column_stride, panels_.data() + column * depth, panel);
    }
  });
  for (int64_t k = 0; k < depth; ++k) steps_[k] = k;
}

template <class T>
void PackedMatrix<T>::multiply(const T* a, int64_t a_stride, int64_t rows, const T* bias, T* c) const {
  constexpr int64_t block_rows = 48;
  std::array<int64_t, block_rows> a_rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<int64_t, block_rows> c_rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  GemmBlock<T> block{.columns = columns_,
                     .depth = depth_,
                     .a = a,
                     .a_rows = a_rows.data(),
                     .a_depth = steps_.data(),
                     .b = panels_.data(),
                     .b_panel_stride = depth_ * loops_.panel,
                     .b_depth_stride = loops_.panel,
                     .c = c,
                     .c_rows = c_rows.data(),
                     .bias = bias};
  for (int64_t first = 0; first < rows; first += block_rows) {
    block.rows = std::min(block_rows, rows - first);
    for (int64_t r = 0; r < block.rows; ++r) {
      a_rows[static_cast<std::size_t>(r)] = (first + r) * a_stride;
      c_rows[static_cast<std::size_t>(r)] = (first + r) * columns_;
    }
    loops_.multiply(block);
  }
}

template void pack_panel(const CpuBackend&, const float*, const int64_t*, int64_t, int64_t, int64_t, float*,
                         int64_t);
template void pack_panel(const CpuBackend&, const double*, const int64_t*, int64_t, int64_t, int64_t, double*,
                         int64_t);
template class PackedMatrix<float>;
template class PackedMatrix<double>;

}  // namespace reel::cpu_backend
