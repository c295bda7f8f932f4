#include "stretches.hpp"

namespace reel::vk {

Tensor Stretch::operator()(const Tensor& x) const {
  if (is_whole() || !x.defined()) return x;
  const std::int64_t row = x.size() / total;
  return storage::view(x, {{rows, row}, {row, 1}, x.layout().offset + first * row});
}

std::int64_t bindable_rows(std::int64_t rows, Tensors tensors) {
  // A binding starts on a multiple of `alignment`, and ends on a whole vec4.
  const std::int64_t room = traits_of(**tensors.begin()).max_binding_bytes - alignment - 16;
  std::int64_t most = rows;
  for (const Tensor* x : tensors) {
    if (!fits(*x)) most = std::min(most, std::max<std::int64_t>(room / (detail::byte_size(*x) / rows), 1));
  }
  if (most == rows || most < 4) return most;
  // Stretches of even length, each of which starts on a whole vec4.
  return round_up(ceil_div(rows, ceil_div(rows, most / 4 * 4)), 4);
}

}  // namespace reel::vk
