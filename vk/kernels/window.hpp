#pragma once

#include <functional>
#include <span>

#include <reel/kernels/window.hpp>

#include "plans.hpp"
#include "shaders.hpp"

namespace reel::vk {

/// float32 values, and the int32 positions of the greatest in each window.
inline constexpr DTypeSet reals_and_positions{DType::float32, DType::int32};

/// `measure`, a member or a function of an axis, for each axis that spirv/common/window.glsl works with: two,
/// unless there are three.
template <class Measure>
Dims per_axis(const kernels::Window& window, const Measure& measure) {
  Dims values;
  for (const kernels::WindowAxis& axis : std::span(window.axes).last(window.rank == 3 ? 3 : 2))
    values.push_back(std::invoke(measure, axis));
  return values;
}

inline spirv::common::Window window_of(const kernels::Window& window) {
  using Axis = kernels::WindowAxis;
  return {.volumetric = window.rank == 3,
          .in_size = per_axis(window, &Axis::input),
          .out_size = per_axis(window, &Axis::output),
          .taps = per_axis(window, &Axis::size),
          .stride = per_axis(window, &Axis::stride),
          .dilation = per_axis(window, &Axis::dilation),
          .before = per_axis(window, &Axis::before)};
}

/// For a shader that folds for each element of `y`.
inline spirv::common::Pool pool_of(const kernels::Window& window, const Tensor& y) {
  return {.window = window_of(window), .channels = y.shape().back()};
}

/// Each window folds into an element of `y`.
inline Fold window_fold(const kernels::Window& window, const Tensor& y) {
  return {y.size(), window.dims(&kernels::WindowAxis::size).product()};
}

}  // namespace reel::vk
