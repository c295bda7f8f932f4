#include <reel/kernels/elementwise.hpp>

#include <bit>

#include "kernels.hpp"

namespace reel::vk {
namespace {

const auto& shader_of(kernels::Formula formula, bool real) {
  if (!real) return spirv::elementwise_int;
  return row_of(formula).cost == kernels::Cost::cheap ? spirv::elementwise_simple : spirv::elementwise;
}

/// `piece` is the result and then the operands.
void map_piece(const kernels::Elementwise& kernel, Inputs piece) {
  const std::string_view op = row_of(kernel.formula).name;
  const Tensor& y = piece[0];
  const bool real = kernel.dtype != DType::boolean && is_real(op, kernel.dtype);
  const auto number = [&](std::size_t i) -> argument::Uint {
    if (real) return std::bit_cast<std::uint32_t>(static_cast<float>(kernel.constants[i]));
    return static_cast<std::int64_t>(kernel.constants[i]);
  };
  unsigned tensors = 0;
  unsigned bools = 0;
  for (int i = 1; i < piece.size(); ++i) {
    if (!piece.has(i)) continue;
    const unsigned bit = 1U << static_cast<unsigned>(i - 1);
    tensors |= bit;
    if (piece[i].dtype() == DType::boolean) bools |= bit;
  }
  const Walk walk(y.shape(), piece[1], piece[2], piece[3], piece[4]);
  const bool packed = walk.packs() && packs(y.size(), {&y});
  Launch(op, y, shader_of(kernel.formula, real),
         {.first = piece[1],
          .second = piece[2],
          .third = piece[3],
          .fourth = piece[4],
          .numbers = {number(0), number(1), number(2), number(3)},
          .formula = kernel.formula,
          .tensors = tensors,
          .bools = bools,
          .moving = packed ? walk.moving() : 0,
          .walk = walk})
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
