#include <reel/kernels/elementwise.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

const Shader& shader_of(const kernels::Elementwise& kernel) {
  if (kernel.dtype != DType::float32) return spirv::elementwise_int;
  return row_of(kernel.formula).cost == kernels::Cost::cheap ? spirv::elementwise_simple : spirv::elementwise;
}

/// `piece` is the result and then the operands.
void map_piece(const kernels::Elementwise& kernel, Inputs piece) {
  const Tensor& y = piece[0];
  const bool real = kernel.dtype == DType::float32;
  Launch launch(row_of(kernel.formula).name, y, shader_of(kernel));
  launch.inputs(piece[1], piece[2], piece[3], piece[4]);
  unsigned tensors = 0;
  unsigned bools = 0;
  unsigned bit = 1;
  for (int i = 1; const double number : kernel.constants) {
    real ? launch.parameters(number) : launch.parameters(static_cast<std::int64_t>(number));
    tensors |= piece.has(i) ? bit : 0;
    bools |= piece.has(i) && piece[i].dtype() == DType::boolean ? bit : 0;
    bit <<= 1U;
    ++i;
  }
  const Walk walk(y.shape(), {&piece[1], &piece[2], &piece[3], &piece[4]});
  const bool packed = walk.packs() && packs(y.size(), {&y});
  launch.constants(kernel.formula, tensors, bools, packed ? walk.moving() : 0)
      .walk(walk)
      .packed(packed)
      .store(y);
}

void map(const kernels::Elementwise& kernel, const KernelCall& call) {
  const auto operand = [&](int i) { return &optional(call.inputs, i); };
  in_pieces({call.outputs.data(), operand(0), operand(1), operand(2), operand(3)},
            [&](Inputs piece) { map_piece(kernel, piece); });
}

}  // namespace

void add_elementwise_kernels(KernelTable& table) {
  kernels::for_each_row([&]<class K>(const K& /*row*/) {
    table.add<K>([](const K& kernel, const KernelCall& call) { map(kernel, call); },
                 {.dtypes = numbers | DTypeSet{DType::boolean}, .strided = true});
  });
}

}  // namespace reel::vk
