#include "rounded_operands.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include <reel/detail/platform.hpp>

#include "../simd/copy.hpp"
#include "../simd/rounded.hpp"
#include "gemm_plan.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// The loops write up to a register beyond what they are asked for.
constexpr int64_t overrun_words = 16;

/// Calls `f(first, length, step)` for each run of offsets that follow each other at one step.
template <class F>
void for_each_run(const int64_t* offsets, int64_t count, const F& f) {
  for (int64_t first = 0, end = 0; first < count; first = end) {
    const int64_t step = first + 1 < count ? offsets[first + 1] - offsets[first] : 1;
    for (end = first + 1; end < count && offsets[end] == offsets[end - 1] + step;) ++end;
    f(first, end - first, step);
  }
}

/// The distance within a run. The first step alone could be from one run to the next.
int64_t usual_step(const int64_t* offsets, int64_t count) {
  int64_t least = INT64_MAX;
  for (int64_t i = 1; i < std::min<int64_t>(count, 3); ++i)
    least = std::min(least, std::abs(offsets[i] - offsets[i - 1]));
  return least;
}

/// The rows of A or the columns of B: depth k of line i is `from[lines[i] + depths[k]]`.
struct RoundedLines {
  const RoundedLoops<float>& loops;
  const float* from;
  const int64_t* lines;
  int64_t count;
  const int64_t* depths;
  int64_t depth;

  /// Whether neighbours in memory are of different lines, rather than of different depths.
  bool lie_across() const { return usual_step(lines, count) < usual_step(depths, depth); }

  /// The depths of at most `most` pairs, from pair `first` on. There may be none.
  RoundedLines part(int64_t first, int64_t most) const {
    const int64_t k = std::min(2 * first, depth);
    return {loops, from, lines, count, depths + k, std::min(2 * most, depth - k)};
  }

  /// As `[count, pairs]`.
  void write_along(int64_t pairs, float* to, int64_t pitch) const {
    for_each_run(depths, depth, [&](int64_t k, int64_t length, int64_t step) {
      loops.round_lines(from + depths[k], lines, count, length, step, to, k, pitch);
    });
    for (int64_t i = 0; i < count && depth < 2 * pairs; ++i) {
      std::memset(reinterpret_cast<char*>(to + i * pitch) + 2 * depth, 0,
                  static_cast<std::size_t>(2 * (2 * pairs - depth)));
    }
  }

  /// As `[pairs, count]`.
  void write_across(int64_t pairs, float* to, int64_t pitch) const {
    for_each_run(lines, count, [&](int64_t i, int64_t length, int64_t step) {
      loops.round_across(from + lines[i], depths, depth, length, step, to + i, pitch);
    });
    std::fill(to + ceil_div(depth, 2) * pitch, to + pairs * pitch, 0.F);
  }
};

/// Writes the lines the way that they lie, a part at a time, and transposes the pairs.
void write_transposed(const CpuBackend& backend, const RoundedLines& source, bool across, int64_t pairs,
                      float* to, int64_t pitch) {
  constexpr int64_t part_pairs = 64;
  constexpr int64_t along_pitch = part_pairs + overrun_words;
  constexpr int64_t across_pitch = max_block_rows + overrun_words;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  alignas(detail::platform::alignment) std::array<float, max_block_rows * along_pitch> part;
  static_assert(part_pairs * across_pitch <= max_block_rows * along_pitch);
  const auto& transpose = backend.loops<CopyLoops<float>>().transpose;
  for (int64_t first = 0; first < pairs; first += part_pairs) {
    const int64_t size = std::min(part_pairs, pairs - first);
    if (across) {
      source.part(first, size).write_across(size, part.data(), across_pitch);
      transpose(part.data(), across_pitch, to + first, pitch, size, source.count);
    } else {
      source.part(first, size).write_along(size, part.data(), along_pitch);
      transpose(part.data(), along_pitch, to + first * pitch, pitch, source.count, size);
    }
  }
}

int64_t pitch_of_rounded_rows(int64_t pairs) { return pitch_for(pairs + overrun_words); }

}  // namespace

void pack_rounded_panel(CpuBackend& backend, const float* b, const int64_t* offsets, int64_t depth,
                        int64_t columns, int64_t column_stride, float* to, int64_t width) {
  std::array<int64_t, max_block_rows> lines;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (int64_t j = 0; j < columns; ++j) lines.data()[j] = j * column_stride;
  const RoundedLines source{backend.loops<RoundedLoops<float>>(), b, lines.data(), columns, offsets, depth};
  const int64_t pairs = backend.matrix_unit().pairs(depth);
  if (source.lie_across()) return source.write_across(pairs, to, width);
  write_transposed(backend, source, false, pairs, to, width);
}

int64_t rounded_block_space(const MatrixUnit& unit, int64_t depth) {
  return round_up(unit.blocking.block_rows + GemmLoops<float>::group, unit.blocking.lanes) *
         pitch_of_rounded_rows(unit.pairs(depth));
}

void multiply_rounded(CpuBackend& backend, GemmBlock<float> block, float* space) {
  const MatrixUnit& unit = backend.matrix_unit();
  const RoundedLines source{
      backend.loops<RoundedLoops<float>>(), block.a, block.a_rows, block.rows, block.a_depth, block.depth};
  const int64_t pairs = unit.pairs(block.depth);
  const int64_t pitch = pitch_of_rounded_rows(pairs);
  if (source.lie_across()) {
    write_transposed(backend, source, true, pairs, space, pitch);
  } else {
    source.write_along(pairs, space, pitch);
  }
  std::array<int64_t, max_block_rows> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (int64_t r = 0; r < max_block_rows; ++r) rows.data()[r] = r * pitch;
  block.a = space;
  block.a_rows = rows.data();
  block.a_depth = consecutive_offsets.data();
  block.depth = pairs;
  unit.multiply(backend, block);
}

}  // namespace reel::cpu_backend
