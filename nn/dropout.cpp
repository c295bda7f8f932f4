#include <reel/nn/dropout.hpp>

#include <reel/ops/dropout.hpp>

#include "layer_support.hpp"

namespace reel::nn {

Dropout::Dropout(double rate, const DropoutOptions& options)
    : rate_(share("Dropout", "the rate", rate)), options_(options) {}

Tensor Dropout::forward(const Tensor& x, Mode mode) const {
  if (mode == inference) return x;
  Shape noise = x.shape();
  for (int axis = options_.whole_channels ? spatial_rank("Dropout", x) : 0; axis > 0; --axis) noise[axis] = 1;
  return dropout(x, rate_, {noise});
}

}  // namespace reel::nn
