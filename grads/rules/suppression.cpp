#include <vector>

#include <reel/kernels/suppression.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

/// `exp(-sum of iou^2 / (2 sigma))`, over the boxes before each.
std::vector<Tensor> overlap_decay(const kernels::OverlapDecay& kernel, std::span<const Tensor> inputs) {
  const Tensor& boxes = inputs[0];
  Operand area = 1;
  Operand intersection = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const Tensor a = slice(boxes, {0, axis}, {-1, 1});
    const Tensor b = slice(boxes, {0, axis + 2}, {-1, 1});
    const Tensor low = minimum(a, b);
    const Tensor high = maximum(a, b);
    area = area * (high - low);
    intersection = intersection * relu(minimum(high, transpose(high)) - maximum(low, transpose(low)));
  }
  const Tensor iou =
      intersection / where(intersection > 0, area + transpose(area.tensor()) - intersection, 1);

  const Tensor place = arange(boxes.shape(0), {.device = boxes.device()});
  return {exp(sum(where(place < expand_dims(place, 1), square(iou), 0), 1) * (-0.5 / kernel.sigma))};
}

}  // namespace

void detail::register_suppression_gradients() {
  mark_not_differentiable<kernels::NonMaxSuppression>();
  register_gradient_of_definition<kernels::OverlapDecay, overlap_decay>();
}

}  // namespace reel
