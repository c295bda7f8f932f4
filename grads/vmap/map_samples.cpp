#include "map_samples.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>

#include <reel/detail/draw_log.hpp>
#include <reel/detail/graph.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>
#include <reel/vmap.hpp>

#include "batch.hpp"
#include "configs.hpp"

namespace reel::detail {
namespace {

/// A function and its batch of arguments.
class Samples {
 public:
  Samples(const Function& f, std::span<const Tensor> arguments, const std::vector<bool>& mapped)
      : f_(f), arguments_(arguments), mapped_(mapped) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (mapped[i]) batches_.push_back(arguments[i]);
    }
  }

  /// Throws `Unbatchable`.
  std::vector<Tensor> run_traced(std::int64_t max_elements) {
    const Graph graph = trace_one();
    std::int64_t largest = 1;
    for (const Graph::Call& call : graph.calls)
      largest = std::max(largest, graph[call.outputs[0]].spec.shape.product());
    const std::int64_t step = std::max<std::int64_t>(max_elements / largest, 1);
    if (step >= size() || !drawn_.empty()) return run_batched(graph, batches_, drawn_);
    std::vector<std::vector<Tensor>> parts;
    for (std::int64_t first = 0; first < size(); first += step) {
      std::vector<Tensor> some = batches_;
      for (Tensor& x : some) x = slice(x, {first}, {std::min(step, size() - first)});
      parts.push_back(run_batched(graph, some, drawn_));
    }
    return joined(parts, [](const std::vector<Tensor>& list) { return concat(list); });
  }

  std::vector<Tensor> run_each() const {
    std::vector<std::vector<Tensor>> samples;
    samples.reserve(batches_.size());
    for (const Tensor& x : batches_) samples.push_back(unstack(x));
    std::vector<std::vector<Tensor>> parts;
    for (std::size_t i = 0; i < samples[0].size(); ++i) {
      std::vector<Tensor> sample;
      sample.reserve(samples.size());
      for (const std::vector<Tensor>& each : samples) sample.push_back(each[i]);
      parts.push_back(call(sample));
      check_alike(parts.back(), parts[0], i);
    }
    return joined(parts, [](const std::vector<Tensor>& list) { return stack(list); });
  }

  std::int64_t size() const { return batches_[0].shape(0); }

 private:
  std::vector<Tensor> call(std::span<const Tensor> sample) const {
    std::vector<Tensor> x(arguments_.begin(), arguments_.end());
    for (std::size_t i = 0, next = 0; i < x.size(); ++i) {
      if (mapped_[i]) x[i] = sample[next++];
    }
    return f_(x);
  }

  static void check_alike(std::span<const Tensor> results, std::span<const Tensor> first,
                          std::size_t sample) {
    if (!std::ranges::equal(results, first, {}, &Tensor::defined, &Tensor::defined))
      fail(vmap_op, "sample ", sample, " gives other results than sample 0");
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].defined() && results[i].shape() != first[i].shape()) {
        fail(vmap_op, "result ", i, " has shape ", first[i].shape(), " for sample 0, but ",
             results[i].shape(), " for sample ", sample);
      }
    }
  }

  /// Each result, made of those of all parts.
  template <class Join>
  static std::vector<Tensor> joined(const std::vector<std::vector<Tensor>>& parts, const Join& join_parts) {
    std::vector<Tensor> results(parts[0].size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      std::vector<Tensor> list;
      list.reserve(parts.size());
      for (const std::vector<Tensor>& part : parts) list.push_back(part[i]);
      if (list[0].defined()) results[i] = join_parts(list);
    }
    return results;
  }

  /// The graph of what depends on a sample.
  Graph trace_one() {
    std::vector<Tensor> stand_ins;
    stand_ins.reserve(batches_.size());
    for (const Tensor& x : batches_)
      stand_ins.push_back(
          storage::allocate(storage::backend(x), {x.shape().slice(1, x.rank()), x.dtype()}, vmap_op));
    PartialCapture partial{
        [&](const Invocation& call) { return draws_from(call.type, call.kernel, drawn_); }};
    Graph graph;
    try {
      const DrawLog log(drawn_, DrawLog::Mode::note);
      graph = capture({.op = vmap_op, .variables_change = false, .partial = &partial}, stand_ins,
                      [&] { return call(stand_ins); });
    } catch (const InvalidArgument&) {
      if (partial.refusal.empty()) throw;
    }
    if (!partial.refusal.empty()) throw Unbatchable{partial.refusal};
    std::ranges::move(stand_ins, std::back_inserter(partial.kept));
    check_not_kept(graph, partial.kept);
    drop_all_but_draws(graph);
    return graph;
  }

  static void check_not_kept(Graph& graph, std::span<const Tensor> placeholders) {
    const auto is_held = [](const Tensor& x) { return TensorAccess::node(x).references > 1; };
    if (std::ranges::none_of(placeholders, is_held)) return;
    graph = {};
    const auto held = std::ranges::find_if(placeholders, is_held);
    if (held == placeholders.end()) throw Unbatchable{"a custom rule captures a sample"};
    fail(vmap_op, "the function keeps a tensor, ", held->dtype(), " ", held->shape(),
         ", that stands for a sample and has no values; return it instead");
  }

  /// A random call stays even if it is dead, since a `compile` around this looks for each stream's kernel.
  void drop_all_but_draws(Graph& graph) const {
    const std::size_t results = graph.results.size();
    for (const RandomStream& stream : drawn_) {
      const auto user = std::ranges::find_if(graph.calls, [&](const Graph::Call& call) {
        return draws_from(call.kernel.type(), call.kernel.data(), {&stream, 1});
      });
      if (user == graph.calls.end()) throw Unbatchable{"the function draws random numbers on the host"};
      graph.results.push_back(user->outputs[0]);
    }
    drop_dead_calls(graph);
    graph.results.resize(results);
  }

  const Function& f_;
  std::span<const Tensor> arguments_;
  const std::vector<bool>& mapped_;
  std::vector<Tensor> batches_;
  /// The streams that the function took. One from before, as that of a dropout whose backward pass is mapped,
  /// is the same for all samples.
  std::vector<RandomStream> drawn_;
};

}  // namespace

std::vector<Tensor> map_samples(const Function& f, std::span<const Tensor> arguments,
                                const std::vector<bool>& mapped, const MapOptions& options) {
  register_grad_configs();
  Samples samples(f, arguments, mapped);
  try {
    return samples.run_traced(options.max_elements);
  } catch (const Unbatchable& unbatchable) {
    if (options.require_trace) fail(vmap_op, unbatchable.why);
    if (samples.size() == 0)
      fail(vmap_op, "there is no sample to call the function for, and ", unbatchable.why);
  }
  return samples.run_each();
}

std::vector<Tensor> vmap(const Function& f, std::span<const Tensor> leaves,
                         std::span<const std::size_t> counts, const VmapOptions& options) {
  if (!options.in_axes.empty() && options.in_axes.size() != counts.size())
    fail(vmap_op, "in_axes has ", options.in_axes.size(), " entries for ", counts.size(), " arguments");
  std::vector<Tensor> arguments(leaves.begin(), leaves.end());
  std::vector<bool> mapped;
  std::optional<std::int64_t> size;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::optional<int> axis = options.in_axes.empty() ? 0 : options.in_axes[i];
    for (Tensor& x : std::span(arguments).subspan(mapped.size(), counts[i])) {
      mapped.push_back(axis && x.defined());
      if (!axis || !x.defined()) continue;
      x = moveaxis(x, resolve_axis(*axis, x.shape(), vmap_op), 0);
      if (size && *size != x.shape(0))
        fail(vmap_op, "argument ", i, " has ", x.shape(0), " samples along axis ", *axis,
             ", but an earlier tensor has ", *size);
      size = x.shape(0);
    }
  }
  if (!size) fail(vmap_op, "no argument is mapped");
  std::vector<Tensor> results = map_samples(f, arguments, mapped, {.require_trace = options.require_trace});
  for (Tensor& y : results) {
    if (y.defined()) y = moveaxis(y, 0, resolve_axis(options.out_axis, y.shape(), vmap_op));
  }
  return results;
}

}  // namespace reel::detail
