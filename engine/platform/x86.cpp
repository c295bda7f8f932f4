#include <reel/detail/platform.hpp>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace reel::detail::platform {

#if defined(__x86_64__)
namespace {

/// The answer of CPUID, or zeros for a leaf that the processor lacks.
struct Leaf {
  Leaf(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx); }
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

template <unsigned... Bit>
bool has_bits(unsigned word) {
  return ((word >> Bit & 1U) && ...);
}

/// XCR0: the kinds of registers that the system saves when it switches threads.
unsigned saved_registers() {
  unsigned low = 0;
  unsigned high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

X86Features x86_features() noexcept {
  // NOLINTBEGIN(readability-isolate-declaration): a line for each register.
  constexpr unsigned fma = 12, xgetbv = 27, avx = 28, f16c = 29;
  constexpr unsigned xmm = 1, ymm = 2, masks = 5, zmm = 6, upper_zmm = 7;
  constexpr unsigned avx2 = 5, f = 16, dq = 17, cd = 28, bw = 30, vl = 31;
  constexpr unsigned amx_bf16 = 22, amx_tile = 24;
  constexpr unsigned avx512_bf16 = 5;
  // NOLINTEND(readability-isolate-declaration)
  X86Features features;
  if (!has_bits<fma, xgetbv, avx, f16c>(Leaf(1, 0).ecx)) return features;
  const unsigned saved = saved_registers();
  const Leaf extended(7, 0);
  features.avx2 = has_bits<xmm, ymm>(saved) && has_bits<avx2>(extended.ebx);
  features.avx512 =
      features.avx2 && has_bits<masks, zmm, upper_zmm>(saved) && has_bits<f, dq, cd, bw, vl>(extended.ebx);
  features.avx512_bfloat16 = features.avx512 && extended.eax > 0 && has_bits<avx512_bf16>(Leaf(7, 1).eax);
  features.amx_bfloat16 = features.avx512_bfloat16 && has_bits<amx_bf16, amx_tile>(extended.edx);
  return features;
}
#else
X86Features x86_features() noexcept { return {}; }
#endif

}  // namespace reel::detail::platform
