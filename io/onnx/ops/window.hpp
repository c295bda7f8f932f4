#pragma once

#include "../op.hpp"

namespace reel::io::onnx {

/// The convolution that a node describes, of channels-last images with an OIHW filter and an optional bias.
using Convolution = std::function<Tensor(const Tensor& images, const Tensor& filter, const Tensor& bias)>;
Convolution convolution_of(const Node& node);

}  // namespace reel::io::onnx
