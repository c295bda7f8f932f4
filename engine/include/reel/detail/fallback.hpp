#pragma once

#include <string_view>

#include <reel/tensor.hpp>

namespace reel::detail {

/// Says that `op` is about to work on the values of `tensor` on the host. On a device with memory of its own,
/// that counts as a fallback, and strict mode refuses it.
REEL_API void count_host_work(std::string_view op, const Tensor& tensor);

}  // namespace reel::detail
