#include <algorithm>
#include <array>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/vulkan_shader.hpp>

#include "backend.hpp"

namespace reel::vulkan {
namespace {

using detail::fail;

constexpr std::string_view shader_op = "run_shader";

/// Whether a binding can start at the first element of this non-empty tensor.
bool bindable(const Tensor& tensor) {
  return tensor.is_dense() && vk::region_of(tensor).offset % vk::alignment == 0;
}

vk::Binding binding_of(const Tensor& tensor, bool written, const vk::VulkanBackend& backend) {
  if (!tensor.defined() || tensor.size() == 0) return {.used = true, .written = written};
  if (&storage::backend(tensor) != &backend)
    fail(shader_op, "a tensor is on ", tensor.device().name(), ", and not on the call's device");
  if (!bindable(tensor)) fail(shader_op, "an output of shape ", tensor.shape(), " is a view; allocate one");
  const auto* allocation = static_cast<const vk::Allocation*>(storage::buffer(tensor));
  const vk::Region region = vk::region_of(tensor);
  const std::int64_t bytes = vk::round_up(region.bytes, 4);
  if (bytes > backend.traits().max_binding_bytes) {
    fail<DeviceError>(shader_op, "a ", tensor.dtype(), " tensor of shape ", tensor.shape(), " has ", bytes,
                      " bytes, but a shader on ", backend.info().name, " can reach only ",
                      backend.traits().max_binding_bytes, " (maxStorageBufferRange); work on it in parts");
  }
  return {allocation, region.offset - allocation->region.offset, bytes, true, written};
}

}  // namespace

void run_shader(const KernelCall& call, std::span<const std::uint32_t> spirv, const ShaderLaunch& launch) {
  constexpr std::size_t most_bytes = (vk::pushed_words - 1) * sizeof(std::uint32_t);
  constexpr std::size_t most_tensors = 10;
  static_assert(vk::first_group_word == 0 && most_tensors <= vk::fault_binding);
  vk::VulkanBackend& backend = vk::VulkanBackend::of(call.backend, shader_op);
  const vk::UserShader& shader = backend.stream().pipelines().intern(spirv, shader_op);
  const std::size_t tensors = static_cast<std::size_t>(call.inputs.size()) + call.outputs.size();
  if (tensors > most_tensors)
    fail(shader_op, "the call has ", tensors, " tensors; at most ", most_tensors, " can be bound");
  if (shader.bindings > tensors)
    fail(shader_op, "the shader declares binding ", shader.bindings - 1, ", but the call has ", tensors,
         " tensors");
  if (launch.parameters.size() > most_bytes)
    fail(shader_op, "the parameters have ", launch.parameters.size(), " bytes; at most ", most_bytes, " fit");
  if (!std::in_range<std::uint32_t>(launch.groups))
    fail(shader_op, "there are ", launch.groups, " groups; expected 0 to 2^32 - 1");
  if (launch.group_cost < 1) fail(shader_op, "group_cost is ", launch.group_cost, "; expected at least 1");

  vk::Dispatch dispatch;
  dispatch.variant.shader = &shader.shader;
  dispatch.groups = launch.groups;
  dispatch.group_cost = std::min(launch.group_cost, backend.context().max_submission_cost);
  std::ranges::copy(launch.parameters, std::as_writable_bytes(std::span(dispatch.words).subspan(1)).begin());
  std::array<Tensor, most_tensors> inputs;
  std::size_t next = 0;
  for (int i = 0; i < call.inputs.size(); ++i, ++next) {
    Tensor& input = inputs[next] = call.inputs[i];
    if (input.defined() && input.size() > 0 && &storage::backend(input) == &backend && !bindable(input))
      input = storage::transfer(input, backend);
    dispatch.bindings[next] = binding_of(input, false, backend);
  }
  for (const Tensor& output : call.outputs) dispatch.bindings[next++] = binding_of(output, true, backend);
  backend.stream().dispatch(dispatch);
}

}  // namespace reel::vulkan
