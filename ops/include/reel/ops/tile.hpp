#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// `x` laid side by side `repeats[i]` times along each axis i. There must be one count for each axis.
REEL_API Tensor tile(const Tensor& x, const Dims& repeats);

}  // namespace reel
