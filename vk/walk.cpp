#include "walk.hpp"

#include <algorithm>

namespace reel::vk {

AnyWalk::AnyWalk(const Shape& shape, Tensors tensors) : operands_(tensors.size()) {
  std::array<Axis, max_rank> axes{};
  for (std::size_t i = 0; i < operands_; ++i) {
    const Tensor& tensor = *tensors.begin()[i];
    if (!tensor.defined()) continue;
    offsets_.at(i) = tensor.layout().offset;
    const Strides strides = broadcast_strides(tensor.layout(), shape.size());
    for (int axis = 0; axis < shape.size(); ++axis)
      axes[static_cast<std::size_t>(axis)].strides[i] = strides[axis];
  }
  for (int axis = 0; axis < shape.size(); ++axis)
    add({shape[axis], axes[static_cast<std::size_t>(axis)].strides});
}

void AnyWalk::add(const Axis& axis) {
  if (axis.size == 1) return;
  Axis& last = axes_[rank_ - 1];
  const auto continues = [&](std::int64_t outer, std::int64_t inner) { return outer == inner * axis.size; };
  if (last.size == 1 || std::ranges::equal(last.strides, axis.strides, continues)) {
    last = {last.size * axis.size, axis.strides};
  } else {
    axes_.at(rank_++) = axis;
  }
}

std::int64_t AnyWalk::size() const noexcept {
  std::int64_t size = 1;
  for (const Axis& axis : axes()) size *= axis.size;
  return size;
}

std::uint32_t AnyWalk::moving() const noexcept {
  std::uint32_t mask = 0;
  for (std::size_t i = 0; i < operands_; ++i) mask |= inner().strides[i] != 0 ? 1U << i : 0;
  return mask;
}

bool AnyWalk::packs() const noexcept {
  for (std::size_t i = 0; i < operands_; ++i) {
    if (inner().strides[i] == 0) continue;
    const auto aligned = [&](const Axis& axis) { return axis.strides[i] % 4 == 0; };
    if (inner().strides[i] != 1 || offsets_[i] % 4 != 0 ||
        !std::ranges::all_of(axes().first(rank_ - 1), aligned))
      return false;
  }
  return inner().size % 4 == 0;
}

}  // namespace reel::vk
