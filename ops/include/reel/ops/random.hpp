#pragma once

#include <cstdint>
#include <optional>

#include <reel/generator.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// The dtype, device and source of a random tensor.
struct RandomOptions {
  /// By default float32, or int32 for an op that gives integers.
  std::optional<DType> dtype{};
  /// By default the thread's default device.
  Device device{};
  /// By default the thread's default generator.
  Generator* generator = nullptr;
};

/// Numbers drawn evenly from `[low, high)`.
Tensor random_uniform(const Shape& shape, double low = 0, double high = 1, const RandomOptions& options = {});

/// Numbers drawn from a normal distribution.
Tensor random_normal(const Shape& shape, double mean = 0, double stddev = 1,
                     const RandomOptions& options = {});

/// The integers from 0 to `count - 1` in a random order. They are shuffled on the host.
Tensor random_permutation(std::int64_t count, const RandomOptions& options = {});

}  // namespace reel
