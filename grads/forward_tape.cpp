#include "forward_tape.hpp"

#include <ranges>
#include <utility>

#include "configs.hpp"
#include "tangents.hpp"

namespace reel::detail {
namespace {

constinit thread_local ForwardTape* innermost_forward_tape = nullptr;

}  // namespace

ForwardTape::ForwardTape() : outer_(innermost_forward_tape) {
  register_grad_configs();
  innermost_forward_tape = this;
}

ForwardTape::~ForwardTape() { innermost_forward_tape = outer_; }

void ForwardTape::watch(const Tensor& x, const Tensor& tangent) { duals_[x.id()] = {x, tangent}; }

Tensor ForwardTape::tangent_of(const Tensor& y) const {
  const auto found = duals_.find(y.id());
  if (found == duals_.end()) return {};
  if (found->second.error) std::rethrow_exception(found->second.error);
  return found->second.tangent;
}

void ForwardTape::push(const Invocation& call) {
  if (computed_.size() >= next_sweep_) drop_unused();
  std::vector<Tensor> tangents(static_cast<std::size_t>(call.inputs.size()));
  std::exception_ptr error;
  try {
    for (int i = 0; Tensor & tangent : tangents) {
      if (call.inputs.has(i)) tangent = tangent_of(call.inputs[i]);
      ++i;
    }
    tangents = output_tangents({call, tangents});
  } catch (const GradientError&) {
    error = std::current_exception();
    tangents.assign(call.outputs.size(), {});
  }
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    const Tensor& y = call.outputs[i];
    if (!dtypes::wide_differentiable.contains(y.dtype()) || (!tangents[i].defined() && !error)) continue;
    duals_[computed_.emplace_back(y.id())] = {y, std::move(tangents[i]), error};
  }
}

void ForwardTape::drop_unused() {
  const auto holders = [](std::uint64_t id) {
    std::uint32_t count = 0;
    for (const ForwardTape* tape = innermost_forward_tape; tape != nullptr; tape = tape->outer_)
      count += tape->follows(id) ? 1 : 0;
    return count;
  };
  // Views go first, since they hold what they look at.
  for (const std::uint64_t id : std::views::reverse(computed_)) {
    const auto dual = duals_.find(id);
    if (dual != duals_.end() && TensorAccess::node(dual->second.value).references == holders(id))
      duals_.erase(dual);
  }
  std::erase_if(computed_, [&](std::uint64_t id) { return !follows(id); });
  // Where many are in use, the next look is put off in proportion.
  next_sweep_ = computed_.size() + computed_.size() / 16;
}

}  // namespace reel::detail
