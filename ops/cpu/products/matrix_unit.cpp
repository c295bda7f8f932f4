#include "matrix_unit.hpp"

#include <array>

#include <reel/detail/platform.hpp>

#include "../backend.hpp"
#include "tile_registers.hpp"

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
  static void load(const float* from, int64_t stride) {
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

}  // namespace

std::string_view matrix_unit_name(Isa isa) {
  if (isa != Isa::avx512) return "";
  const detail::platform::X86Features features = detail::platform::x86_features();
  return features.amx_bfloat16 ? "AMX" : features.avx512_bfloat16 ? "AVX512-BF16" : "";
}

MatrixUnit open_matrix_unit(const CpuBackend& backend) {
  const std::string_view name = matrix_unit_name(backend.isa());
#if defined(__x86_64__)
  if (name == "AMX" && detail::platform::request_amx()) return tile_register_unit<AmxInstructions>;
#endif
  return name.empty() ? MatrixUnit() : vector_unit(backend);
}

MatrixUnit vector_unit(const CpuBackend& backend) {
  const auto multiply = [](const CpuBackend& on, const GemmBlock<float>& block) {
    on.loops<GemmLoops<float>>().multiply_pairs(block);
  };
  const GemmBlocking& blocking = backend.loops<GemmLoops<float>>();
  MatrixUnit unit{multiply, blocking};
  unit.blocking.block_elements *= 2;
  return unit;
}

}  // namespace reel::cpu_backend
