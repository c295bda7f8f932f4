#pragma once

#include <optional>

#include <reel/kernels/conv.hpp>
#include <reel/kernels/elementwise.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/ops/activation.hpp>

namespace reel::kernels {

/// An activation that a product applies to each result before it is stored. Only those qualify whose slope
/// can be told from their value, since the sums themselves are gone.
struct REEL_API Epilogue {
  Activation::Kind kind = Activation::Kind::none;
  /// The slope of `leaky_relu`, which is positive.
  double alpha = 0;

  /// The epilogue that does the work of `activation`, if there is one and there is any work.
  static std::optional<Epilogue> of(const Activation& activation);
  /// The same for an element-wise call whose operands, but for the first, are numbers.
  static std::optional<Epilogue> of(const Elementwise& row);

  /// Whether it does anything.
  bool active() const noexcept { return kind != Activation::Kind::none; }
  /// The row of the element-wise table that computes it, with `alpha` as any second operand.
  Formula formula() const;
  /// The same as an op.
  Tensor apply(Tensor x) const;
  /// The gradient of the sums, given that of the results `y`.
  Tensor gradient(Tensor dy, const Tensor& y) const;
};

/// `MatMul` of floats, and then the epilogue.
struct ActivatedMatMul {
  static constexpr std::string_view name = "activated_matmul";
  MatMul product;
  Epilogue epilogue;
  TensorSpec infer(Inputs inputs) const { return product.infer(inputs); }
};

/// `Conv`, and then the epilogue.
struct ActivatedConv {
  static constexpr std::string_view name = "activated_conv";
  Conv product;
  Epilogue epilogue;
  TensorSpec infer(Inputs inputs) const { return product.infer(inputs); }
};

}  // namespace reel::kernels
