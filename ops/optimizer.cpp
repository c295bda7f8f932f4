#include <reel/kernels/optimizer.hpp>

#include "check.hpp"

namespace reel {

TensorSpec kernels::infer_step(std::string_view name, int slots, Inputs inputs) {
  TensorSpec spec{inputs[0].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
  detail::check_shape(name, "the gradient", inputs[1], spec.shape);
  for (int i = 0; i < slots; ++i) detail::check_shape(name, "a slot", inputs[2 + i], spec.shape);
  return spec;
}

}  // namespace reel
