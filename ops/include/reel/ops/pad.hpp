#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include <reel/tensor.hpp>

namespace reel {

/// How many elements are added to, or taken from, the two ends of one axis.
struct Margin {
  /// At the start.
  std::int64_t before = 0;
  /// At the end.
  std::int64_t after = 0;
};

/// What `pad` puts around `a b c`.
enum class PadMode : std::uint8_t {
  constant,   ///< `PadOptions::value`.
  reflect,    ///< `c b | a b c | b a`: a margin must be shorter than its axis.
  symmetric,  ///< `b a | a b c | c b`: a margin may be as long as its axis.
  edge,       ///< `a a | a b c | c c`
  wrap,       ///< `b c | a b c | a b`, as often as the margin takes.
};

/// What `pad` fills the margins with.
struct PadOptions {
  /// A constant, or some of the elements again.
  PadMode mode = PadMode::constant;
  /// For `PadMode::constant`; converted as by `cast`.
  double value = 0;
};

/// `x` with a margin around each axis: `pad(matrix, {{1, 1}, {0, 2}})`.
REEL_API Tensor pad(const Tensor& x, const std::vector<Margin>& margins, const PadOptions& options = {});
/// The same, without the `malloc` of a vector.
REEL_API Tensor pad(const Tensor& x, std::initializer_list<Margin> margins, const PadOptions& options = {});

}  // namespace reel
