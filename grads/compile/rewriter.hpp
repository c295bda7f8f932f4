#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include <reel/detail/graph.hpp>
#include <reel/kernels/elementwise.hpp>

namespace reel::detail {

/// An operand of an element-wise call in a graph.
struct Term {
  static Term of(double number) { return {Graph::absent, number}; }
  int value = Graph::absent;
  double number = 0;
};

/// What passes are written with. A pass takes the calls in order, and for each either keeps it, or emits
/// others and replaces its outputs. It sees no calls of views: a view is just a value with a base.
class Rewriter {
 public:
  using Call = Graph::Call;

  explicit Rewriter(Graph& graph);
  /// Keeps each call for which `rewrite` gives false, and then calls `finish`, if there is one. The graph is
  /// left without dead calls.
  void run(const std::function<bool(const Call&)>& rewrite, const std::function<void()>& finish = {});

  const Graph& graph() const { return graph_; }
  const Graph::Value& operator[](int value) const { return graph_[value]; }
  const Shape& shape(int value) const { return graph_[value].spec.shape; }
  /// How often the calls, results and writes, as they were before the pass, use the elements of `value`.
  int uses(int value) const { return uses_[static_cast<std::size_t>(graph_.root(value))]; }
  /// Whether both are the same elements in the same layout.
  bool same(int a, int b) const;
  /// Whether `value` has all elements of its root, in their order.
  bool is_whole(int value) const;
  /// The call that computes the elements of `value`, if it is whole and that call's first output; else null.
  const Call* source(int value) const;
  /// The same, if nothing else uses them.
  const Call* sole_source(int value) const {
    return value != Graph::absent && uses(value) == 1 ? source(value) : nullptr;
  }

  void keep(Call call);
  /// Adds a call with outputs of `specs` on the device of `beside`, and gives the first.
  int emit(const AnyKernel& kernel, std::vector<int> inputs, const std::vector<TensorSpec>& specs,
           int beside);
  /// Adds a row of the element-wise table, on floats of `spec`.
  int map(kernels::Formula formula, std::initializer_list<Term> terms, const TensorSpec& spec);
  /// From now on, the dense `output` is the elements of the dense `value`.
  void replace(int output, int value);
  void make_constant(int output, Tensor tensor) { graph_[output].constant = std::move(tensor); }

  int view(int value, const Shape& shape, const Strides& strides);
  /// `value`, broadcast to `from` and then reshaped to `to`, if a view can be that.
  std::optional<int> reshaped(int value, const Shape& from, const Shape& to);
  /// `value` as a dense vector, if broadcasting it to `shape` repeats it along all axes but the last.
  std::optional<int> column_vector(int value, const Shape& shape);

 private:
  int add(Graph::Value value);
  /// Points `value` straight at its root again, after that was replaced.
  void resolve(int value);

  Graph& graph_;
  std::deque<Call> kept_;
  std::vector<const Call*> producers_;
  std::vector<int> uses_;
};

/// The descriptor of `call` if that is a row of the element-wise table; else null. `call` may be null.
const kernels::Elementwise* as_row(const Graph::Call* call);
/// Whether it is that row.
inline bool is_row(const Graph::Call* call, kernels::Formula formula) {
  return as_row(call) != nullptr && as_row(call)->formula == formula;
}

/// A value of the graph as a tensor, given that of its root.
Tensor view_of(const Graph::Value& value, const Tensor& root);

}  // namespace reel::detail
