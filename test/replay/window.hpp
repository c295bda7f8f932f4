#pragma once

#include "request.hpp"

namespace reel::replay {

/// The changes, for `run_node`, that put the strides, dilations, size and padding of a sliding window into
/// TensorFlow's forms.
Json window_attributes(const Request& r);

}  // namespace reel::replay
