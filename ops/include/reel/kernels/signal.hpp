#pragma once

#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (signal) -> a view in which `axis` has become `[count, length]`, whose rows start `step` apart.
struct REEL_API Frame {
  static constexpr std::string_view name = "frame";
  int axis = 0;
  std::int64_t count = 0;
  std::int64_t length = 1;
  std::int64_t step = 1;
  Layout view(const Tensor& x) const;
};

/// (frames) -> a signal of `samples` samples along `frame.axis`, each the sum of its copies in the order of
/// the frames: the adjoint of `Frame`.
struct REEL_API OverlapAdd {
  static constexpr std::string_view name = "overlap_add";
  Frame frame;
  std::int64_t samples = 0;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
