#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <reel/detail/sizes.hpp>

#include "launch_sizes.hpp"

// What a launcher hands to the stream, in terms that need no Vulkan header. The numbers here are the
// interface to the shaders, and spirv/common/kernel.glsl has the same.
namespace reel::vk {

struct Allocation;

/// Threads in a group, but for the largest tile of a product: the most that every device allows.
inline constexpr std::int64_t group_size = 128;

/// Every allocation and binding starts on a multiple of this: the most that a device may demand for a storage
/// buffer's offset or for a flush.
inline constexpr std::int64_t alignment = 256;

/// All shaders share one layout of storage buffers. Those below `fault_binding` are tensors.
inline constexpr std::size_t fault_binding = 10;
inline constexpr std::size_t spill_binding = 11;
inline constexpr std::uint32_t binding_count = 12;

/// All shaders share one layout of specialization constants.
inline constexpr std::uint32_t constant_count = 27;

/// Parameters are 32-bit words. This many are push constants, and the rest spill to a buffer.
inline constexpr std::size_t pushed_words = 32;
inline constexpr std::size_t max_words = 128;
/// The stream fills in these two.
inline constexpr std::size_t first_group_word = 0;
inline constexpr std::size_t fault_tag_word = 1;
inline constexpr std::size_t count_word = 2;
inline constexpr std::size_t first_parameter_word = 3;

using detail::ceil_div;
using detail::round_up;

/// An embedded SPIR-V module.
using Shader = std::span<const std::uint32_t>;

/// A shader with values for its specialization constants: one pipeline.
struct Variant {
  const Shader* shader = nullptr;
  std::array<std::uint32_t, constant_count> constants{};
  /// If not 0, its groups consist of full subgroups of this size.
  std::uint32_t subgroup_size = 0;
  friend bool operator==(const Variant&, const Variant&) = default;
};

/// Some bytes of an allocation. Without one, a shader is bound to a placeholder that it must not touch.
struct Binding {
  const Allocation* allocation = nullptr;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  bool used = false;
  bool written = false;
};

/// One run of a shader over a line of groups.
struct Dispatch {
  Variant variant;
  std::array<Binding, fault_binding> bindings{};
  std::array<std::uint32_t, max_words> words{};
  std::size_t word_count = first_parameter_word;
  /// The op under whose name a bad index is reported. Empty if the shader checks none.
  std::string_view checked_op;
  std::int64_t groups = 0;
  /// A group's work, in floating-point operations.
  std::int64_t group_cost = 0;
};

/// A subgroup of `subgroup_size` multiplies [m, k] by [k, n] in one instruction.
struct MatrixShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t subgroup_size = 0;
  /// Whether the device has other sizes too, so that a pipeline has to ask for this one.
  bool size_varies = false;
};

/// What launchers have to know about a device.
struct Traits {
  /// Whether to use the variants that move four elements at a time.
  bool packed = true;
  /// Whether barriers and shared memory are fast, as on a GPU.
  bool cooperative = true;
  /// Whether the threads of a subgroup can hand each other values without shared memory.
  bool subgroups = false;
  std::int64_t max_binding_bytes = 0;
  LaunchSizes sizes;
  /// Of float16 operands, if the device has such units and this build has the shaders.
  std::optional<MatrixShape> matrix_units{};
};

}  // namespace reel::vk
