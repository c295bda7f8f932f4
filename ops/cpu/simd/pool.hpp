#pragma once

#include <cstdint>

#include <reel/kernels/window.hpp>

#include "isa.hpp"

namespace reel::cpu_backend {

/// A share of a pool: some of its output rows, which are numbered through batch, depth and height.
struct PoolPart {
  const kernels::Window* window;
  std::int64_t channels;
  std::int64_t first_row;
  std::int64_t end_row;
};

/// The backward loops add to `dx`.
template <class T>
struct PoolLoops {
  void (*max)(const PoolPart& part, const T* x, T* y, std::int32_t* argmax);
  void (*max_backward)(const PoolPart& part, const T* dy, const std::int32_t* argmax, T* dx);
  void (*average)(const PoolPart& part, const T* x, T* y);
  void (*average_backward)(const PoolPart& part, const T* dy, T* dx);

  template <Isa>
  static const PoolLoops& get();
};

}  // namespace reel::cpu_backend
