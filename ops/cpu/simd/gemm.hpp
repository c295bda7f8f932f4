#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// The most rows of a block that reads B through a table of offsets.
inline constexpr std::int64_t max_indexed_rows = 4;

/// A block of a matrix product, C = A B (+ bias or + C). A is read where it lies, through a table of offsets
/// for each axis; that is how a convolution's patches become a matrix without being copied. B lies in panels.
template <class T>
struct GemmBlock {
  std::int64_t rows{};
  std::int64_t columns{};
  std::int64_t depth{};
  /// If not 0, the terms are summed in runs of this many, and the runs are then added, which rounds less.
  std::int64_t run{};

  const T* a{};  ///< A(i, k) is `a[a_rows[i] + a_depth[k]]`.
  const std::int64_t* a_rows{};
  const std::int64_t* a_depth{};

  const T* b{};  ///< B(k, j) is `b[j / panel * b_panel_stride + k * b_depth_stride + j % panel]`, in whole
                 ///< registers.
  std::int64_t b_panel_stride{};
  std::int64_t b_depth_stride{};
  /// For at most `max_indexed_rows`: if not null, it stands for `k * b_depth_stride`, and B needs no whole
  /// registers.
  const std::int64_t* b_depth{};
  /// Not null if B comes from beyond this core's caches. Its panels must then be dense. Each is prefetched
  /// while the one before is in use, and this, which is read next, during the last.
  const T* b_next{};

  T* c{};  ///< C(i, j) is `c[c_rows[i] + j]`.
  const std::int64_t* c_rows{};
  bool accumulate{};
  const T* bias{};    ///< One for each column, or null. Not used with `accumulate`.
  const T* bounds{};  ///< The least and the greatest value that C may have, or null.
};

/// A product of one row, `c = a B + bias`, where B(k, j) is `b[k * b_stride + j]`.
template <class T>
struct RowProduct {
  /// A has `runs` runs of `run` consecutive values, which start `a_stride` apart.
  const T* a{};
  std::int64_t runs{};
  std::int64_t run{};
  std::int64_t a_stride{};
  const T* b{};
  std::int64_t b_stride{};
  std::int64_t columns{};
  const T* bias{};  ///< One for each column, or null.
  T* c{};
};

/// The sizes that suit a micro-kernel and the caches of the processors that run it.
struct GemmBlocking {
  /// The elements in a register, and the columns in a panel of B.
  std::int64_t lanes;
  std::int64_t panel;
  /// The most rows that one call should get, the most columns of B to pack, and the most elements.
  std::int64_t block_rows;
  std::int64_t block_columns;
  std::int64_t block_elements;
};

template <class T>
struct GemmLoops : GemmBlocking {
  /// The rows of a full tile.
  static constexpr std::int64_t group = 6;

  void (*multiply)(const GemmBlock<T>& block);
  /// The same where each element of A and B is a pair of bfloat16, with AVX512-BF16, which the processor may
  /// lack. Null for double, and for the other instruction sets.
  void (*multiply_pairs)(const GemmBlock<T>& block);
  void (*multiply_row)(const RowProduct<T>& row);
  /// `to[k * to_stride + j] = from[offsets[k] + j]` for `j < columns`, and zeros up to the end of the
  /// register.
  void (*pack_rows)(const T* from, const std::int64_t* offsets, std::int64_t depth, std::int64_t columns,
                    T* to, std::int64_t to_stride);
  /// `to[(r / group * depth + k) * group + r % group] = from[offsets[k] + r]`, for `r < rows`: the values of
  /// A that a tile reads, in the order in which it reads them.
  void (*pack_groups)(const T* from, const std::int64_t* offsets, std::int64_t depth, std::int64_t rows,
                      T* to);

  template <Isa>
  static const GemmLoops& get();
};

}  // namespace reel::cpu_backend
