#include "dots.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

constexpr int tile_rows = 4;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int tile_columns = 4;
#else
constexpr int tile_columns = 3;
#endif

/// Lane i is the sum of `registers[i]`. xsimd 8's `haddp` mixes up the order under AVX-512.
template <class T, int Count = lanes<T>>
[[gnu::always_inline]] inline Vec<T> sum_each(const Vec<T>* registers) {
  if constexpr (Count == 1) {
    return *registers;
  } else {
    const Vec<T> a = sum_each<T, Count / 2>(registers);
    const Vec<T> b = sum_each<T, Count / 2>(registers + Count / 2);
    // Blends are cheaper than other shuffles, and only the last level crosses the halves of a register.
    constexpr int bit = Count / 2;
    constexpr auto blend = [](int i) { return (i & bit) != 0 ? i + static_cast<int>(lanes<T>) : i; };
    const Vec<T> crossed = shuffle<T>(b, a, blend);
    return shuffle<T>(a, b, blend) + shuffle<T>(crossed, crossed, [](int i) { return i ^ bit; });
  }
}

/// The tile at (`row`, `column`). Rows and columns past the block's last repeat it, and are not stored.
template <class T, int Rows, int Columns>
[[gnu::noinline]] void dot_tile(const GemmBlock<T>& block, int64_t first_run, int64_t run, int64_t row,
                                int64_t column) {
  const int64_t rows = lesser(Rows, block.rows - row);
  const int64_t columns = lesser(Columns, block.columns - column);
  constexpr int count = (Rows * Columns + lanes<T> - 1) / lanes<T> * lanes<T>;
  const T* a[Rows];
  const T* b[Columns];
  Vec<T> sums[Rows * Columns];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) a[r] = block.a + block.a_rows[row + lesser(r, rows - 1)];
#pragma GCC unroll 8
  for (int c = 0; c < Columns; ++c) b[c] = block.b + (column + lesser(c, columns - 1)) * block.b_panel_stride;
#pragma GCC unroll 16
  for (int i = 0; i < Rows * Columns; ++i) sums[i] = Vec<T>(T{0});

  const auto step = [&](int64_t in_a, int64_t k, int64_t length) __attribute__((always_inline)) {
    Vec<T> right[Columns];
#pragma GCC unroll 8
    for (int c = 0; c < Columns; ++c) right[c] = load(b[c] + k, length);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Vec<T> left = load(a[r] + in_a, length);
#pragma GCC unroll 8
      for (int c = 0; c < Columns; ++c)
        sums[r * Columns + c] = xsimd::fma(left, right[c], sums[r * Columns + c]);
    }
  };
  for (int64_t k = 0, end = first_run; k < block.depth; k = end, end += run) {
    end = lesser(end, block.depth);
    const int64_t shift = block.a_depth[k] - k;
    for (; k + lanes<T> <= end; k += lanes<T>) step(k + shift, k, lanes<T>);
    if (k < end) step(k + shift, k, end - k);
  }

  Vec<T> padded[count];
  T totals[count];
#pragma GCC unroll 16
  for (int i = 0; i < count; ++i) padded[i] = i < Rows * Columns ? sums[i] : Vec<T>(T{0});
  if constexpr (Rows == 1 && count == lanes<T>) {
    T* c = block.c + block.c_rows[row] + column;
    const Vec<T> sum = sum_each<T>(padded);
    if (!block.accumulate && block.bias == nullptr) return store(c, sum, columns);
    return store(c, sum + load(block.accumulate ? c : block.bias + column, columns), columns);
  }
#pragma GCC unroll 8
  for (int i = 0; i < count; i += lanes<T>) store(totals + i, sum_each<T>(padded + i));
  for (int64_t r = 0; r < rows; ++r) {
    T* c = block.c + block.c_rows[row + r] + column;
    const T* addend = block.accumulate ? c : block.bias != nullptr ? block.bias + column : nullptr;
#pragma GCC unroll 8
    for (int j = 0; j < Columns; ++j) {
      if (j < columns)
        c[j] = addend != nullptr ? totals[r * Columns + j] + addend[j] : totals[r * Columns + j];
    }
  }
}

template <class T, int Rows, int Columns>
void dot_tiles(const GemmBlock<T>& block, int64_t first_run, int64_t run) {
  for (int64_t column = 0; column < block.columns; column += Columns) {
    for (int64_t row = 0; row < block.rows; row += Rows)
      dot_tile<T, Rows, Columns>(block, first_run, run, row, column);
  }
}

template <class T>
void dot_block(const GemmBlock<T>& block, int64_t first_run, int64_t run) {
  if (block.columns == 1) return dot_tiles<T, 2 * tile_rows, 1>(block, first_run, run);
  if (block.rows == 1) return dot_tiles<T, 1, 2 * tile_rows>(block, first_run, run);
  if (block.columns <= 3) return dot_tiles<T, tile_rows, 3>(block, first_run, run);
  dot_tiles<T, tile_rows, tile_columns>(block, first_run, run);
}

}  // namespace

template <class T>
template <Isa>
const DotLoops<T>& DotLoops<T>::get() {
  static constexpr DotLoops loops{dot_block<T>};
  return loops;
}

REEL_EXPORT_LOOPS(DotLoops, float);
REEL_EXPORT_LOOPS(DotLoops, double);

}  // namespace reel::cpu_backend
