#include <reel/nn/loss.hpp>

#include <reel/detail/message.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/softmax.hpp>

namespace reel::nn {
namespace {

Tensor reduce(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::sum ? sum(losses) : mean(losses);
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options) {
  return reduce(sparse_softmax_cross_entropy(logits, labels), options.reduction);
}

Tensor mean_squared_error(const Tensor& prediction, const Tensor& target, const LossOptions& options) {
  if (prediction.shape() != target.shape()) {
    detail::fail("mean_squared_error", "the prediction has shape ", prediction.shape(),
                 ", but the target has shape ", target.shape());
  }
  return reduce(squared_difference(prediction, target), options.reduction);
}

}  // namespace reel::nn
