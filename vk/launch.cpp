#include "launch.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include <reel/detail/message.hpp>

#include "backend.hpp"
#include "shaders.hpp"

namespace reel::vk {
namespace {

static_assert(fault_binding == spirv::fault_binding && spill_binding == spirv::spilled_binding);

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): only its own kernels get here.
VulkanBackend& vulkan(Backend& backend) { return static_cast<VulkanBackend&>(backend); }

std::int64_t element_bytes(const Tensor& tensor) {
  return static_cast<std::int64_t>(size_of(tensor.dtype()));
}

/// Where the binding of a non-empty tensor begins and ends in its buffer. It ends on a whole vec4.
std::pair<std::int64_t, std::int64_t> bounds(const Tensor& tensor) {
  const Layout& layout = tensor.layout();
  std::int64_t low = layout.offset;
  std::int64_t high = layout.offset;
  for (int axis = 0; axis < layout.shape.size(); ++axis)
    (layout.strides[axis] < 0 ? low : high) += (layout.shape[axis] - 1) * layout.strides[axis];
  return {low * element_bytes(tensor) / alignment * alignment,
          round_up((high + 1) * element_bytes(tensor), 16)};
}

}  // namespace

const Traits& traits_of(const Tensor& tensor) { return vulkan(storage::backend(tensor)).traits(); }

const Tensor& optional(Inputs inputs, int i) {
  static constinit const Tensor absent;
  return inputs.has(i) ? inputs[i] : absent;
}

bool packs(std::int64_t length, Tensors tensors) {
  return traits_of(**tensors.begin()).packed && length % 4 == 0 &&
         std::ranges::all_of(tensors, [](const Tensor* tensor) {
           return !tensor->defined() || (element_bytes(*tensor) <= 4 && tensor->layout().offset % 4 == 0);
         });
}

bool has_aligned_rows(const Tensor& x, int axis) {
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && x.shape()[other] != 1 && x.strides()[other] % 4 != 0) return false;
  }
  return true;
}

std::int64_t bound_bytes(const Tensor& tensor) {
  if (tensor.size() == 0) return 0;
  const auto [begin, end] = bounds(tensor);
  return end - begin;
}

bool fits(const Tensor& tensor) {
  return !tensor.defined() || bound_bytes(tensor) <= traits_of(tensor).max_binding_bytes;
}

Encoder::Encoder(std::string_view op, const Tensor& tensor, const Shader& shader)
    : op_(op), backend_(storage::backend(tensor)) {
  dispatch_.variant.shader = &shader;
  set_packed(false);
  set_group_size(group_size);
}

Binding Encoder::window(const Tensor& tensor, bool written) const {
  if (!tensor.defined() || tensor.size() == 0) return {.used = true, .written = written};
  const auto [begin, end] = bounds(tensor);
  if (const std::int64_t limit = vulkan(backend_).traits().max_binding_bytes; end - begin > limit) {
    detail::fail<DeviceError>(op_, "a ", tensor.dtype(), " tensor of shape ", tensor.shape(), " spans ",
                              end - begin, " bytes, but a shader on ", backend_.info().name,
                              " can reach only ", limit, " (maxStorageBufferRange); work on it in parts");
  }
  return {static_cast<const Allocation*>(storage::buffer(tensor)), begin, end - begin, true, written};
}

void Encoder::bind(std::size_t binding, const Tensor& tensor, bool written) {
  const Binding& bound = dispatch_.bindings.at(binding) = window(tensor, written);
  // The shader is told at which byte of the binding the first element lies, or -1 if there is none.
  add_word(narrow(bound.allocation != nullptr ? tensor.layout().offset * element_bytes(tensor) - bound.offset
                                              : -1));
}

void Encoder::bind_indices(std::size_t binding, const Tensor& tensor) {
  const bool wide = tensor.dtype() == DType::int64;
  if (!wide && tensor.dtype() != DType::int32)
    detail::fail(op_, "a shader cannot index with ", tensor.dtype(), "; expected int32 or int64");
  dispatch_.checked_op = op_;
  bind(binding, tensor, false);
  add(argument::Bool(wide));
}

void Encoder::add_axes(const AnyWalk& walk, std::size_t operands) {
  for (const AnyWalk::Axis& axis : walk.axes()) {
    if (&axis != walk.axes().data()) add(argument::Divisor(axis.size));
    for (std::size_t i = 0; i < operands; ++i) add_word(narrow(axis.strides[i]));
  }
}

void Encoder::set_packed(bool packed) { dispatch_.variant.constants[spirv::lanes_constant] = packed ? 4 : 1; }

void Encoder::set_group_size(std::int64_t threads) {
  dispatch_.variant.constants[spirv::group_size_constant] = narrow(threads);
}

void Encoder::use_matrix_units(std::int64_t subgroup_size) {
  dispatch_.variant.shader = spirv::with_matrices(dispatch_.variant.shader);
  dispatch_.variant.subgroup_size = narrow(subgroup_size);
}

std::int64_t Encoder::lanes() const noexcept { return dispatch_.variant.constants[spirv::lanes_constant]; }

std::uint32_t Encoder::narrow(std::int64_t value) const {
  if (!std::in_range<std::int32_t>(value)) {
    detail::fail<DeviceError>(op_, "a size of ", value, " is more than a shader on ", backend_.info().name,
                              " can count, ", std::numeric_limits<std::int32_t>::max(), "; work in parts");
  }
  return static_cast<std::uint32_t>(value);
}

void Encoder::add(argument::Divisor divisor) {
  // Granlund and Montgomery: n / d = (mulhi(n, m) + n) >> s, with s = ceil(log2 d) and m = 2^32 (2^s - d) / d
  // + 1.
  const std::uint64_t d = narrow(std::max<std::int64_t>(divisor.value, 1));
  add_word(static_cast<std::uint32_t>(d));
  add_word(static_cast<std::uint32_t>(((std::bit_ceil(d) - d) << 32U) / d + 1));
}

void Encoder::add(const argument::List& list) {
  add_word(narrow(list.values.size()));
  for (const std::int64_t value : list.values) add_word(narrow(value));
}

void Encoder::run_groups(std::int64_t groups, std::int64_t count, std::int64_t group_cost) {
  dispatch_.words[count_word] = narrow(count);
  dispatch_.groups = narrow(groups);
  dispatch_.group_cost = group_cost;
  // Outputs that are absent name one that is there. A placeholder would be a hazard between all that share
  // it.
  auto& bindings = dispatch_.bindings;
  const auto is_output = [](const Binding& binding) {
    return binding.written && binding.allocation != nullptr;
  };
  if (const auto output = std::ranges::find_if(bindings, is_output); output != bindings.end()) {
    for (Binding& binding : bindings) {
      if (binding.written && binding.allocation == nullptr) binding = *output;
    }
  }
  vulkan(backend_).stream().dispatch(dispatch_);
}

void Encoder::run(std::int64_t elements, std::int64_t cost) {
  const std::int64_t each = group_size * lanes();
  run_groups(ceil_div(elements, each), elements, each * cost);
}

void Encoder::store(const Tensor& y) {
  const std::int64_t bytes = element_bytes(y);
  add(spirv::common::Store{.stored = y});
  dispatch_.variant.constants[spirv::stored_bytes_constant] = static_cast<std::uint32_t>(bytes);
  if (bytes * lanes() >= 4) return run(y.size(), element_cost);
  const std::int64_t words = ceil_div((y.layout().offset * bytes) % 4 + y.size() * bytes, 4);
  run_groups(ceil_div(words, group_size), y.size(), 4 * group_size * element_cost);
}

void Encoder::run_pass(const FoldPass& pass) {
  const auto& [fold, plan, earlier, later, first_kept, folds, finishes, spreads] = pass;
  Encoder encoder = *this;
  Dispatch& dispatch = encoder.dispatch_;
  if (plan.team > 1 && vulkan(backend_).traits().subgroups)
    dispatch.variant.shader = spirv::with_subgroups(dispatch.variant.shader);
  dispatch.bindings[spirv::earlier_binding] = window(earlier, false);
  dispatch.bindings[spirv::later_binding] = window(later, true);
  encoder.add(spirv::common::Fold{.merging = folds && earlier.defined(),
                                  .cooperative = plan.team > 1,
                                  .fold_loads = folds ? plan.loads : 1,
                                  .folding = folds,
                                  .spreading = spreads,
                                  .fold_rows = fold.rows,
                                  .fold_length = fold.length,
                                  .fold_run = plan.run,
                                  .fold_team = plan.team,
                                  .fold_adjacent = fold.adjacent,
                                  .fold_finishes = finishes,
                                  .fold_keeps = later.defined(),
                                  .fold_first_kept = first_kept});
  const std::int64_t teams = std::int64_t{narrow(fold.rows)} * narrow(plan.parts);
  const std::int64_t teams_in_group = group_size / plan.team;
  // A term that is spread has four elements.
  const std::int64_t term_cost = element_cost * (spreads ? 4 : 1);
  encoder.run_groups(ceil_div(teams, teams_in_group), teams, teams_in_group * (plan.run + 1) * term_cost);
}

void Encoder::fold(const Fold& fold, const FoldTotals& totals) {
  if (fold.rows == 0) return;
  narrow(fold.length);
  const Traits& traits = vulkan(backend_).traits();
  const auto states = [&](std::int64_t count) {
    return storage::allocate(backend_, {{count, fold_state_words}}, op_);
  };
  const Tensor given = totals.stretch ? Tensor() : totals.states;
  const FoldPlan first_plan = plan_fold(fold, traits, given.defined());
  FoldPass pass{.fold = fold, .plan = first_plan, .earlier = given};
  while (pass.plan.parts > 1) {
    pass.later = states(std::int64_t{narrow(fold.rows)} * pass.plan.parts);
    run_pass(pass);
    const Fold parts{fold.rows, pass.plan.parts};
    pass = {.fold = parts, .plan = plan_fold(parts, traits, true), .earlier = pass.later};
  }

  const bool spreads_apart = fold.spreads && first_plan.parts > 1;
  pass.later = totals.stretch ? totals.states : spreads_apart ? states(fold.rows) : Tensor();
  pass.first_kept = totals.stretch.value_or(0) * fold.rows;
  pass.finishes = !totals.stretch;
  pass.spreads = fold.spreads && !spreads_apart;
  run_pass(pass);
  if (spreads_apart)
    run_pass({.fold = fold, .plan = first_plan, .earlier = pass.later, .folds = false, .spreads = true});
}

}  // namespace reel::vk
