#pragma once

#include <cstdint>

namespace reel::cpu_backend {

/// The instruction sets that the files of this folder are each built for. `baseline` is SSE2 or NEON.
///
/// A family of loops is a struct of function pointers with a member `template <Isa> static const Loops&
/// get()`, which its source file defines. Those files work on raw pointers, and keep everything else in an
/// unnamed namespace: an inline function that they left behind could be the copy that the linker keeps, and
/// crash an older processor.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

}  // namespace reel::cpu_backend
