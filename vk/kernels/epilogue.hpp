#pragma once

#include <functional>

#include <reel/kernels/epilogue.hpp>
#include <reel/kernels/fused.hpp>

#include "shaders.hpp"
#include "stretches.hpp"

namespace reel::vk {

/// What a product's shader can do before it stores: `activation(sum scale + shift + residual)`. That covers a
/// folded batch norm and a residual block. The tensors are dense or absent: one value for each column, but
/// for the residual.
struct Epilogue {
  kernels::Epilogue activation{};
  Tensor scale{};
  Tensor shift{};
  Tensor residual{};

  /// For a stretch of the result.
  Epilogue operator()(const Stretch& s) const { return {activation, scale, shift, s(residual)}; }
  /// Whether a shader can take four elements at a time from it and from `y`, in rows of `length`.
  bool packs(std::int64_t length, const Tensor& y) const {
    return vk::packs(length, {&y, &scale, &shift, &residual});
  }
  /// These refer to its tensors.
  spirv::common::Epilogue arguments() const;
  /// The same with ops.
  Tensor apply(Tensor sums) const;
};

/// Runs a `kernels::FusedProduct`, whose `product` fills the call's output with the epilogue that it is
/// given. A program of another form than an `Epilogue` takes a dispatch of its own.
void run_with_program(const kernels::Program& program, const KernelCall& call,
                      const std::function<void(const Epilogue&, const KernelCall&)>& product);

}  // namespace reel::vk
