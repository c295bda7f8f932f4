// x / sqrt(mean(x^2) + epsilon) along the last axis, where x may be y - mean(y); and the scale and the offset
// that follow it.

#include <optional>

#include <reel/kernels/layer_norm.hpp>
#include <reel/kernels/reduce.hpp>

#include "passes.hpp"
#include "rewriter.hpp"

namespace reel::detail {
namespace {

using kernels::Formula;

class NormMatcher {
 public:
  NormMatcher(Rewriter& graph, const Graph::Call& call)
      : graph_(graph), call_(call), spec_(graph[call.outputs[0]].spec) {}

  bool rewrite() const {
    const kernels::Elementwise* row = as_row(&call_);
    if (row == nullptr || call_.inputs.size() != 2 || !dtypes::floats.contains(spec_.dtype) ||
        spec_.shape.empty() || spec_.shape.product() == 0)
      return false;
    const int a = call_.inputs[0];
    const int b = call_.inputs[1];
    if (a == Graph::absent || b == Graph::absent) return false;
    if (row->formula == Formula::Divide) return normalize(a, b, under(Formula::Sqrt, b));
    if (row->formula == Formula::Add) return extend(a, b, 2) || extend(b, a, 2);
    return row->formula == Formula::Multiply &&
           (normalize(a, b, under_inverse_root(b)) || normalize(b, a, under_inverse_root(a)) ||
            extend(a, b, 1) || extend(b, a, 1));
  }

 private:
  /// The operand of the row of one operand that computes `value`; else absent.
  int under(Formula formula, int value) const {
    const Graph::Call* call = graph_.source(value);
    return is_row(call, formula) ? call->inputs[0] : Graph::absent;
  }

  int under_inverse_root(int value) const {
    const Graph::Call* call = graph_.source(value);
    if (is_row(call, Formula::Divide) && call->inputs[0] == Graph::absent && as_row(call)->constants[0] == 1)
      return under(Formula::Sqrt, call->inputs[1]);
    return is_row(call, Formula::Rsqrt) ? call->inputs[0]
                                        : under(Formula::Sqrt, under(Formula::Reciprocal, value));
  }

  /// Whether `value` has one element for each row of the result, and is broadcast along it.
  bool is_per_row(int value) const {
    const Shape& shape = graph_.shape(value);
    return shape.product() * spec_.shape.back() == spec_.shape.product() &&
           (shape.empty() || shape.back() == 1);
  }

  /// What `value` is the mean of along the last axis; else absent.
  int averaged(int value) const {
    const Graph::Call* call = graph_.source(value);
    if (call == nullptr || !call->kernel.is<kernels::Sum>() || graph_[call->inputs[0]].spec != spec_)
      return Graph::absent;
    const auto& [axes, divisor] = call->kernel.as<kernels::Sum>();
    const bool last_only = axes.mask == 1U << static_cast<unsigned>(spec_.shape.size() - 1);
    return last_only && divisor == static_cast<double>(spec_.shape.back()) ? call->inputs[0] : Graph::absent;
  }

  /// The call scales `x` by `factor`, which comes from the root of `radicand`.
  bool normalize(int x, int factor, int radicand) const {
    const Graph::Call* sum = graph_.source(radicand);
    if (!is_row(sum, Formula::Add) || !is_per_row(factor)) return false;
    const std::size_t number = sum->inputs[0] == Graph::absent ? 0 : 1;
    const double epsilon = as_row(sum)->constants.at(number);
    if (sum->inputs[number] != Graph::absent || !(epsilon >= 0) ||
        !graph_.same(under(Formula::Square, averaged(sum->inputs[1 - number])), x) || graph_[x].spec != spec_)
      return false;
    const Graph::Call* difference = graph_.source(x);
    const bool centred = is_row(difference, Formula::Subtract) && difference->inputs[0] != Graph::absent &&
                         graph_.same(averaged(difference->inputs[1]), difference->inputs[0]) &&
                         is_per_row(difference->inputs[1]);
    return emit(kernels::LayerNorm{epsilon, centred},
                {centred ? difference->inputs[0] : x, Graph::absent, Graph::absent});
  }

  /// Gives the norm that computes `x` the vector `parameter` as its input number `input`.
  bool extend(int x, int parameter, std::size_t input) const {
    const Graph::Call* norm = graph_.sole_source(x);
    if (norm == nullptr || !norm->kernel.is<kernels::LayerNorm>() || graph_[norm->outputs[0]].spec != spec_ ||
        graph_[x].spec != spec_)
      return false;
    std::vector<int> inputs = norm->inputs;
    inputs.resize(3, Graph::absent);
    const std::optional<int> vector = graph_.column_vector(parameter, spec_.shape);
    if (!vector || inputs[input] != Graph::absent || inputs[2] != Graph::absent) return false;
    inputs[input] = *vector;
    return emit(norm->kernel, inputs);
  }

  bool emit(const AnyKernel& kernel, const std::vector<int>& inputs) const {
    graph_.replace(call_.outputs[0], graph_.emit(kernel, inputs, {spec_}, call_.outputs[0]));
    return true;
  }

  Rewriter& graph_;
  const Graph::Call& call_;
  TensorSpec spec_;
};

}  // namespace

void recognize_norms(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](const Graph::Call& call) { return NormMatcher(rewriter, call).rewrite(); });
}

}  // namespace reel::detail
