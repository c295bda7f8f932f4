#include <reel/ops/suppression.hpp>

#include <algorithm>
#include <cmath>

#include <reel/kernels/suppression.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "fit.hpp"

namespace reel {
namespace {

using detail::fail;
using kernels::NonMaxSuppression;

std::array<Tensor, 3> pick(const Tensor& boxes, const Tensor& scores, const NonMaxSuppression& kernel) {
  const DType dtype = detail::real_dtype(NonMaxSuppression::name, {&boxes, &scores});
  return run(kernel, cast(stop_gradient(boxes), dtype), cast(stop_gradient(scores), dtype));
}

}  // namespace

std::array<TensorSpec, 3> NonMaxSuppression::infer(Inputs inputs) const {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const Shape& shape = inputs[0].shape();
  if (shape.size() != 2 || shape[1] != 4 || shape[0] > most)
    fail(name, "boxes has shape ", shape, "; expected [count, 4], with a count that fits int32");
  detail::check_shape(name, "scores", inputs[1], {shape[0]});
  if (limit < 0) fail(name, "the limit is ", limit, "; expected 0 or more");
  if (!(options.iou_threshold >= 0 && options.iou_threshold <= 1))
    fail(name, "iou_threshold is ", options.iou_threshold, "; expected 0 to 1");
  if (std::isnan(options.score_threshold)) fail(name, "score_threshold is NaN; expected a number");
  if (!(options.soft_sigma >= 0)) fail(name, "soft_sigma is ", options.soft_sigma, "; expected 0 or more");
  const Shape picked{std::min(limit, shape[0])};
  return {{{picked, DType::int32},
           {picked, detail::common_dtype(name, inputs, dtypes::floats)},
           {{}, DType::int32}}};
}

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, std::int64_t limit,
                           const SuppressionOptions& options) {
  const auto [indices, decays, count] = pick(boxes, scores, {limit, options});
  return detail::fit(indices, 0, count.item<std::int64_t>());
}

PaddedBoxes non_max_suppression_padded(const Tensor& boxes, const Tensor& scores, std::int64_t limit,
                                       const SuppressionOptions& options) {
  const auto [indices, decays, count] = pick(boxes, scores, {limit, options});
  return {detail::fit(indices, 0, limit), count};
}

ScoredBoxes non_max_suppression_with_score(const Tensor& boxes, const Tensor& scores, std::int64_t limit,
                                           const SuppressionOptions& options) {
  const auto [padded, decays, count] = pick(boxes, scores, {limit, options});
  const Tensor indices = detail::fit(padded, 0, count.item<std::int64_t>());
  const Tensor plain = cast(gather(scores, indices), decays.dtype());
  if (options.soft_sigma == 0) return {indices, plain};

  const Tensor picked = cast(gather(boxes, indices), decays.dtype());
  Tensor decay = slice(decays, {0}, indices.shape());
  record(kernels::OverlapDecay{options.soft_sigma}, {&picked, 1}, {&decay, 1});
  return {indices, plain * decay};
}

}  // namespace reel
