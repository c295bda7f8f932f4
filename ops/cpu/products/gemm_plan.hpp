#pragma once

#include <array>
#include <cstdint>

#include <reel/detail/sizes.hpp>

#include "../simd/gemm.hpp"

// How to compute a matrix product C = A B. A plan follows from sizes and strides alone, and touches no data.
namespace reel::cpu_backend {

/// The most depth and rows of one block, and the most splits of the depth. They size tables on the stack.
inline constexpr std::int64_t max_block_depth = 1024;
inline constexpr std::int64_t max_block_rows = 96;
inline constexpr std::int64_t max_depth_splits = 32;
/// 0, 1, 2, ...
inline constexpr auto consecutive_offsets = [] {
  std::array<std::int64_t, max_block_depth> offsets{};
  for (std::int64_t next = 0; std::int64_t& offset : offsets) offset = next++;
  return offsets;
}();
/// From this many elements on, the steps of a stride defeat the processor's prefetching.
inline constexpr std::int64_t far_stride = 256;

/// The distance between rows of scratch: whole registers, and no power of two, for the sake of the cache's
/// sets.
inline std::int64_t pitch_for(std::int64_t columns) {
  constexpr std::int64_t line = 16;
  return (detail::ceil_div(columns, line) | 1) * line;
}

/// `batch` products of A `[m, k]` and B `[k, n]`. The depth k may be spread over several axes of the arrays,
/// as the patch of a convolution is.
struct GemmProblem {
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;

  /// The length of the depth's innermost axis, and the steps along it.
  std::int64_t depth_run = 1;
  std::int64_t a_depth_stride = 1;
  std::int64_t b_depth_stride = 1;
  /// Whether that is the depth's only axis.
  bool flat_depth = true;
  /// Whether all of A's rows follow each other at a stride of 1, as those of a transposed matrix do.
  bool a_column_major = false;
  std::int64_t b_column_stride = 1;
  /// Whether the product is added to what C holds.
  bool accumulate = false;
  /// If it is for a matrix unit, the depth that the unit takes at a time; else 0.
  std::int64_t rounded_step = 0;
};

/// The threads that may share a product.
struct GemmThreads {
  int count = 1;
  /// The fewest multiplications that repay the cost of handing out a task.
  double min_task_work = 0;
};

enum class MicroKernel : std::uint8_t {
  outer_products,  ///< A register holds consecutive columns of C: simd/gemm.cpp.
  dot_products,    ///< A register holds consecutive terms of one element of C: simd/dots.cpp.
  rounded,  ///< A matrix unit, for which both operands are rounded as they are packed: matrix_unit.hpp.
};

enum class AAccess : std::uint8_t {
  in_place,  ///< Through a table of offsets for the rows, and one for the depth.
  packed,    ///< Each block of rows is first copied in the order in which the micro-kernel reads it.
};

enum class BAccess : std::uint8_t {
  in_place,  ///< At one stride along the depth.
  indexed,   ///< In place, through a table of offsets for the depth.
  packed,    ///< Each block is first copied: into panels, or for dot products column after column.
};

/// A task computes `task_rows` by `task_columns` of one product of the batch, over one split of the depth.
/// Only the sizes of tasks, and what is packed, depend on the threads. Neither changes the order of a sum.
struct GemmPlan {
  MicroKernel micro_kernel = MicroKernel::outer_products;
  AAccess a_access = AAccess::in_place;
  BAccess b_access = BAccess::in_place;
  /// Whether it would be faster to read B from panels that were packed before.
  bool gains_from_cache = false;

  /// With more than one split (split-K), each writes a partial product, and those are added afterwards.
  std::int64_t depth_splits = 1;
  std::int64_t split_depth = 0;
  /// A task goes through its split in blocks of this depth, so that a block of B stays in the cache.
  std::int64_t block_depth = 0;

  bool parallel = false;
  std::int64_t task_rows = 0;
  std::int64_t task_columns = 0;
};

/// For a product whose result is not empty.
GemmPlan plan_gemm(const GemmProblem& problem, const GemmBlocking& blocking, const GemmThreads& threads);

/// Cuts the tasks of `plan` anew, once B turns out to be packed already.
void share_packed_product(GemmPlan& plan, const GemmProblem& problem, const GemmBlocking& blocking,
                          const GemmThreads& threads);

}  // namespace reel::cpu_backend
