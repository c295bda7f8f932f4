#pragma once

#include <cstdint>
#include <string_view>

#include "../simd/gemm.hpp"
#include "../simd/matrix_tiles.hpp"

namespace reel::cpu_backend {

class CpuBackend;

/// A way to multiply tiles of bfloat16. Without `multiply` there is none.
struct MatrixUnit {
  TileProduct multiply = nullptr;
  /// Around a thread's use of it; either may be null.
  void (*acquire)() = nullptr;
  void (*release)() = nullptr;
  /// Whether a plain convolution on it is faster than Winograd's in float32.
  bool outruns_winograd = false;
};

/// "AMX" or "AVX512-BF16", if the processor has that and `isa` allows it; else empty.
std::string_view matrix_unit_name(Isa isa);
/// The best one that may be used. Only this asks the system for AMX, which makes the process's signal frames
/// larger.
MatrixUnit open_matrix_unit(Isa isa);

/// The blocks of a product on a matrix unit, for one task.
class RoundedBlocks {
 public:
  /// A block of B fills a quarter of the least second-level cache that these processors have.
  static constexpr GemmBlocking blocking{.lanes = pair_step,
                                         .panel = tile_size,
                                         .block_rows = 2 * tile_size,
                                         .block_columns = 256,
                                         .block_elements = 128 << 10};

  /// The words that a task needs.
  static std::int64_t space(std::int64_t depth, std::int64_t columns);
  RoundedBlocks(CpuBackend& backend, std::int64_t depth, void* space);

  /// B(k, j) is `b[depths[k] + j * column_stride]`.
  void pack_b(const GemmBlock<float>& block, const float* b, const std::int64_t* depths,
              std::int64_t column_stride) const;
  /// Multiplies the block's A, which is where it lies, by that.
  void multiply(const GemmBlock<float>& block) const;

 private:
  /// Packs one tile's lines as `[tile_size, pairs]`, or if `across`, as `[pairs, tile_size]`.
  void pack(const float* from, const std::int64_t* lines, std::int64_t count, const std::int64_t* depths,
            std::int64_t depth, bool across, std::uint32_t* to) const;

  CpuBackend& backend_;
  std::uint32_t* spare_;
  std::uint32_t* a_;
  std::uint32_t* b_;
};

}  // namespace reel::cpu_backend
