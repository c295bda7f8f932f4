#pragma once

#include <span>
#include <string_view>

#include <reel/kernels/view.hpp>
#include <reel/ops/index.hpp>

namespace reel::detail {

/// What subscripts choose of a tensor, and the shape that they give it.
struct Selection {
  kernels::Slice region;
  Shape shape;
};

Selection resolve_subscripts(std::string_view op, const Tensor& x, std::span<const Subscript> subscripts);

}  // namespace reel::detail
