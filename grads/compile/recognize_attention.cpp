// softmax(q k^T) v, with any scales on q, k and the scores, and with a mask that is added or chosen by
// `where`. It is matched backward from the last product. Its steps may differ in how they split the leading
// axes.

#include <cmath>
#include <optional>
#include <utility>

#include <reel/kernels/attention.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/kernels/softmax.hpp>

#include "passes.hpp"
#include "rewriter.hpp"

namespace reel::detail {
namespace {

using kernels::Formula;
using kernels::MatMul;

/// A score that is replaced by this or less is as good as one that this is added to.
constexpr double absorbing_score = -1e30;

bool is_plain_product(const Graph::Call* call) {
  return call != nullptr && call->kernel.is<MatMul>() && !call->kernel.as<MatMul>().transpose_a &&
         (call->inputs.size() < 3 || call->inputs[2] == Graph::absent);
}

class AttentionMatcher {
 public:
  AttentionMatcher(Rewriter& graph, const Graph::Call& last) : graph_(graph), last_(last) {}

  bool rewrite() {
    if (!is_plain_product(&last_)) return false;
    const TensorSpec result = graph_[last_.outputs[0]].spec;
    scores_ = graph_.shape(last_.inputs[0]);
    const Graph::Call* softmax = softmax_of(last_.inputs[0]);
    if (softmax == nullptr || result.shape.product() == 0 || scores_.product() == 0 ||
        batch_of(result.shape).product() != batch_of(scores_).product())
      return false;

    const Graph::Call* masking = step(softmax->inputs[0]);
    const Graph::Call* product = first_product(softmax->inputs[0]);
    // Which input of `masking` has the scores.
    std::size_t scored = 0;
    if (product != nullptr) masking = nullptr;
    for (std::size_t i = 0; product == nullptr && masking != nullptr && i < masking->inputs.size(); ++i) {
      if (masks(*masking, i)) product = first_product(masking->inputs[scored = i]);
    }
    if (product == nullptr || product->kernel.as<MatMul>().precision != last_.kernel.as<MatMul>().precision)
      return false;

    batch_ = batch_of(graph_.shape((masking != nullptr ? masking : product)->outputs[0]));
    const std::optional<int> q = operand(*product, without_scale(product->inputs[0]), false);
    const std::optional<int> k =
        operand(*product, without_scale(product->inputs[1]), !product->kernel.as<MatMul>().transpose_b);
    const std::optional<int> v = operand(last_, last_.inputs[1], last_.kernel.as<MatMul>().transpose_b);
    if (!q || !k || !v || !std::isnormal(static_cast<float>(scale_))) return false;
    if (graph_[*k].spec.dtype != result.dtype || graph_[*v].spec.dtype != result.dtype) return false;
    const int bias = masking != nullptr ? bias_of(*masking, scored) : Graph::absent;
    const TensorSpec spec{batch_.concat(matrix_of(result.shape)), result.dtype};
    const TensorSpec no_statistics{batch_.concat({result.shape[result.shape.size() - 2], 0}), result.dtype};
    const kernels::Attention kernel{.scale = scale_, .precision = last_.kernel.as<MatMul>().precision};
    graph_.replace(last_.outputs[0], graph_.emit(kernel, {*q, *k, *v, bias}, {spec, no_statistics}, *q));
    return true;
  }

 private:
  static Shape batch_of(const Shape& shape) { return shape.slice(0, shape.size() - 2); }
  static Shape matrix_of(const Shape& shape) { return shape.slice(shape.size() - 2, shape.size()); }

  bool is_like_scores(int value) const {
    const Shape& shape = graph_.shape(value);
    return shape.size() >= 2 && matrix_of(shape) == matrix_of(scores_) &&
           shape.product() == scores_.product();
  }

  /// The call that computes `value`, if both are like the scores and it has `uses` uses.
  const Graph::Call* step(int value, int uses = 1) const {
    const Graph::Call* call = graph_.source(value);
    return call != nullptr && graph_.uses(value) == uses && is_like_scores(value) &&
                   is_like_scores(call->outputs[0])
               ? call
               : nullptr;
  }

  /// It looks through `where(isnan(p), 0, p)`, which gives zeros to a query that sees no key.
  const Graph::Call* softmax_of(int weights) const {
    const Graph::Call* call = step(weights);
    if (is_row(call, Formula::Where) && call->inputs[1] == Graph::absent && as_row(call)->constants[1] == 0) {
      const Graph::Call* test = step(call->inputs[0]);
      if (!is_row(test, Formula::IsNan) || !graph_.same(test->inputs[0], call->inputs[2])) return nullptr;
      call = step(call->inputs[2], 2);
    }
    return call != nullptr && call->kernel.is<kernels::Softmax>() && !call->kernel.as<kernels::Softmax>().log
               ? call
               : nullptr;
  }

  /// Whether `call` applies a mask to its input `i`.
  static bool masks(const Graph::Call& call, std::size_t i) {
    if (is_row(&call, Formula::Add)) return call.inputs[1 - i] != Graph::absent;
    return is_row(&call, Formula::Where) && i > 0 && call.inputs[0] != Graph::absent &&
           call.inputs[3 - i] == Graph::absent && as_row(&call)->constants.at(3 - i) <= absorbing_score;
  }

  int bias_of(const Graph::Call& masking, std::size_t scored) {
    if (is_row(&masking, Formula::Add)) return masking.inputs[1 - scored];
    const kernels::Elementwise& choice = *as_row(&masking);
    const auto term = [&](std::size_t i) { return Term::of(i == scored ? 0 : choice.constants.at(i)); };
    return graph_.map(Formula::Where, {{masking.inputs[0]}, term(1), term(2)},
                      {graph_.shape(masking.inputs[0]), choice.dtype});
  }

  /// The operand of `call` and its factor, if it multiplies or divides by a number.
  static std::optional<std::pair<int, double>> scaling(const Graph::Call* call) {
    if (is_row(call, Formula::Divide) && call->inputs[1] == Graph::absent)
      return std::pair(call->inputs[0], 1 / as_row(call)->constants[1]);
    for (std::size_t i = 0; i < 2 && is_row(call, Formula::Multiply); ++i) {
      if (call->inputs[i] == Graph::absent)
        return std::pair(call->inputs[1 - i], as_row(call)->constants.at(i));
    }
    return {};
  }

  /// The product that `scores` are a multiple of, or null. That multiple becomes the scale.
  const Graph::Call* first_product(int scores) {
    scale_ = 1;
    const Graph::Call* call = step(scores);
    while (const auto scaled = scaling(call)) {
      scale_ *= scaled->second;
      call = step(scaled->first);
    }
    return is_plain_product(call) ? call : nullptr;
  }

  int without_scale(int value) {
    const auto scaled = scaling(graph_.sole_source(value));
    if (!scaled || graph_.shape(scaled->first) != graph_.shape(value)) return value;
    scale_ *= scaled->second;
    return scaled->first;
  }

  /// An operand of `product`, with the leading axes of the attention.
  std::optional<int> operand(const Graph::Call& product, int value, bool transposed) {
    Shape shape = batch_of(graph_.shape(product.outputs[0])).concat(matrix_of(graph_.shape(value)));
    if (shape.product() == 0) return {};
    Strides strides = broadcast_strides({graph_.shape(value), graph_[value].strides}, shape.size());
    if (transposed) {
      std::swap(shape[shape.size() - 2], shape.back());
      std::swap(strides[shape.size() - 2], strides.back());
    }
    return graph_.reshaped(graph_.view(value, shape, strides), shape, batch_.concat(matrix_of(shape)));
  }

  Rewriter& graph_;
  const Graph::Call& last_;
  Shape scores_;
  Shape batch_;
  double scale_ = 1;
};

}  // namespace

void recognize_attention(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](const Graph::Call& call) { return AttentionMatcher(rewriter, call).rewrite(); });
}

}  // namespace reel::detail
