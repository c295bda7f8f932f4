#include "gemm.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

// A tile of C lives in registers: six rows by a panel, which leaves room for a row of B and one value of A.
// The block of B is sized for the second-level cache of the processors that have each instruction set.
#if defined(__AVX512F__)
constexpr int panel_registers = 4;
constexpr int64_t block_bytes = 512 << 10;
#elif defined(__aarch64__)
constexpr int panel_registers = 4;
constexpr int64_t block_bytes = 256 << 10;
#else
constexpr int panel_registers = 2;
constexpr int64_t block_bytes = 256 << 10;
#endif

/// The tile at (`row`, `column`). Rows past the block's last repeat it, and are not stored.
template <class T, int Rows, int Registers, bool Indexed = false>
[[gnu::noinline]] void multiply_tile(const GemmBlock<T>& block, const T* b, int64_t row, int64_t column) {
  const int64_t rows = block.rows - row;
  const T* a[Rows];
  Vec<T> sums[Rows][Registers];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = block.a + block.a_rows[row + lesser(r, rows - 1)];
#pragma GCC unroll 4
    for (int v = 0; v < Registers; ++v) sums[r][v] = Vec<T>(T{0});
  }

  const int64_t in_last = block.columns - column - (Registers - 1) * lanes<T>;
  const int64_t b_stride = Indexed ? 0 : block.b_depth_stride;
  const int64_t* b_offset = block.b_depth;
  for (const int64_t *offset = block.a_depth, *end = offset + block.depth; offset != end;
       ++offset, b += b_stride) {
    const int64_t k = *offset;
    Vec<T> line[Registers];
#pragma GCC unroll 4
    for (int v = 0; v < Registers; ++v) {
      line[v] = Indexed ? load(b + *b_offset + v * lanes<T>, v + 1 < Registers ? lanes<T> : in_last)
                        : load(b + v * lanes<T>);
    }
    if (Indexed) ++b_offset;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Vec<T> value(a[r][k]);
#pragma GCC unroll 4
      for (int v = 0; v < Registers; ++v) sums[r][v] = xsimd::fma(value, line[v], sums[r][v]);
    }
  }

  const bool accumulate = block.accumulate;
  const T* bias = block.bias != nullptr ? block.bias + column : nullptr;
  const int64_t* c_rows = block.c_rows + row;
  T* first_column = block.c + column;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    if (r >= rows) break;
    T* c = first_column + c_rows[r];
    const T* addend = accumulate ? c : bias;
#pragma GCC unroll 4
    for (int v = 0; v < Registers; ++v) {
      const int64_t count = v + 1 < Registers ? lanes<T> : in_last;
      store(c + v * lanes<T>,
            addend != nullptr ? sums[r][v] + load(addend + v * lanes<T>, count) : sums[r][v], count);
    }
  }
}

/// All rows against the panel that starts at `column`, which is at most `Registers` wide.
template <class T, int Registers>
void multiply_panel(const GemmBlock<T>& block, const T* b, int64_t column) {
  if constexpr (Registers > 1) {
    if (block.columns - column <= (Registers - 1) * lanes<T>)
      return multiply_panel<T, Registers - 1>(block, b, column);
  }
  if (block.b_depth != nullptr) {
    return block.rows == 1   ? multiply_tile<T, 1, Registers, true>(block, b, 0, column)
           : block.rows <= 3 ? multiply_tile<T, 3, Registers, true>(block, b, 0, column)
                             : multiply_tile<T, 4, Registers, true>(block, b, 0, column);
  }
  constexpr int height = Registers == panel_registers ? GemmLoops<T>::group : 8;
  int64_t row = 0;
  for (; block.rows - row > 4; row += height) multiply_tile<T, height, Registers>(block, b, row, column);
  if (block.rows - row > 2) {
    multiply_tile<T, 4, Registers>(block, b, row, column);
  } else if (block.rows > row) {
    multiply_tile<T, 2, Registers>(block, b, row, column);
  }
}

template <class T>
void multiply_block(const GemmBlock<T>& block) {
  const T* b = block.b;
  for (int64_t column = 0; column < block.columns;
       column += panel_registers * lanes<T>, b += block.b_panel_stride) {
    multiply_panel<T, panel_registers>(block, b, column);
  }
}

/// Rows that lie pages apart are beyond the processor's own prefetching.
constexpr int64_t rows_ahead = 12;

template <class T>
void pack(const T* from, const int64_t* offsets, int64_t depth, int64_t columns, T* to, int64_t to_stride) {
  for (int64_t k = 0; k < depth; ++k, to += to_stride) {
    const T* row = from + offsets[k];
    const T* later = from + offsets[lesser(k + rows_ahead, depth - 1)];
    for (int64_t j = 0; j < columns; j += lanes<T>) {
      prefetch(later + j);
      store(to + j, load(row + j, columns - j));
    }
  }
}

template <class T>
void pack_in_groups(const T* from, const int64_t* offsets, int64_t depth, int64_t rows, T* to) {
  constexpr int64_t group = GemmLoops<T>::group;
  for (int64_t k = 0; k < depth; ++k, to += group) {
    const T* line = from + offsets[k];
    const T* later = from + offsets[lesser(k + rows_ahead, depth - 1)];
    for (int64_t r = 0; r < rows; r += 64 / int64_t{sizeof(T)}) prefetch(later + r);
    int64_t r = 0;
    for (; r + group <= rows; r += group) __builtin_memcpy(to + r * depth, line + r, group * sizeof(T));
    for (int64_t i = 0; r + i < rows; ++i) to[r * depth + i] = line[r + i];
  }
}

}  // namespace

template <class T>
template <Isa>
const GemmLoops<T>& GemmLoops<T>::get() {
  constexpr GemmBlocking blocking{.lanes = cpu_backend::lanes<T>,
                                  .panel = panel_registers * cpu_backend::lanes<T>,
                                  .block_rows = 48,
                                  .block_columns = 256,
                                  .block_elements = block_bytes / int64_t{sizeof(T)}};
  static constexpr GemmLoops loops{blocking, multiply_block<T>, pack<T>, pack_in_groups<T>};
  return loops;
}

REEL_EXPORT_LOOPS(GemmLoops, float);
REEL_EXPORT_LOOPS(GemmLoops, double);

}  // namespace reel::cpu_backend
