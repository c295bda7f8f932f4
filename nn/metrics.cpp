#include <reel/nn/metrics.hpp>

#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::nn {

Tensor accuracy(const Tensor& scores, const Tensor& labels) {
  if (!dtypes::indices.contains(labels.dtype()))
    detail::fail("accuracy", "labels are ", labels.dtype(), "; expected ", dtypes::indices);
  if (scores.rank() == 0 || labels.shape() != scores.shape().slice(0, scores.rank() - 1)) {
    detail::fail("accuracy", "labels have shape ", labels.shape(),
                 "; expected one for each row of scores of shape ", scores.shape());
  }
  return mean(equal(argmax(scores, -1), cast(labels, DType::int32)));
}

}  // namespace reel::nn
