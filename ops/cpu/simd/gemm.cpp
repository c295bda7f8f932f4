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

/// Each block loads and stores C once more, which costs less than 3% from this depth on.
constexpr int64_t block_depth = 512;

/// What a step in depth adds to the sums: one product, or that of each half of a pair of bfloat16.
enum class Term : std::uint8_t { single, pair };

template <Term Kind, class T>
[[gnu::always_inline]] inline Vec<T> add_term(Vec<T> a, Vec<T> b, Vec<T> sums) {
#if defined(__AVX512F__)
  if constexpr (Kind == Term::pair) {
    // In assembly, since a flag for AVX512-BF16 would let the compiler use it anywhere in this folder.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.data) : "v"(a.data), "v"(b.data));
    return sums;
  }
#endif
  return xsimd::fma(a, b, sums);
}

/// The sums of a tile of C, which live in registers.
template <class T, int Rows, int Registers>
struct TileSums {
  /// Stores the first `rows` rows, of whose last register `in_last` lanes are real, as `finished(sum, c, j,
  /// count)` gives them.
  template <class F>
  [[gnu::always_inline]] void store_rows(T* first_column, const int64_t* c_rows, int64_t rows,
                                         int64_t in_last, const F& finished) const {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      if (r >= rows) break;
      T* c = first_column + c_rows[r];
#pragma GCC unroll 4
      for (int v = 0; v < Registers; ++v) {
        const int64_t count = v + 1 < Registers ? lanes<T> : in_last;
        store(c + v * lanes<T>, finished(at[r][v], c, v * lanes<T>, count), count);
      }
    }
  }

  /// Adds them to C or to the bias, if there is one, and clamps them, if there are bounds.
  [[gnu::always_inline]] void finish(T* first_column, const int64_t* c_rows, int64_t rows, int64_t in_last,
                                     bool accumulate, const T* bias, const T* bounds) const {
    const auto added = [&](Vec<T> sum, const T* c, int64_t j, int64_t count) __attribute__((always_inline)) {
      return accumulate || bias != nullptr ? sum + load((accumulate ? c : bias) + j, count) : sum;
    };
    const auto added_and_clamped = [&](auto... place) __attribute__((always_inline)) {
      return bounds != nullptr ? clamped(added(place...), Vec<T>(bounds[0]), Vec<T>(bounds[1]))
                               : added(place...);
    };
    // For a whole tile the compiler drops the tests that each branch has settled. They count when the depth
    // is small.
    if (Rows != GemmLoops<T>::group || rows < Rows || in_last < lanes<T>)
      return store_rows(first_column, c_rows, rows, in_last, added_and_clamped);
    if (bounds != nullptr) return store_rows(first_column, c_rows, Rows, lanes<T>, added_and_clamped);
    if (accumulate) return store_rows(first_column, c_rows, Rows, lanes<T>, added);
    if (bias != nullptr) return store_rows(first_column, c_rows, Rows, lanes<T>, added);
    store_rows(first_column, c_rows, Rows, lanes<T>, added);
  }

  Vec<T> at[Rows][Registers];
};

/// The tile at (`row`, `column`). Rows past the block's last repeat it, and are not stored. If it
/// `Prefetches`, each step asks for the line of B that lies `ahead` of its own.
template <Term Kind, class T, int Rows, int Registers, bool Indexed = false, bool Prefetches = false>
[[gnu::noinline]] void multiply_tile(const GemmBlock<T>& block, const T* b, int64_t row, int64_t column,
                                     const T* ahead = nullptr, int64_t pace = 0) {
  const int64_t rows = block.rows - row;
  const T* a[Rows];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = block.a + block.a_rows[row + lesser(r, rows - 1)];
    // The lines of C arrive while the sums are taken.
    const T* c = block.c + column + block.c_rows[row + lesser(r, rows - 1)];
#pragma GCC unroll 4
    for (int64_t j = 0; j < Registers * lanes<T>; j += line_elements<T>) prefetch(c + j);
  }

  const int64_t in_last = block.columns - column - (Registers - 1) * lanes<T>;
  const int64_t b_stride = Indexed ? 0 : block.b_depth_stride;
  const int64_t* b_offset = block.b_depth;
  const int64_t* offset = block.a_depth;
  int64_t done = 0;
  do {
    const bool accumulate = block.accumulate || done > 0;
    done = block.run == 0 ? block.depth : lesser(block.depth, done + block.run);
    TileSums<T, Rows, Registers> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Registers; ++i) sums.at[i / Registers][i % Registers] = Vec<T>(T{0});
    for (const int64_t* end = block.a_depth + done; offset != end; ++offset, b += b_stride) {
      const int64_t k = *offset;
      const T* b_row = Indexed ? b + *b_offset++ : b;
      Vec<T> line[Registers];
#pragma GCC unroll 4
      for (int v = 0; v < Registers; ++v)
        line[v] = load(b_row + v * lanes<T>, Indexed && v + 1 == Registers ? in_last : lanes<T>);
      if (Prefetches) prefetch_far(ahead += pace);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const Vec<T> value(a[r][k]);
#pragma GCC unroll 4
        for (int v = 0; v < Registers; ++v) sums.at[r][v] = add_term<Kind, T>(value, line[v], sums.at[r][v]);
      }
    }
    sums.finish(block.c + column, block.c_rows + row, rows, in_last, accumulate,
                block.bias != nullptr ? block.bias + column : nullptr,
                done == block.depth ? block.bounds : nullptr);
  } while (done < block.depth);
}

/// Does the rows of a whole panel until four or fewer are left, and gives the first of those.
template <Term Kind, class T>
int64_t multiply_tall_tiles(const GemmBlock<T>& block, const T* b, int64_t column) {
  constexpr int height = GemmLoops<T>::group;
  // A tile of two rows waits for its own sums, and takes as long as one of four. So 6 + 2 rows go as 4 + 4.
  const bool ends_in_fours = block.rows > height && (block.rows - 1) % height < 2;
  const int64_t end = block.rows - (ends_in_fours ? height + 2 : 4);
  int64_t row = 0;
  if (block.b_next != nullptr && end > 0) {
    // All tiles take a share of the next panel, so that memory is busy for as long as the arithmetic is.
    constexpr int64_t panel = panel_registers * lanes<T>;
    const int64_t tiles = (end + height - 1) / height;
    const int64_t pace = lesser((panel + tiles - 1) / tiles, line_elements<T>);
    const T* ahead = column + panel < block.columns ? b + block.b_panel_stride : block.b_next;
    for (; row < end; row += height, ahead += block.depth * pace)
      multiply_tile<Kind, T, height, panel_registers, false, true>(block, b, row, column, ahead, pace);
  }
  for (; row < end; row += height) multiply_tile<Kind, T, height, panel_registers>(block, b, row, column);
  if (!ends_in_fours) return row;
  multiply_tile<Kind, T, 4, panel_registers>(block, b, row, column);
  return row + 4;
}

/// All rows against the panel that starts at `column`, which is at most `Registers` wide.
template <Term Kind, class T, int Registers>
void multiply_panel(const GemmBlock<T>& block, const T* b, int64_t column) {
  if constexpr (Registers > 1) {
    if (block.columns - column <= (Registers - 1) * lanes<T>)
      return multiply_panel<Kind, T, Registers - 1>(block, b, column);
  }
  if constexpr (Kind == Term::single) {
    if (block.b_depth != nullptr) {
      return block.rows == 1   ? multiply_tile<Kind, T, 1, Registers, true>(block, b, 0, column)
             : block.rows <= 3 ? multiply_tile<Kind, T, 3, Registers, true>(block, b, 0, column)
                               : multiply_tile<Kind, T, 4, Registers, true>(block, b, 0, column);
    }
  }
  int64_t row = 0;
  if constexpr (Registers == panel_registers) {
    row = multiply_tall_tiles<Kind>(block, b, column);
  } else {
    for (; block.rows - row > 4; row += 8) multiply_tile<Kind, T, 8, Registers>(block, b, row, column);
  }
  if (block.rows - row > 2) {
    multiply_tile<Kind, T, 4, Registers>(block, b, row, column);
  } else if (block.rows > row) {
    multiply_tile<Kind, T, 2, Registers>(block, b, row, column);
  }
}

template <Term Kind, class T>
void multiply_block(const GemmBlock<T>& block) {
  const T* b = block.b;
  for (int64_t column = 0; column < block.columns;
       column += panel_registers * lanes<T>, b += block.b_panel_stride) {
    multiply_panel<Kind, T, panel_registers>(block, b, column);
  }
}

/// The `Registers` registers from `column` on. One row has too few sums to hide the latency of a
/// multiplication, so consecutive terms go to different ones.
template <class T, int Registers>
[[gnu::always_inline]] inline void multiply_row_part(const RowProduct<T>& p, int64_t column,
                                                     int64_t in_last) {
  constexpr int chains = 4;
  const auto count = [&](int v) { return v + 1 < Registers ? lanes<T> : in_last; };
  Vec<T> sums[chains][Registers];
#pragma GCC unroll 8
  for (int i = 0; i < chains * Registers; ++i) sums[i / Registers][i % Registers] = Vec<T>(T{0});
  const T* b = p.b + column;
  const auto step = [&](T a, Vec<T>* to) __attribute__((always_inline)) {
#pragma GCC unroll 2
    for (int v = 0; v < Registers; ++v)
      to[v] = xsimd::fma(Vec<T>(a), load(b + v * lanes<T>, count(v)), to[v]);
    b += p.b_stride;
  };
  for (int64_t r = 0; r < p.runs; ++r) {
    const T* a = p.a + r * p.a_stride;
    int64_t k = 0;
    for (; k + chains <= p.run; k += chains) {
#pragma GCC unroll 4
      for (int i = 0; i < chains; ++i) step(a[k + i], sums[i]);
    }
    for (; k < p.run; ++k) step(a[k], sums[0]);
  }
#pragma GCC unroll 2
  for (int v = 0; v < Registers; ++v) {
    const int64_t j = column + v * lanes<T>;
    const Vec<T> sum = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
    store(p.c + j, p.bias != nullptr ? sum + load(p.bias + j, count(v)) : sum, count(v));
  }
}

template <class T>
void multiply_one_row(const RowProduct<T>& p) {
  int64_t column = 0;
  for (; column + 2 * lanes<T> <= p.columns; column += 2 * lanes<T>)
    multiply_row_part<T, 2>(p, column, lanes<T>);
  for (; column < p.columns; column += lanes<T>)
    multiply_row_part<T, 1>(p, column, lesser(lanes<T>, p.columns - column));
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
    for (int64_t r = 0; r < rows; r += line_elements<T>) prefetch(later + r);
    int64_t r = 0;
    for (; r + group <= rows; r += group) __builtin_memcpy(to + r * depth, line + r, group * sizeof(T));
    for (int64_t i = 0; r + i < rows; ++i) to[r * depth + i] = line[r + i];
  }
}

template <class T>
constexpr void (*pair_product)(const GemmBlock<T>&) = nullptr;
#if defined(__AVX512F__)
template <>
constexpr void (*pair_product<float>)(const GemmBlock<float>&) = multiply_block<Term::pair, float>;
#endif

}  // namespace

template <class T>
template <Isa>
const GemmLoops<T>& GemmLoops<T>::get() {
  constexpr GemmBlocking blocking{.lanes = cpu_backend::lanes<T>,
                                  .panel = panel_registers * cpu_backend::lanes<T>,
                                  .block_rows = 48,
                                  .block_columns = block_bytes / (block_depth * int64_t{sizeof(float)}),
                                  .block_elements = block_bytes / int64_t{sizeof(T)}};
  static constexpr GemmLoops loops{blocking,        multiply_block<Term::single, T>,
                                   pair_product<T>, multiply_one_row<T>,
                                   pack<T>,         pack_in_groups<T>};
  return loops;
}

REEL_EXPORT_LOOPS(GemmLoops, float);
REEL_EXPORT_LOOPS(GemmLoops, double);

}  // namespace reel::cpu_backend
