#include <reel/nn/metrics.hpp>

#include <algorithm>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/sort.hpp>
#include <reel/ops/view.hpp>

namespace reel::nn {
namespace {

void check_labels(std::string_view op, const Tensor& scores, const Tensor& labels) {
  if (!dtypes::indices.contains(labels.dtype()))
    detail::fail(op, "labels are ", labels.dtype(), "; expected ", dtypes::indices);
  if (scores.rank() == 0 || labels.shape() != scores.shape().slice(0, scores.rank() - 1)) {
    detail::fail(op, "labels have shape ", labels.shape(), "; expected one for each row of scores of shape ",
                 scores.shape());
  }
}

}  // namespace

Tensor accuracy(const Tensor& scores, const Tensor& labels) {
  check_labels("accuracy", scores, labels);
  return mean(equal(argmax(scores, -1), cast(labels, DType::int32)));
}

Tensor top_k_accuracy(const Tensor& scores, const Tensor& labels, std::int64_t k) {
  check_labels("top_k_accuracy", scores, labels);
  if (k < 1) detail::fail("top_k_accuracy", "k is ", k, "; expected 1 or more");
  return mean(in_top_k(scores, labels, std::min(k, scores.shape(-1))));
}

Tensor confusion_matrix(const Tensor& predictions, const Tensor& labels, std::int64_t classes) {
  if (!dtypes::indices.contains(predictions.dtype()) || !dtypes::indices.contains(labels.dtype()) ||
      predictions.shape() != labels.shape()) {
    detail::fail("confusion_matrix", "predictions are ", predictions.dtype(), " ", predictions.shape(),
                 " and labels are ", labels.dtype(), " ", labels.shape(), "; expected integers of one shape");
  }
  const Tensor cells =
      stack({cast(flatten(labels), DType::int64), cast(flatten(predictions), DType::int64)}, 1);
  return scatter_nd(cells, ones({labels.size()}, {DType::int32, labels.device()}), {classes, classes});
}

}  // namespace reel::nn
