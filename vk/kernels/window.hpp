#pragma once

#include <functional>
#include <span>

#include <reel/kernels/window.hpp>

#include "launch.hpp"

namespace reel::vk {

/// The axes that spirv/window.glsl works with: two, unless there are three.
inline std::span<const kernels::WindowAxis> shader_axes(const kernels::Window& window) {
  return std::span(window.axes).last(window.rank == 3 ? 3 : 2);
}

/// Gives an `Extent` of spirv/window.glsl for each of `measures`, which are members or functions of an axis.
template <class... Measure>
void add_extents(Launch& launch, const kernels::Window& window, Measure... measures) {
  const auto add = [&](const auto& measure) {
    for (const kernels::WindowAxis& axis : shader_axes(window))
      launch.parameters(Divisor{std::invoke(measure, axis)});
  };
  (add(measures), ...);
}

/// Gives what spirv/window.glsl declares.
inline Launch& add_window(Launch& launch, const kernels::Window& window) {
  using Axis = kernels::WindowAxis;
  add_extents(launch, window, &Axis::input, &Axis::output, &Axis::size, &Axis::stride, &Axis::dilation);
  for (const Axis& axis : shader_axes(window)) launch.parameters(axis.before);
  return launch.constants(window.rank == 3);
}

}  // namespace reel::vk
