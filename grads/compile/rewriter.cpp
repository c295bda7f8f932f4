#include "rewriter.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <reel/kernels/view.hpp>

namespace reel::detail {
namespace {

bool is_dense(const Graph::Value& value) { return is_row_major(value.spec.shape, value.strides); }

}  // namespace

Rewriter::Rewriter(Graph& graph)
    : graph_(graph), producers_(graph.values.size()), uses_(graph.values.size()) {
  const auto count = [&](int value) {
    if (value != Graph::absent) ++uses_[static_cast<std::size_t>(graph.root(value))];
  };
  for (const Call& call : graph.calls) std::ranges::for_each(call.inputs, count);
  std::ranges::for_each(graph.results, count);
  std::ranges::for_each(graph.writes, count, &Graph::Write::value);
}

void Rewriter::run(const std::function<bool(const Call&)>& rewrite, const std::function<void()>& finish) {
  for (Call& call : std::exchange(graph_.calls, {})) {
    for (const int input : call.inputs) resolve(input);
    if (!rewrite(call)) keep(std::move(call));
  }
  if (finish) finish();
  for (int value = 0; value < std::ssize(graph_.values); ++value) resolve(value);
  graph_.calls.assign(std::make_move_iterator(kept_.begin()), std::make_move_iterator(kept_.end()));
  for (Call& call : graph_.calls) {
    for (int& input : call.inputs) {
      if (input != Graph::absent && same(input, graph_.root(input))) input = graph_.root(input);
    }
  }
  drop_dead_calls(graph_);
}

void Rewriter::resolve(int value) {
  if (value == Graph::absent) return;
  while (graph_[value].base != Graph::absent && graph_[graph_[value].base].base != Graph::absent)
    graph_.make_view(value, graph_[value].base, graph_[value].shift);
}

bool Rewriter::same(int a, int b) const {
  if (a == b || a == Graph::absent || b == Graph::absent) return a == b;
  const Graph::Value& x = graph_[a];
  const Graph::Value& y = graph_[b];
  return graph_.root(a) == graph_.root(b) && x.shift == y.shift && x.spec == y.spec &&
         (x.strides == y.strides || (is_dense(x) && is_dense(y)));
}

bool Rewriter::is_whole(int value) const {
  const Graph::Value& x = graph_[value];
  const TensorSpec& root = graph_[graph_.root(value)].spec;
  return x.shift == 0 && x.spec.dtype == root.dtype && x.spec.shape.product() == root.shape.product() &&
         is_dense(x);
}

const Graph::Call* Rewriter::source(int value) const {
  if (value == Graph::absent || !is_whole(value)) return nullptr;
  const Call* call = producers_[static_cast<std::size_t>(graph_.root(value))];
  return call != nullptr && call->outputs[0] == graph_.root(value) ? call : nullptr;
}

void Rewriter::keep(Call call) {
  for (const int input : call.inputs) resolve(input);
  const Call& kept = kept_.emplace_back(std::move(call));
  for (const int output : kept.outputs) producers_[static_cast<std::size_t>(output)] = &kept;
}

int Rewriter::add(Graph::Value value) {
  producers_.push_back(nullptr);
  uses_.push_back(0);
  return graph_.add(std::move(value));
}

int Rewriter::emit(const AnyKernel& kernel, std::vector<int> inputs, const std::vector<TensorSpec>& specs,
                   int beside) {
  Call call{kernel, Graph::Action::dispatch, std::move(inputs), {}};
  for (const TensorSpec& spec : specs)
    call.outputs.push_back(add({spec, dense_strides(spec.shape), graph_[beside].device}));
  keep(std::move(call));
  return kept_.back().outputs[0];
}

int Rewriter::map(kernels::Formula formula, std::initializer_list<Term> terms, const TensorSpec& spec) {
  kernels::Elementwise kernel{formula, spec.dtype};
  std::vector<int> inputs;
  for (const Term& term : terms) {
    kernel.constants.at(inputs.size()) = term.number;
    inputs.push_back(term.value);
  }
  const int beside = std::ranges::max(inputs);
  return emit({row_type(formula), &kernel}, std::move(inputs), {spec}, beside);
}

void Rewriter::replace(int output, int value) {
  uses_[static_cast<std::size_t>(graph_.root(value))] += uses(output);
  graph_.make_view(output, value);
}

int Rewriter::view(int value, const Shape& shape, const Strides& strides) {
  resolve(value);
  const int made = add({{shape, graph_[value].spec.dtype}, strides, graph_[value].device});
  graph_.make_view(made, value);
  return made;
}

std::optional<int> Rewriter::reshaped(int value, const Shape& from, const Shape& to) {
  if (from == to) return value;
  const Strides broadcast = broadcast_strides({shape(value), graph_[value].strides}, from.size());
  const std::optional<Strides> strides = restride({from, broadcast}, to);
  return strides ? std::optional(view(value, to, *strides)) : std::nullopt;
}

std::optional<int> Rewriter::column_vector(int value, const Shape& shape) {
  if (value == Graph::absent || shape.empty()) return {};
  const Strides strides = broadcast_strides({this->shape(value), graph_[value].strides}, shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != (axis + 1 == shape.size() ? 1 : 0)) return {};
  }
  return view(value, {shape.back()}, {1});
}

const kernels::Elementwise* as_row(const Graph::Call* call) {
  return call != nullptr && formula_of(call->kernel.type()) ? &call->kernel.as<kernels::Elementwise>()
                                                            : nullptr;
}

Tensor view_of(const Graph::Value& value, const Tensor& root) {
  Layout layout{value.spec.shape, value.strides};
  const std::int64_t bytes =
      root.layout().offset * static_cast<std::int64_t>(size_of(root.dtype())) + value.shift;
  if (bytes != 0 && layout.shape.product() > 0)
    layout.offset = bytes / static_cast<std::int64_t>(size_of(value.spec.dtype));
  return unchecked_view(root, layout, value.spec.dtype);
}

}  // namespace reel::detail
