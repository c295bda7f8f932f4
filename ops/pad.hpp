#pragma once

#include <string_view>
#include <vector>

#include <reel/ops/pad.hpp>

namespace reel::detail {

/// `shape` with a margin around each axis. Bad margins are reported under the name `op`.
Shape padded_shape(std::string_view op, const Shape& shape, const std::vector<Margin>& margins);

}  // namespace reel::detail
