#include "batch.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

namespace reel::detail {
namespace {

Tensor in_shape(Tensor x, const Shape& shape) {
  return x.shape() == shape ? std::move(x) : reshape(x, shape);
}

std::vector<Tensor> dispatch_as(const KernelType& type, const void* descriptor, std::vector<Tensor> operands,
                                const std::vector<TensorSpec>& specs, const Device& device,
                                std::uint32_t donated = 0) {
  std::vector<Tensor> outputs(specs.size());
  dispatch({type, descriptor, Inputs(std::span<const Tensor>(operands)), outputs}, specs.data(), donated,
           &device.backend());
  return outputs;
}

int axis_for(std::initializer_list<int> axes, std::size_t i, int rank) {
  const int axis = axes.begin()[std::min(i, axes.size() - 1)];
  return axis < 0 ? axis + rank : axis;
}

/// The kernel for each sample in turn.
std::vector<Tensor> loop_over(const Batch& batch) {
  const AnyKernel& kernel = batch.original;
  if (batch.draws)
    throw Unbatchable{join({"the random kernel `", kernel.type().name, "` cannot be batched"})};
  std::vector<std::vector<Tensor>> samples(batch.inputs.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (batch.mapped[i]) samples[i] = unstack(batch.inputs[i]);
  }
  std::vector<std::vector<Tensor>> parts(batch.specs.size());
  for (std::size_t sample = 0; std::cmp_less(sample, batch.size); ++sample) {
    std::vector<Tensor> inputs = batch.inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (batch.mapped[i]) inputs[i] = samples[i][sample];
    }
    for (std::size_t i = 0;
         Tensor & y : dispatch_as(kernel.type(), kernel.data(), inputs, batch.specs, batch.device))
      parts[i++].push_back(std::move(y));
  }
  std::vector<Tensor> outputs;
  outputs.reserve(parts.size());
  for (const std::vector<Tensor>& list : parts) {
    const TensorSpec& spec = batch.specs[outputs.size()];
    outputs.push_back(list.empty() ? zeros(batch.batched(spec.shape), {spec.dtype, batch.device})
                                   : stack(list));
  }
  return outputs;
}

std::vector<Tensor> run_call(const Graph& graph, const Graph::Call& call, Batch& batch) {
  if (call.kernel.is<StopGradient>()) {
    const Graph::Value& x = graph[call.inputs[0]];
    const Graph::Value& y = graph[call.outputs[0]];
    if (x.spec != y.spec || x.strides != y.strides || x.shift != y.shift)
      throw Unbatchable{"the function makes a view of a sample with storage::view"};
    return {stop_gradient(batch.input(0))};
  }
  if (call.action == Graph::Action::annotate) return annotate_batch(batch);
  const BatchRule rule = find_batch_rule(call.kernel.type());
  if (std::vector<Tensor> outputs = rule != nullptr ? rule(batch) : std::vector<Tensor>(); !outputs.empty())
    return outputs;
  if (call.action != Graph::Action::dispatch)
    throw Unbatchable{join({"the view `", call.kernel.type().name, "` cannot be batched"})};
  return loop_over(batch);
}

}  // namespace

Tensor Batch::whole(int i) const {
  const Tensor x = input(i);
  return !x.defined() || is_mapped(i) ? x : broadcast_to(x, batched(x.shape()));
}

Tensor Batch::aligned(int i, int sample_rank) const {
  Tensor x = input(i);
  if (!is_mapped(i) || x.rank() > sample_rank) return x;
  return reshape(x, batched(Dims::filled(sample_rank - rank(i), 1).concat(x.shape().slice(1, x.rank()))));
}

std::vector<Tensor> Batch::run(const KernelType& type, const void* descriptor, std::vector<Tensor> operands,
                               std::uint32_t donated) const {
  std::vector<TensorSpec> all = specs;
  for (TensorSpec& spec : all) spec.shape = batched(spec.shape);
  return dispatch_as(type, descriptor, std::move(operands), all, device, donated);
}

std::vector<Tensor> Batch::run_whole(const KernelType& type, const void* descriptor) const {
  std::vector<Tensor> operands;
  while (operands.size() < inputs.size()) operands.push_back(whole(static_cast<int>(operands.size())));
  return run(type, descriptor, std::move(operands));
}

std::vector<Tensor> Batch::run_folded(const KernelType& type, const void* descriptor,
                                      std::initializer_list<int> input_axes,
                                      std::initializer_list<int> output_axes) const {
  if (size == 0) return {};
  std::vector<Tensor> operands = inputs;
  for (int i = 0; Tensor & x : operands) {
    const int axis = x.defined() ? axis_for(input_axes, static_cast<std::size_t>(i), rank(i)) : shared;
    if (axis != shared) x = flatten(moveaxis(whole(i), 0, axis), axis, axis + 1);
    ++i;
  }
  std::vector<TensorSpec> folded = specs;
  for (std::size_t i = 0; TensorSpec & spec : folded)
    spec.shape[axis_for(output_axes, i++, spec.shape.size())] *= size;
  std::vector<Tensor> outputs = dispatch_as(type, descriptor, std::move(operands), folded, device);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Shape& shape = specs[i].shape;
    const int axis = axis_for(output_axes, i, shape.size());
    outputs[i] = moveaxis(
        reshape(outputs[i], shape.slice(0, axis).concat(batched(shape.slice(axis, shape.size())))), axis, 0);
  }
  return outputs;
}

bool draws_from(const KernelType& type, const void* kernel, std::span<const RandomStream> streams) {
  if (type.stream == nullptr) return false;
  const auto& own = *static_cast<const RandomStream*>(type.stream(const_cast<void*>(kernel)));
  return std::ranges::any_of(streams,
                             [&](const RandomStream& s) { return s.key == own.key && s.draw == own.draw; });
}

std::vector<Tensor> run_batched(const Graph& graph, std::span<const Tensor> arguments,
                                std::span<const RandomStream> drawn) {
  const std::int64_t size = arguments[0].shape(0);
  std::vector<Tensor> values(arguments.begin(), arguments.end());
  values.resize(graph.values.size());
  std::vector<int> uses(values.size());
  const auto count = [&](int value) {
    if (value == Graph::absent) return;
    if (graph[value].spec.shape.size() == max_rank)
      throw Unbatchable{"a tensor has no axis to spare for the batch"};
    ++uses[static_cast<std::size_t>(value)];
  };
  for (const Graph::Call& call : graph.calls) std::ranges::for_each(call.inputs, count);
  std::ranges::for_each(graph.results, count);
  const auto is_mapped = [&](int value) {
    return value != Graph::absent && !graph[value].constant.defined();
  };
  const auto take = [&](int value) {
    if (!is_mapped(value)) return value != Graph::absent ? graph[value].constant : Tensor();
    Tensor& x = values[static_cast<std::size_t>(value)];
    return --uses[static_cast<std::size_t>(value)] == 0 ? std::move(x) : x;
  };

  for (const Graph::Call& call : graph.calls) {
    Batch batch{call.kernel, size, graph[call.outputs[0]].device,
                draws_from(call.kernel.type(), call.kernel.data(), drawn)};
    std::ranges::transform(call.inputs, std::back_inserter(batch.inputs), take);
    std::ranges::transform(call.inputs, std::back_inserter(batch.mapped), is_mapped);
    for (const int output : call.outputs) batch.specs.push_back(graph[output].spec);
    std::optional<NoGrad> no_grad;
    if (call.paused) no_grad.emplace();
    std::vector<Tensor> outputs = run_call(graph, call, batch);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto value = static_cast<std::size_t>(call.outputs[i]);
      if (uses[value] > 0)
        values[value] = in_shape(std::move(outputs[i]), batch.batched(batch.specs[i].shape));
    }
  }
  std::vector<Tensor> results;
  results.reserve(graph.results.size());
  for (const int result : graph.results) {
    const Tensor y = take(result);
    results.push_back(y.defined() ? broadcast_to(y, Batch::behind(size, graph[result].spec.shape)) : y);
  }
  return results;
}

}  // namespace reel::detail
