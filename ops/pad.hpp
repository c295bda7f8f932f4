#pragma once

#include <span>
#include <string_view>

#include <reel/ops/pad.hpp>

namespace reel::detail {

/// `shape` with a margin around each axis. Bad margins are reported under the name `op`.
Shape padded_shape(std::string_view op, const Shape& shape, std::span<const Margin> margins);

}  // namespace reel::detail
