#pragma once

#include <concepts>
#include <string_view>
#include <vector>

#include <reel/tensor.hpp>

namespace reel {

/// A sum of products in Einstein's notation, as in NumPy: `einsum("bij,bjk->bik", a, b)`. Each letter names
/// an axis; one that the output lacks is summed over, and one that an operand repeats takes a diagonal. `...`
/// stands for an operand's other axes. Those, and axes of size 1, broadcast. Without `->`, the output has the
/// axes of `...` and then the letters that occur once, capitals first, in alphabetical order. Operands are
/// contracted in pairs by `matmul`, in an order that keeps intermediate results small.
REEL_API Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

/// The same, with the operands listed.
template <std::convertible_to<Tensor>... More>
Tensor einsum(std::string_view equation, const Tensor& first, const More&... more) {
  return einsum(equation, std::vector<Tensor>{first, Tensor(more)...});
}

}  // namespace reel
