#include "half_weights.hpp"

#include <algorithm>
#include <functional>

#include "../finisher.hpp"
#include "../simd/halves.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// B, as lines of consecutive elements: its columns, or else its rows.
struct HalfMatrix {
  const HalfLoops<float>::Format& loops;
  const std::uint16_t* data;
  int64_t depth;
  bool by_columns;
  int64_t line_stride;

  const std::uint16_t* from_column(int64_t j) const { return data + (by_columns ? j * line_stride : j); }
};

/// A few rows take no longer than B takes to arrive from memory, so they widen it in the registers.
void stream_halves(CpuBackend& backend, const Product<float>& p, const HalfMatrix& b) {
  // Columns that stay in the cache from one row of A to the next, or a part of C that does.
  const int64_t width = b.by_columns ? 32 : 1024;
  backend.threads().for_ranges(ceil_div(p.columns, width), width * b.depth, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * width; first < std::min(end * width, p.columns); first += width) {
      const int64_t columns = std::min(width, p.columns - first);
      for (int64_t i = 0; i < p.rows.count(); ++i) {
        const auto [a_row, c_row] = p.rows.at(i);
        float* c = p.c + c_row + first;
        (b.by_columns ? b.loops.dot_lines : b.loops.combine_lines)(p.a + a_row, b.depth, b.from_column(first),
                                                                   b.line_stride, columns, c);
        if (p.bias != nullptr) std::transform(c, c + columns, p.bias + first, c, std::plus());
        if (p.finish != nullptr) (*p.finish)(c, c, 1, columns, columns);
      }
    }
  });
}

/// Each task widens some columns of B, and multiplies by them as by any others.
void multiply_widened_blocks(CpuBackend& backend, const Product<float>& p, const HalfMatrix& b) {
  constexpr int64_t width = 128;
  backend.threads().for_tasks(ceil_div(p.columns, width), [&](int64_t task, int /*thread*/) {
    const int64_t first = task * width;
    Product<float> part = p;
    part.columns = std::min(width, p.columns - first);
    const detail::Scratch<float> block(backend.pool(), b.depth * part.columns);
    b.loops.widen(b.from_column(first), b.line_stride, b.by_columns ? part.columns : b.depth,
                  b.by_columns ? b.depth : part.columns, block.data());
    part.b = block.data();
    part.b_column_stride = b.by_columns && part.columns > 1 ? b.depth : 1;
    part.depth = Walk<2, 4>().add(b.depth, {p.depth.inner().strides[0], b.by_columns ? 1 : part.columns});
    part.c += first;
    if (part.bias != nullptr) part.bias += first;
    multiply(backend, part);
  });
}

}  // namespace

void multiply_by_halves(CpuBackend& backend, const Product<float>& product, const Tensor& b) {
  const auto& loops = backend.loops<HalfLoops<float>>();
  const auto [a_step, b_step] = product.depth.inner().strides;
  // With one element, a column or a row is consecutive at any stride.
  const bool by_columns = b_step == 1 || product.depth.count() == 1;
  const HalfMatrix matrix{b.dtype() == DType::float16 ? loops.float16 : loops.bfloat16,
                          storage::address<const std::uint16_t>(b), product.depth.count(), by_columns,
                          by_columns ? product.b_column_stride : b_step};
  // Otherwise each row of A would fetch B again.
  const int64_t max_streamed_rows = by_columns ? 4 : 2;
  const bool streams = product.rows.count() <= max_streamed_rows && a_step == 1;
  (streams ? stream_halves : multiply_widened_blocks)(backend, product, matrix);
}

}  // namespace reel::cpu_backend
