#pragma once

#include <string_view>

#include <reel/default_float.hpp>
#include <reel/ops/cast.hpp>

#include "check.hpp"

namespace reel::detail {

/// `to_real`, which also takes uint8: the dtype that decoded images come in.
inline Tensor real_pixels(std::string_view op, const Tensor& images) {
  return images.dtype() == DType::uint8 ? cast(images, default_float()) : to_real(op, images);
}

}  // namespace reel::detail
