#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (parts of one dtype...) -> the parts one after the other along `axis`.
struct Concat {
  static constexpr std::string_view name = "concat";
  int axis = 0;
  TensorSpec infer(Inputs inputs) const;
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
