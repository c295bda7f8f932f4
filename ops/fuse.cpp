#include <reel/fuse.hpp>

#include <algorithm>
#include <list>
#include <mutex>
#include <vector>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {

std::vector<Tensor> kernels::Program::evaluate(Inputs values) const {
  const DType dtype = values[0].dtype();
  std::vector<Tensor> known;
  known.reserve(slots.size());
  for (int i = 0; i < inputs; ++i) known.push_back(values[i]);
  for (const Step& step : steps) {
    std::vector<Operand> operands;
    for (std::size_t k = 0; std::ssize(operands) < row_of(step.formula).arity; ++k) {
      operands.push_back(step.operands[k] == number
                             ? Operand(step.numbers[k])
                             : Operand(known[static_cast<std::size_t>(step.operands[k])]));
    }
    if (std::ranges::all_of(operands, &Operand::is_number))
      operands[0] = full(values[0].shape(), step.numbers[0], {dtype, values[0].device()});
    if (row_of(step.formula).domain == Domain::choice) operands[0] = not_equal(operands[0], 0);
    if (step.detached) operands[0] = stop_gradient(operands[0].tensor());
    known.push_back(cast(detail::apply(step.formula, operands), dtype));
  }
  std::vector<Tensor> outputs;
  outputs.reserve(results.size());
  for (const int result : results) outputs.push_back(known[static_cast<std::size_t>(result)]);
  return outputs;
}

void kernels::Fused::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  TensorSpec spec{{}, detail::common_dtype(name, Inputs(inputs), dtypes::floats)};
  for (const Tensor& input : inputs) spec.shape = broadcast_shapes(spec.shape, input.shape(), "fuse");
  const detail::ShortList<TensorSpec, 4> specs(storage::backend(inputs[0]).pool(), outputs.size());
  std::ranges::fill(specs, spec);
  detail::dispatch({detail::kernel_type<Fused>, this, Inputs(inputs), outputs}, specs.data(), 0, nullptr);
}

namespace detail {

class FusedTraces {
 public:
  struct Entry {
    /// Which arguments are bools. One program serves float32 and float64.
    std::vector<bool> bools;
    Trace trace;
    /// The same for the results, and their skeleton.
    std::vector<bool> gives_bools;
    std::shared_ptr<const void> form;
  };

  const Entry* find(std::span<const Tensor> arguments) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return std::ranges::equal(entry.bools, arguments, {}, {},
                                [](const Tensor& x) { return x.dtype() == DType::boolean; });
    });
    return found != entries_.end() ? &*found : nullptr;
  }

  const Entry* add(Entry entry) {
    const std::scoped_lock lock(mutex_);
    return &entries_.emplace_back(std::move(entry));
  }

 private:
  std::mutex mutex_;
  std::list<Entry> entries_;
};

namespace {

Tensor fetch(const Trace::Origin& origin, std::span<const Tensor> arguments) {
  if (origin.argument >= 0) return arguments[static_cast<std::size_t>(origin.argument)];
  return origin.variable.defined() ? origin.variable.value() : origin.tensor;
}

FusedTraces::Entry trace_call(const FusedCall& call) {
  const std::span<const Tensor> arguments = call.arguments;
  FusedTraces::Entry entry;
  std::vector<Tensor> stand_ins;
  for (const Tensor& x : arguments) {
    entry.bools.push_back(x.dtype() == DType::boolean);
    stand_ins.push_back(storage::alias(x));
  }
  const NoGrad no_grad;
  std::vector<Tensor> results;
  entry.trace = trace(stand_ins, [&] {
    results = call.trace(call.function, stand_ins, entry.form);
    if (results.empty() || !std::ranges::all_of(results, &Tensor::defined))
      fail("fuse", "the function gives no tensor, or an undefined one");
    return results;
  });
  // A program takes a tensor that is filled with one value for that number.
  Shape shape;
  for (const Trace::Origin& origin : entry.trace.origins)
    shape = broadcast_shapes(shape, fetch(origin, arguments).shape(), "fuse");
  for (const Tensor& result : results) {
    if (result.shape() != results[0].shape())
      fail("fuse", "the results have shapes ", results[0].shape(), " and ", result.shape(), "; expected one");
    entry.gives_bools.push_back(result.dtype() == DType::boolean);
  }
  if (entry.trace.origins.empty() || shape != results[0].shape()) {
    fail("fuse", "the result has its shape ", results[0].shape(),
         " from a tensor that the function fills, rather than from those that it computes with");
  }
  return entry;
}

}  // namespace

std::shared_ptr<FusedTraces> make_fused_traces() { return std::make_shared<FusedTraces>(); }

void call_fused(FusedTraces& traces, const FusedCall& call) {
  const std::span<const Tensor> arguments = call.arguments;
  for (const Tensor& x : arguments)
    check_dtype("fuse", "an argument", x, dtypes::floats | DTypeSet{DType::boolean});
  const FusedTraces::Entry* entry = traces.find(arguments);
  if (entry == nullptr) entry = traces.add(trace_call(call));

  Backend& backend = arguments.empty() ? cpu().backend() : storage::backend(arguments[0]);
  const ShortList<Tensor> inputs(backend.pool(), entry->trace.origins.size());
  std::ranges::transform(entry->trace.origins, inputs.begin(),
                         [&](const Trace::Origin& origin) { return fetch(origin, arguments); });
  const bool wide = std::ranges::any_of(inputs, [](const Tensor& x) { return x.dtype() == DType::float64; });
  for (Tensor& x : inputs) x = cast(std::move(x), wide ? DType::float64 : DType::float32);
  const ShortList<Tensor> results(backend.pool(), entry->gives_bools.size());
  kernels::Fused{entry->trace.program}.run(inputs, results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (entry->gives_bools[i]) results[i] = cast(results[i], DType::boolean);
  }
  call.deliver(call.result, entry->form.get(), results);
}

}  // namespace detail
}  // namespace reel
