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

/// How one pass of a fold shares out the terms of a row: in `parts` runs of `run` terms, each of which `team`
/// threads fold together.
struct Shares {
  std::int64_t team;
  std::int64_t run;
  std::int64_t parts;
};

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

Shares share(const Fold& fold, bool cooperative, bool merging) {
  const std::int64_t wanted_threads = cooperative ? 65536 : 1024;
  std::int64_t team = 1;
  if (cooperative) {
    // Threads that read side by side should read neighbours: a whole team, or else at least eight rows.
    const std::int64_t useful = fold.adjacent ? group_size
                                              : std::min(wanted_threads / fold.rows,
                                                         group_size / std::min<std::int64_t>(fold.rows, 8));
    team = power_of_two_below(std::min(useful, fold.length / 4));
  }
  // Another pass has to be worth its dispatch, and lavapipe ends a thread's loops after 65,535 turns in all.
  const std::int64_t fewest = cooperative && !merging ? 32 : 256;
  const std::int64_t each =
      std::clamp<std::int64_t>(fold.length / ceil_div(wanted_threads, fold.rows), fewest, 4096);
  const std::int64_t parts = std::max<std::int64_t>(ceil_div(fold.length, team * each), 1);
  return {team, round_up(ceil_div(fold.length, parts), team), parts};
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

std::int64_t bound_bytes(const Tensor& tensor) {
  if (tensor.size() == 0) return 0;
  const auto [begin, end] = bounds(tensor);
  return end - begin;
}

bool fits(const Tensor& tensor) {
  return !tensor.defined() || bound_bytes(tensor) <= traits_of(tensor).max_binding_bytes;
}

Launch::Launch(std::string_view op, const Tensor& tensor, const Shader& shader)
    : op_(op), backend_(storage::backend(tensor)) {
  dispatch_.variant.shader = &shader;
  packed(false);
}

Binding Launch::window(const Tensor& tensor, bool written) const {
  if (!tensor.defined() || tensor.size() == 0) return {.used = true, .written = written};
  const auto [begin, end] = bounds(tensor);
  if (const std::int64_t limit = vulkan(backend_).traits().max_binding_bytes; end - begin > limit) {
    detail::fail<DeviceError>(op_, "a ", tensor.dtype(), " tensor of shape ", tensor.shape(), " spans ",
                              end - begin, " bytes, but a shader on ", backend_.info().name,
                              " can reach only ", limit, " (maxStorageBufferRange); work on it in parts");
  }
  return {static_cast<const Allocation*>(storage::buffer(tensor)), begin, end - begin, true, written};
}

void Launch::bind(std::size_t binding, const Tensor& tensor, bool written) {
  const Binding& bound = dispatch_.bindings.at(binding) = window(tensor, written);
  // The shader is told at which byte of the binding the first element lies, or -1 if there is none.
  add(bound.allocation != nullptr ? tensor.layout().offset * element_bytes(tensor) - bound.offset : -1);
}

Launch& Launch::indices(const Tensor& tensor) {
  dispatch_.checked_op = op_;
  return inputs(tensor).parameters(tensor.dtype() == DType::int64);
}

Launch& Launch::from_constant(std::size_t id) {
  next_constant_ = id;
  return *this;
}

Launch& Launch::walk(const Walk& walk) {
  constants(walk.axes().size());
  for (const Walk::Axis& axis : walk.axes()) {
    if (&axis != walk.axes().data()) add(Divisor{axis.size});
    for (std::size_t i = 0; i < walk.operands(); ++i) add(axis.strides[i]);
  }
  return *this;
}

Launch& Launch::packed(bool packed) {
  dispatch_.variant.constants[lanes_constant] = packed ? 4 : 1;
  return *this;
}

std::uint32_t Launch::narrow(std::int64_t value) const {
  if (!std::in_range<std::int32_t>(value)) {
    detail::fail<DeviceError>(op_, "a size of ", value, " is more than a shader on ", backend_.info().name,
                              " can count, ", std::numeric_limits<std::int32_t>::max(), "; work in parts");
  }
  return static_cast<std::uint32_t>(value);
}

void Launch::add(Divisor divisor) {
  // Granlund and Montgomery: n / d = (mulhi(n, m) + n) >> s, with s = ceil(log2 d) and m = 2^32 (2^s - d) / d
  // + 1.
  const std::uint64_t d = narrow(std::max<std::int64_t>(divisor.value, 1));
  add_word(static_cast<std::uint32_t>(d));
  add_word(static_cast<std::uint32_t>(((std::bit_ceil(d) - d) << 32U) / d + 1));
}

void Launch::add(double value) { add_word(std::bit_cast<std::uint32_t>(static_cast<float>(value))); }

void Launch::run_groups(std::int64_t groups, std::int64_t count, std::int64_t group_cost) {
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

void Launch::run(std::int64_t elements, std::int64_t cost) {
  const std::int64_t each = group_size * dispatch_.variant.constants[lanes_constant];
  run_groups(ceil_div(elements, each), elements, each * cost);
}

void Launch::store(const Tensor& y) {
  const std::int64_t bytes = element_bytes(y);
  bind(stored_binding, y, true);
  dispatch_.variant.constants[stored_bytes_constant] = static_cast<std::uint32_t>(bytes);
  if (bytes * dispatch_.variant.constants[lanes_constant] >= 4) return run(y.size());
  const std::int64_t words = ceil_div((y.layout().offset * bytes) % 4 + y.size() * bytes, 4);
  run_groups(ceil_div(words, group_size), y.size(), 4 * group_size * element_cost);
}

void Launch::fold(Fold fold) {
  constexpr std::int64_t state_words = 4;
  if (fold.rows == 0) return;
  fold.length = narrow(fold.length);
  const std::size_t own_words = dispatch_.word_count;
  const Shader& shader = *dispatch_.variant.shader;
  const Traits& traits = vulkan(backend_).traits();
  for (Tensor earlier;;) {
    const Shares shares = share(fold, traits.cooperative, earlier.defined());
    dispatch_.variant.shader = shares.team > 1 && traits.subgroups ? spirv::with_subgroups(&shader) : &shader;
    const std::int64_t teams = std::int64_t{narrow(fold.rows)} * narrow(shares.parts);
    Tensor later;
    if (shares.parts > 1) later = storage::allocate(backend_, {{teams, state_words}}, op_);
    dispatch_.bindings[earlier_binding] = window(earlier, false);
    dispatch_.bindings[later_binding] = window(later, true);
    dispatch_.variant.constants[merging_constant] = earlier.defined() ? 1 : 0;
    dispatch_.variant.constants[cooperative_constant] = shares.team > 1 ? 1 : 0;
    dispatch_.word_count = own_words;
    parameters(Divisor{fold.rows}, fold.length, shares.run, shares.team, fold.adjacent);
    const std::int64_t teams_in_group = group_size / shares.team;
    run_groups(ceil_div(teams, teams_in_group), teams, teams_in_group * (shares.run + 1) * element_cost);
    if (!later.defined()) return;
    fold = {fold.rows, shares.parts};
    earlier = std::move(later);
  }
}

}  // namespace reel::vk
