#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <reel/backend.hpp>

namespace reel::vulkan {

/// How `run_shader` runs a shader.
struct ShaderLaunch {
  /// How many groups to run, along x. There may be more than the device allows in one dispatch.
  std::int64_t groups = 0;
  /// The push constants from byte 4 on: at most 124 bytes.
  std::span<const std::byte> parameters{};
  /// Roughly a group's work in floating-point operations, by which long work is cut short of a driver's
  /// reset.
  std::int64_t group_cost = std::int64_t{1} << 16U;
};

/// Records the compute shader `main` of `spirv` as the implementation of a kernel on a Vulkan device. The
/// code is copied and compiled the first time it is seen.
///
/// The call's inputs and then its outputs, ten at most, are the storage buffers 0, 1, ... of set 0, each
/// dense and starting at its first element. The shader must not touch one that is absent or empty. Its push
/// constants start with a `uint` to add to `gl_WorkGroupID.x`, since the groups may be dispatched in pieces.
REEL_API void run_shader(const KernelCall& call, std::span<const std::uint32_t> spirv,
                         const ShaderLaunch& launch);

}  // namespace reel::vulkan
