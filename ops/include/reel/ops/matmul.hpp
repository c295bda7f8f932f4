#pragma once

#include <reel/ops/activation.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// What `matmul` does besides multiplying.
struct MatmulOptions {
  /// Whether the last two axes of `a` are exchanged first.
  bool transpose_a = false;
  /// Whether the last two axes of `b` are exchanged first.
  bool transpose_b = false;
  /// Added to the product, to whose shape it must broadcast. One value for each column costs nothing.
  Tensor bias{};
  /// Applied after the bias.
  Activation activation{};
};

/// The matrix product over the last two axes; the others broadcast. As in NumPy, a vector is a row on the
/// left and a column on the right, and that axis is left out of the result.
REEL_API Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

}  // namespace reel
