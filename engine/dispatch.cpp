#include <algorithm>
#include <utility>
#include <vector>

#include <reel/backend.hpp>
#include <reel/detail/derived.hpp>
#include <reel/detail/fallback.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/detail/tape.hpp>
#include <reel/kernel.hpp>

#include "thread_state.hpp"

namespace reel {

void Inputs::refuse_index(int i) const {
  detail::fail("run", "the kernel needs input ", i, ", but was given ", size_);
}

namespace detail {
namespace {

void execute(Backend& backend, const Invocation& call);

/// Hides the ops that an implementation calls from tapes and observers.
class KernelScope {
 public:
  KernelScope() = default;
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
  ~KernelScope() {
    state_.paused_through = paused_through_;
    state_.inside_kernel = inside_kernel_;
  }

 private:
  ThreadState& state_ = thread_state;
  std::uint64_t paused_through_ = std::exchange(state_.paused_through, state_.tapes_made);
  bool inside_kernel_ = std::exchange(state_.inside_kernel, true);
};

Backend& common_backend(const Invocation& call, Backend* backend) {
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (!call.inputs.has(i)) continue;
    Backend* holder = &storage::backend(call.inputs[i]);
    if (backend != nullptr && holder != backend) {
      fail(call.type.name, "the operands are on different devices, ", backend->info().name, " and ",
           holder->info().name, "; move one with to()");
    }
    backend = holder;
  }
  if (backend == nullptr) fail(call.type.name, "no operand is a defined tensor");
  return *backend;
}

/// Whether overwriting `tensor` with a result of `spec` can be seen by no one.
bool can_overwrite(const Tensor& tensor, const TensorSpec& spec) {
  const Node& node = TensorAccess::node(tensor);
  const Node& owner = *node.owner;
  return owner.storage == Node::Storage::backend && node.dense && node.dtype == spec.dtype &&
         node.references.load(std::memory_order_acquire) == 1 &&
         owner.references.load(std::memory_order_acquire) == 1 &&
         static_cast<std::size_t>(node.size) * size_of(node.dtype) == node.buffer_bytes &&
         node.layout.shape == spec.shape;
}

/// Whether joining something to `head` gives a result of `spec` that starts with the same bytes.
bool is_prefix(const Tensor& head, const TensorSpec& spec) {
  if (!head.is_dense() || head.size() == 0 || head.dtype() != spec.dtype) return false;
  int outermost = 0;
  while (outermost < spec.shape.size() && spec.shape[outermost] == 1) ++outermost;
  return outermost < spec.shape.size() && head.shape()[outermost] < spec.shape[outermost];
}

/// Makes the undefined outputs, in the buffers of donated inputs where it can. Gives the inputs that lost
/// theirs.
std::uint32_t allocate_outputs(Backend& backend, const Invocation& call, const TensorSpec* specs,
                               std::uint32_t donated) {
  std::uint32_t taken = 0;
  const auto reuse = [&](const TensorSpec& spec) -> Tensor {
    for (int i = 0; (donated >> static_cast<unsigned>(i)) != 0 && i < 31; ++i) {
      const std::uint32_t bit = 1U << static_cast<unsigned>(i);
      if ((donated & bit) == 0 || !call.inputs.has(i) || !can_overwrite(call.inputs[i], spec)) continue;
      bool saved = false;
      for (const Tape* tape = Tape::innermost(); tape != nullptr; tape = tape->outer()) {
        saved |= (tape->needs(call).inputs & bit) != 0;
      }
      if (saved) continue;
      taken |= bit;
      if (Node& owner = *TensorAccess::node(call.inputs[i]).owner; owner.asked_forms != 0)
        drop_derived_forms(owner);
      return storage::alias(call.inputs[i]);
    }
    return {};
  };
  // An observer may keep an input, or throw once the kernel has overwritten it.
  const bool may_reuse = call.type.in_place && thread_state.observer == nullptr;
  const bool may_append = call.type.appends && thread_state.observer == nullptr && backend.info().host_memory;
  for (Tensor& output : call.outputs) {
    if (may_reuse && !output.defined()) output = reuse(*specs);
    if (may_append && !output.defined() && is_prefix(call.inputs[0], *specs))
      output = allocate_after(call.inputs[0], *specs, call.type.name);
    if (!output.defined()) output = storage::allocate(backend, *specs, call.type.name);
    ++specs;
  }
  return taken;
}

/// The first input or output whose dtype is not in `dtypes`, or null.
const Tensor* outside(DTypeSet dtypes, const Invocation& call) {
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs.has(i) && !dtypes.contains(call.inputs[i].dtype())) return &call.inputs[i];
  }
  const auto output =
      std::ranges::find_if(call.outputs, [&](const Tensor& t) { return !dtypes.contains(t.dtype()); });
  return output != call.outputs.end() ? &*output : nullptr;
}

/// Calls `f` with `convert` applied to each input that is present.
template <class Convert, class F>
void with_inputs(Pool& pool, Inputs inputs, const Convert& convert, const F& f) {
  const ShortList<Tensor> converted(pool, static_cast<std::size_t>(inputs.size()));
  for (int i = 0; i < inputs.size(); ++i) {
    if (inputs.has(i)) converted[static_cast<std::size_t>(i)] = convert(inputs[i]);
  }
  f(Inputs(std::span<const Tensor>(converted)));
}

}  // namespace

/// Runs a kernel that `backend` lacks on its fallback device.
struct Fallback {
  static void run(Backend& backend, const Invocation& call, const Tensor* unsupported) {
    const Device& other = backend.info().fallback;
    if (!other.defined() || backend.strict_.load(std::memory_order_relaxed)) {
      fail<DeviceError>(call.type.name, backend.info().name, " has no such kernel",
                        unsupported != nullptr ? join({" for ", unsupported->dtype()})
                        : find_kernel(backend.kernels(), call.type.index()) != nullptr ? " for these shapes"
                                                                                       : "",
                        other.defined() ? ", and strict mode forbids running it elsewhere" : "");
    }
    backend.fallbacks_.fetch_add(1, std::memory_order_relaxed);
    std::vector<Tensor> results;
    for (const Tensor& output : call.outputs) {
      results.push_back(storage::allocate(other.backend(), {output.shape(), output.dtype()}, call.type.name));
    }
    with_inputs(
        backend.pool(), call.inputs,
        [&](const Tensor& input) { return storage::transfer(input, other.backend()); },
        [&](Inputs moved) { execute(other.backend(), {call.type, call.kernel, moved, results}); });
    for (std::size_t i = 0; i < results.size(); ++i) call.outputs[i] = storage::transfer(results[i], backend);
  }

  static void count(Backend& backend, std::string_view op) {
    if (backend.strict_.load(std::memory_order_relaxed)) {
      fail<DeviceError>(op, "the result's shape depends on values that ", backend.info().name,
                        " holds, and strict mode forbids working it out on the host");
    }
    backend.fallbacks_.fetch_add(1, std::memory_order_relaxed);
  }
};

void count_host_work(std::string_view op, const Tensor& tensor) {
  Backend& backend = storage::backend(tensor);
  if (!backend.info().host_memory) Fallback::count(backend, op);
}

namespace {

void execute(Backend& backend, const Invocation& call) {
  const KernelEntry* entry = find_kernel(backend.kernels(), call.type.index());
  const Tensor* unsupported = entry != nullptr ? outside(entry->options.dtypes, call) : nullptr;
  if (entry == nullptr || unsupported != nullptr ||
      (entry->options.takes != nullptr && !entry->options.takes(call.inputs)))
    return Fallback::run(backend, call, unsupported);

  const auto launch = [&](Inputs inputs) {
    backend.launch({*entry, call.kernel, {backend, inputs, call.outputs}});
  };
  if (entry->options.strided) return launch(call.inputs);
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs.has(i) && !call.inputs[i].is_dense())
      return with_inputs(backend.pool(), call.inputs, storage::dense, launch);
  }
  launch(call.inputs);
}

}  // namespace

void dispatch(const Invocation& call, const TensorSpec* specs, std::uint32_t donated, Backend* backend) {
  Backend& device = common_backend(call, backend);
  const std::uint32_t taken = allocate_outputs(device, call, specs, donated);
  Observer* const observer = thread_state.observer != nullptr ? Observer::innermost() : nullptr;
  bool runs = std::ranges::any_of(call.outputs, [](const Tensor& output) { return output.size() > 0; });
  for (Observer* o = observer; o != nullptr; o = o->claims(call) ? nullptr : o->outer())
    runs &= !o->skips_kernel(call, donated);
  if (runs) {
    for (Observer* o = observer; o != nullptr; o = o->outer()) o->before_kernel(call, device);
    {
      const KernelScope scope;
      execute(device, call);
    }
    for (Observer* o = observer; o != nullptr; o = o->outer()) o->after_kernel(call, device);
  }
  const auto drop_overwritten = [&] {
    for (int i = 0; (taken >> static_cast<unsigned>(i)) != 0; ++i) {
      // The caller passed this one as a non-const rvalue.
      if (((taken >> static_cast<unsigned>(i)) & 1U) != 0) const_cast<Tensor&>(call.inputs[i]) = {};
    }
  };
  try {
    record(call);
  } catch (...) {
    drop_overwritten();
    throw;
  }
  drop_overwritten();
}

}  // namespace detail
}  // namespace reel
