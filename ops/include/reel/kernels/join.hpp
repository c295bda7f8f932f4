#pragma once

#include <cstdint>
#include <span>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (parts of one dtype...) -> the parts one after the other along `axis`.
struct REEL_API Concat {
  static constexpr std::string_view name = "concat";
  int axis = 0;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const Concat&) const = default;
};

/// What `split` and `unstack` record: (x) -> consecutive views along `axis`. As one entry of the tape, k
/// parts cost one `Concat` on the way back, not k tensors of the size of x.
struct Split {
  static constexpr std::string_view name = "split";
  int axis = 0;
  /// Whether the parts have size 1 along `axis`, and come without it.
  bool drops_axis = false;
};

}  // namespace reel::kernels

// What the ops of <reel/ops/join.hpp> do after their checks, for callers that must not allocate.
namespace reel::detail {

/// Fills `parts` with the views of `kernel`. `sizes` must add up to the length of the axis; without them, the
/// number of parts must divide it.
REEL_API void cut(kernels::Split kernel, const Tensor& x, std::span<Tensor> parts,
                  std::span<const std::int64_t> sizes = {});

/// The inverse of `cut`, for one or more parts of one dtype. It may replace them.
REEL_API Tensor uncut(kernels::Split kernel, std::span<Tensor> parts);

}  // namespace reel::detail

/// Histories and caches of keys grow by a little at each step.
template <>
inline constexpr bool reel::detail::kernel_appends<reel::kernels::Concat> = true;
