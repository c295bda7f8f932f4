// Turns a product into the form that suits the tiles best.

#include <cstdint>

#include "copy.hpp"
#include "gemm.hpp"
#include "gemm_plan.hpp"
#include "packed_matrix.hpp"
#include "simd/dots.hpp"
#include "simd/gemm.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Whether C has too few columns to fill a register, and A has runs of rows that would.
template <class T>
bool suits_transposing(const Product<T>& p) {
  constexpr int64_t max_columns = 4;
  constexpr int64_t min_widening = 4;
  constexpr int64_t min_depth = 16;  // That repays copying the results back.
  const auto& run = p.rows.inner();
  const bool widens = p.columns <= max_columns && run.strides[0] == 1 && run.size >= min_widening * p.columns;
  const bool expressible = p.batch.rank() + p.rows.rank() <= Product<T>::batch_axes && !p.accumulate;
  return widens && p.depth.count() >= min_depth && expressible;
}

/// C^T = B^T A^T, with a product for each run of rows.
template <class T>
void multiply_transposed(CpuBackend& backend, const Product<T>& p) {
  const int64_t run = p.rows.inner().size;
  const int64_t runs = p.batch.count() * p.rows.count() / run;
  const detail::Scratch<T> results(backend.pool(), runs * p.columns * run);
  Product<T> t;
  t.a = p.b;
  t.b = p.a;
  t.c = results.data();
  t.columns = run;
  t.rows.add(p.columns, {p.b_column_stride, run});
  int64_t span = runs * p.columns * run;
  for (int i = 0; i < p.batch.rank(); ++i) {
    const auto& [size, strides] = p.batch.axis(i);
    t.batch.add(size, {strides[1], strides[0], span /= size, 0});
  }
  for (int i = 0; i + 1 < p.rows.rank(); ++i) {
    const auto& [size, strides] = p.rows.axis(i);
    t.batch.add(size, {0, strides[0], span /= size, 0});
  }
  for (int i = 0; i < p.depth.rank(); ++i) {
    const auto& [size, strides] = p.depth.axis(i);
    t.depth.add(size, {strides[1], strides[0]});
  }
  multiply_as_given(backend, t);

  const int64_t row_stride = p.rows.inner().strides[1];
  for (int64_t i = 0; i < runs; ++i) {
    const auto batch = p.batch.at(i * run / p.rows.count());
    T* c = p.c + batch[2] + p.rows.at(i * run % p.rows.count())[1];
    for (int64_t j = 0; j < p.columns; ++j) {
      T* column = &results[(i * p.columns + j) * run];
      if (p.bias != nullptr) {
        for (int64_t r = 0; r < run; ++r) column[r] += p.bias[batch[3] + j];
      }
      for (int64_t r = 0; r < run; ++r) c[r * row_stride + j] = column[r];
    }
    if (p.finish != nullptr) (*p.finish)(c, c, run, p.columns, row_stride);
  }
}

/// Whether A runs along its rows, and so many blocks of columns would each pack it that one copy costs less.
template <class T>
bool suits_copying_a(const CpuBackend& backend, const Product<T>& p) {
  return p.batch.count() == 1 && p.rows.rank() == 1 && p.rows.inner().strides[0] == 1 &&
         p.depth.rank() == 1 && p.depth.inner().strides[0] >= far_stride &&
         p.columns > 2 * backend.loops<GemmLoops<T>>().block_columns;
}

template <class T>
void multiply_copy_of_a(CpuBackend& backend, Product<T> p) {
  const auto rows = p.rows.inner();
  const auto depth = p.depth.inner();
  const int64_t pitch = round_up(depth.size, 16) + 16;  // No power of two, for the sake of the cache's sets.
  const detail::Scratch<T> copy(backend.pool(), rows.size * pitch);
  copy_elements(backend, Walk<2>().add(rows.size, {1, pitch}).add(depth.size, {depth.strides[0], 1}),
                sizeof(T), p.a, copy.data());
  p.a = copy.data();
  p.rows = Walk<2, 7>().add(rows.size, {pitch, rows.strides[1]});
  p.depth = Walk<2, 4>().add(depth.size, {1, depth.strides[1]});
  multiply_as_given(backend, p);
}

/// Whether it is one row against a B that fits the first-level cache, as when a model takes one sample at a
/// time. A plan, and its tables of offsets, would then cost more than the arithmetic.
template <class T>
bool is_small_row(const Product<T>& p) {
  constexpr int64_t max_elements = 4096;
  const int64_t k = p.depth.count();
  const bool a_in_runs = p.depth.rank() == 0 || (p.depth.rank() <= 2 && p.depth.inner().strides[0] == 1);
  return p.batch.count() == 1 && p.rows.count() == 1 && !p.accumulate && k > 0 &&
         k * p.columns <= max_elements && a_in_runs;
}

template <class T>
void multiply_small_row(CpuBackend& backend, const Product<T>& p) {
  const auto& loops = backend.loops<GemmLoops<T>>();
  const auto& [run, run_strides] = p.depth.inner();
  const auto& [runs, strides] = p.depth.row();
  const bool flat_b = runs == 1 || strides[1] == run * run_strides[1];
  RowProduct<T> row{p.a, runs, run, strides[0], p.b, run_strides[1], p.columns, p.bias, p.c};
  if (runs == 1 && run_strides[1] == 1 && run >= loops.lanes) {
    constexpr int64_t origin = 0;
    const GemmBlock<T> block{.rows = 1,
                             .columns = p.columns,
                             .depth = run,
                             .a = p.a,
                             .a_rows = &origin,
                             .a_depth = &origin,
                             .b = p.b,
                             .b_panel_stride = p.b_column_stride,
                             .c = p.c,
                             .c_rows = &origin,
                             .bias = p.bias};
    backend.loops<DotLoops<T>>().multiply(block, run, run);
  } else if (flat_b && p.b_column_stride == 1) {
    loops.multiply_row(row);
  } else {
    PackedMatrix<T>(backend, p).multiply(row);
  }
  if (p.finish != nullptr) (*p.finish)(p.c, p.c, 1, p.columns, p.columns);
}

}  // namespace

template <class T>
void multiply(CpuBackend& backend, const Product<T>& product) {
  if (product.batch.count() == 0 || product.rows.count() == 0 || product.columns == 0) return;
  if (is_small_row(product)) return multiply_small_row(backend, product);
  if (suits_transposing(product)) return multiply_transposed(backend, product);
  if (suits_copying_a(backend, product)) return multiply_copy_of_a(backend, product);
  multiply_as_given(backend, product);
}

template void multiply(CpuBackend&, const Product<float>&);
template void multiply(CpuBackend&, const Product<double>&);

}  // namespace reel::cpu_backend
