#pragma once

#include <string_view>
#include <type_traits>

#include "epilogue.hpp"
#include "launch.hpp"
#include "shaders.hpp"

namespace reel::vk {

/// How each four neighbours of an operand can be read.
enum class GemmAccess : std::uint8_t {
  scalars,  ///< One by one, each where the shader locates it.
  runs,     ///< From one address, which is not aligned. Their axis has at least four.
  quads,    ///< As one aligned vec4.
};

/// How an operand of a product lies in memory.
struct GemmOperand {
  /// Whether its neighbours in memory are steps of the depth, rather than rows of a or columns of b.
  bool along_depth = false;
  GemmAccess access = GemmAccess::scalars;
};

/// A batch of products, for a shader that ends in spirv/common/gemm.glsl.
struct Gemm {
  GemmShape shape{};
  /// Whether the result is [m, batches, n] rather than [batches, m, n].
  bool interleaved = false;
  GemmOperand a{};
  GemmOperand b{};
  /// Whether to use dot products rather than tiles.
  bool dots = false;
  Epilogue epilogue{};
  Precision precision = Precision::standard;
};

/// The rest of `multiply`, once `encoder` has the shader's own arguments.
void finish_product(Encoder& encoder, const Gemm& gemm, const Tensor& bias, const Tensor& y);

/// Runs one of the two variants of a shader, as `gemm.dots` says. `bias`, if any, and `y` are dense.
template <class Arguments>
void multiply(std::string_view op,
              const Module<Ending::none, Arguments, spirv::common::Gemm, spirv::common::GemmTiles>& tiles,
              const Module<Ending::fold, Arguments, spirv::common::Gemm, spirv::common::GemmDots>& dots,
              const std::type_identity_t<Arguments>& arguments, const Gemm& gemm, const Tensor& bias,
              const Tensor& y) {
  Encoder encoder(op, y, gemm.dots ? static_cast<const Shader&>(dots) : tiles);
  encoder.add(arguments);
  finish_product(encoder, gemm, bias, y);
}

}  // namespace reel::vk
