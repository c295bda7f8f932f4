#include "matrix_unit.hpp"

#include <algorithm>
#include <array>

#include <reel/detail/platform.hpp>

#include "../backend.hpp"
#include "../simd/copy.hpp"
#include "../simd/rounded.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

#if defined(__x86_64__)
/// In assembly: the intrinsics take no template arguments, and GCC 12's do not say what memory they read.
struct AmxInstructions {
  /// Palette 1, with eight registers of 16 rows of 64 bytes.
  static void configure() {
    struct alignas(64) Configuration {
      std::uint8_t palette;
      std::array<std::uint8_t, 15> start_row_and_reserved;
      std::array<std::uint16_t, 16> row_bytes;
      std::array<std::uint8_t, 16> rows;
    };
    static_assert(sizeof(Configuration) == 64);
    static constexpr Configuration configuration{
        1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    asm volatile("ldtilecfg %0" : : "m"(configuration));
  }
  static void release() { asm volatile("tilerelease"); }

  template <int Tile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" : : "n"(Tile));
  }
  template <int Tile>
  static void load(const std::uint32_t* from, int64_t stride) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0" : : "n"(Tile), "r"(from), "r"(4 * stride) : "memory");
  }
  template <int Tile>
  static void store(float* to, int64_t stride) {  // NOLINT(readability-non-const-parameter)
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)" : : "n"(Tile), "r"(to), "r"(4 * stride) : "memory");
  }
  template <int Sums, int A, int B>
  static void multiply() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sums), "n"(A), "n"(B));
  }
};
#endif

int64_t pairs_for(int64_t depth) { return round_up(depth, 2 * pair_step) / 2; }

}  // namespace

std::string_view matrix_unit_name(Isa isa) {
  if (isa != Isa::avx512) return "";
  const detail::platform::X86Features features = detail::platform::x86_features();
  return features.amx_bfloat16 ? "AMX" : features.avx512_bfloat16 ? "AVX512-BF16" : "";
}

MatrixUnit open_matrix_unit([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  const std::string_view name = matrix_unit_name(isa);
  if (name == "AMX" && detail::platform::request_amx())
    return {multiply_by_tile_registers<AmxInstructions>, AmxInstructions::configure, AmxInstructions::release,
            true};
  if (!name.empty()) return {RoundedLoops<float>::get<Isa::avx512>().multiply};
#endif
  return {};
}

int64_t RoundedBlocks::space(int64_t depth, int64_t columns) {
  return pairs_for(depth) * (2 * tile_size + round_up(columns, tile_size));
}

RoundedBlocks::RoundedBlocks(CpuBackend& backend, int64_t depth, void* space)
    : backend_(backend),
      spare_(static_cast<std::uint32_t*>(space)),
      a_(spare_ + pairs_for(depth) * tile_size),
      b_(a_ + pairs_for(depth) * tile_size) {}

void RoundedBlocks::pack(const float* from, const int64_t* lines, int64_t count, const int64_t* depths,
                         int64_t depth, bool across, std::uint32_t* to) const {
  const auto& loops = backend_.loops<RoundedLoops<float>>();
  const int64_t pairs = pairs_for(depth);
  // It reads along whichever axis is consecutive, and transposes the pairs if that was the other.
  const bool reads_across = std::adjacent_find(lines, lines + count, [](int64_t a, int64_t b) {
                              return b != a + 1;
                            }) == lines + count;
  std::uint32_t* packed = reads_across == across ? to : spare_;
  if (reads_across) {
    loops.pack_across(from + lines[0], count, depths, depth, pairs, packed);
  } else {
    loops.pack_lines(from, lines, count, depths, depth, pairs, packed);
  }
  if (packed == to) return;
  const int64_t rows = reads_across ? pairs : tile_size;
  const int64_t columns = reads_across ? tile_size : pairs;
  backend_.loops<CopyLoops<float>>().transpose(reinterpret_cast<const float*>(packed), columns,
                                               reinterpret_cast<float*>(to), rows, rows, columns);
}

void RoundedBlocks::pack_b(const GemmBlock<float>& block, const float* b, const int64_t* depths,
                           int64_t column_stride) const {
  std::array<int64_t, tile_size> lines{};
  for (int64_t j = 0; j < tile_size; ++j) lines.data()[j] = j * column_stride;
  for (int64_t column = 0; column < block.columns; column += tile_size) {
    pack(b + column * column_stride, lines.data(), std::min(tile_size, block.columns - column), depths,
         block.depth, true, b_ + column * pairs_for(block.depth));
  }
}

void RoundedBlocks::multiply(const GemmBlock<float>& block) const {
  const MatrixUnit unit = backend_.matrix_unit();
  const int64_t pairs = pairs_for(block.depth);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  alignas(detail::platform::alignment) std::array<float, tile_size * tile_size> sums;
  if (unit.acquire != nullptr) unit.acquire();
  for (int64_t row = 0; row < block.rows; row += tile_size) {
    pack(block.a, block.a_rows + row, std::min(tile_size, block.rows - row), block.a_depth, block.depth,
         false, a_);
    for (int64_t column = 0; column < block.columns; column += tile_size) {
      unit.multiply(a_, b_ + column * pairs, pairs, sums.data());
      backend_.loops<RoundedLoops<float>>().store_tile(block, sums.data(), row, column);
    }
  }
  if (unit.release != nullptr) unit.release();
}

}  // namespace reel::cpu_backend
