#include <reel/kernels/optimizer.hpp>

#include "check.hpp"

namespace reel {

std::array<TensorSpec, 3> kernels::AdamStep::infer(Inputs inputs) {
  const TensorSpec spec{inputs[0].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
  detail::check_shape(name, "m", inputs[1], spec.shape);
  detail::check_shape(name, "v", inputs[2], spec.shape);
  detail::check_shape(name, "the gradient", inputs[3], spec.shape);
  return {spec, spec, spec};
}

}  // namespace reel
