#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// Which features `rotary_embedding` pairs.
struct RotaryOptions {
  /// Whether pair i is features 2i and 2i + 1, as in GPT-J. If not, it is i and i + pairs, as in Llama.
  bool interleaved = false;
};

/// `x [..., features]` with its first `2 * pairs` features turned, pair by pair, by the angles whose
/// `cosines` and `sines` are given. Those are `[..., pairs]`, and broadcast to the other axes of `x`.
REEL_API Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                                 const RotaryOptions& options = {});

}  // namespace reel
