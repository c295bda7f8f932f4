#pragma once

#include <algorithm>
#include <cstdint>

#include <reel/detail/sizes.hpp>
#include <reel/kernels/conv.hpp>

// Along one axis, each kernel of a convolution has the same form: each target sums terms, and each pair of a
// target and a term reads one position of a source image.
//
//   solved for   targets            terms              source
//   y            output positions   taps               x
//   dx           input positions    taps               dy
//   dfilter      taps               output positions   x
namespace reel::cpu_backend {

/// The operand that a kernel of a convolution computes.
enum class Solved : std::uint8_t { y, dx, dfilter };

/// The positions `first + i * step` for i below `count`. Each step moves on by `source_step` in the source.
struct Progression {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
  std::int64_t source_step = 1;

  /// `length` of them, from number `begin` on.
  Progression part(std::int64_t begin, std::int64_t length) const {
    return {first + begin * step, length, step, source_step};
  }
};

/// Targets that all have the same terms.
struct Pairing {
  Progression targets;
  Progression terms;
  /// Where the first target meets the first term.
  std::int64_t source = 0;
  /// It stands for this many pairings, each with its targets and terms one position further on.
  std::int64_t phases = 1;

  /// The end of what it reads of the source.
  std::int64_t source_end() const {
    return source + (targets.count - 1) * targets.source_step + (terms.count - 1) * terms.source_step + 1;
  }
};

/// For dx, the input positions `offset + q * stride`, which are a phase of the stride. All of them meet the
/// same taps, so no multiplication is spent on the gaps between strides. It includes the next phases that are
/// alike.
Pairing phase_of(const kernels::WindowAxis& axis, std::int64_t offset);

inline std::int64_t source_size(const kernels::WindowAxis& axis, Solved solved) {
  return solved == Solved::dx ? axis.output : axis.input;
}

/// Calls `f` with parts of `whole` that cover its targets, and have only the terms within a source of `size`.
template <class F>
void for_each_inside(const Pairing& whole, std::int64_t size, const F& f) {
  using detail::ceil_div;
  const Progression& targets = whole.targets;
  const Progression& terms = whole.terms;
  for (std::int64_t i = 0; i < targets.count;) {
    const std::int64_t source = whole.source + i * targets.source_step;
    std::int64_t length = targets.count - i;
    // How many terms lie below `limit`. The part ends where the last of them reaches it.
    const auto terms_below = [&](std::int64_t limit) {
      const std::int64_t below =
          std::min(ceil_div(std::max<std::int64_t>(limit - source, 0), terms.source_step), terms.count);
      const std::int64_t last = source + (below - 1) * terms.source_step;
      if (below > 0) length = std::min(length, ceil_div(limit - last, targets.source_step));
      return below;
    };
    const std::int64_t skipped = terms_below(0);
    const std::int64_t inside = terms_below(size) - skipped;
    f(Pairing{targets.part(i, length), terms.part(inside > 0 ? skipped : 0, inside),
              inside > 0 ? source + skipped * terms.source_step : 0, whole.phases});
    i += length;
  }
}

/// What becomes of the pairs whose source is padding.
enum class Borders : std::uint8_t {
  padded,   ///< They read zeros, from a padded copy of the source. That makes for few and large products.
  skipped,  ///< They are left out, so targets near the border get pairings of their own.
};

/// Calls `f` with pairings that cover the targets of `axis`.
template <class F>
void for_each_pairing(const kernels::WindowAxis& axis, Solved solved, Borders borders, const F& f) {
  const auto take = [&](const Pairing& whole) {
    borders == Borders::padded ? f(whole) : for_each_inside(whole, source_size(axis, solved), f);
  };
  const Progression outputs{0, axis.output, 1, axis.stride};
  const Progression taps{0, axis.size, 1, axis.dilation};
  if (solved == Solved::y) return take({outputs, taps, -axis.before});
  if (solved == Solved::dfilter) return take({taps, outputs, -axis.before});
  for (std::int64_t offset = 0; offset < std::min(axis.stride, axis.input);) {
    const Pairing phase = phase_of(axis, offset);
    take(phase);
    offset += phase.phases;
  }
}

/// Whether every window lies within the input.
inline bool is_unpadded(const kernels::ConvGeometry& geometry) {
  return std::ranges::all_of(geometry.window.axes, [](const kernels::WindowAxis& axis) {
    return axis.before <= 0 && axis.source(axis.output - 1, axis.size - 1) < axis.input;
  });
}

/// Whichever costs less. It follows from the sizes alone.
Borders choose_borders(const kernels::ConvGeometry& geometry, Solved solved);

}  // namespace reel::cpu_backend
