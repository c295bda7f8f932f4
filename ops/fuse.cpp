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
    bool gives_bools = false;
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

FusedTraces::Entry trace_call(std::span<const Tensor> arguments, const void* function,
                              Tensor (*call)(const void*, std::span<const Tensor>)) {
  FusedTraces::Entry entry;
  std::vector<Tensor> stand_ins;
  for (const Tensor& x : arguments) {
    entry.bools.push_back(x.dtype() == DType::boolean);
    stand_ins.push_back(storage::alias(x));
  }
  const NoGrad no_grad;
  Tensor result;
  entry.trace = trace(stand_ins, [&] { return std::vector{result = call(function, stand_ins)}; });
  entry.gives_bools = result.dtype() == DType::boolean;

  // A program takes a tensor that is filled with one value for that number.
  Shape shape;
  for (const Trace::Origin& origin : entry.trace.origins)
    shape = broadcast_shapes(shape, fetch(origin, arguments).shape(), "fuse");
  if (entry.trace.origins.empty() || shape != result.shape()) {
    fail("fuse", "the result has its shape ", result.shape(),
         " from a tensor that the function fills, rather than from those that it computes with");
  }
  return entry;
}

}  // namespace

std::shared_ptr<FusedTraces> make_fused_traces() { return std::make_shared<FusedTraces>(); }

Tensor call_fused(FusedTraces& traces, std::span<const Tensor> arguments, const void* function,
                  Tensor (*call)(const void*, std::span<const Tensor>)) {
  for (const Tensor& x : arguments)
    check_dtype("fuse", "an argument", x, dtypes::floats | DTypeSet{DType::boolean});
  const FusedTraces::Entry* entry = traces.find(arguments);
  if (entry == nullptr) entry = traces.add(trace_call(arguments, function, call));

  Backend& backend = arguments.empty() ? cpu().backend() : storage::backend(arguments[0]);
  const ShortList<Tensor> inputs(backend.pool(), entry->trace.origins.size());
  std::ranges::transform(entry->trace.origins, inputs.begin(),
                         [&](const Trace::Origin& origin) { return fetch(origin, arguments); });
  const bool wide = std::ranges::any_of(inputs, [](const Tensor& x) { return x.dtype() == DType::float64; });
  for (Tensor& x : inputs) x = cast(std::move(x), wide ? DType::float64 : DType::float32);
  Tensor result;
  kernels::Fused{entry->trace.program}.run(inputs, {&result, 1});
  return entry->gives_bools ? cast(result, DType::boolean) : result;
}

}  // namespace detail
}  // namespace reel
