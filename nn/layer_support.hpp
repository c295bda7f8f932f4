#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/nn/parameter.hpp>

// What the layers' implementations share.
namespace reel::nn {

/// `size`, which must be 1 or more.
inline std::int64_t positive(std::string_view layer, std::string_view role, std::int64_t size) {
  if (size < 1) detail::fail(layer, role, " is ", size, "; expected 1 or more");
  return size;
}

/// The product of sizes, none of which may be negative. It is small enough to add a few such without
/// overflow.
inline std::int64_t product_of(std::string_view layer, const Dims& sizes) {
  return detail::check_size(layer, sizes);
}

/// `value`, which must be from 0 to 1.
inline double share(std::string_view layer, std::string_view role, double value) {
  if (!(value >= 0 && value <= 1)) detail::fail(layer, role, " is ", value, "; expected 0 to 1");
  return value;
}

/// `given`, which is one number or one for each of `rank` axes, as one for each.
inline Dims per_axis(std::string_view layer, std::string_view role, const Dims& given, int rank) {
  if (given.size() != 1 && given.size() != rank)
    detail::fail(layer, role, " is ", given, "; expected one number, or one for each of ", rank, " axes");
  return given.size() == 1 ? Dims::filled(rank, given[0]) : given;
}

/// The number of spatial axes of `x [batch, spatial..., channels]`, which must be 1 or more.
inline int spatial_rank(std::string_view layer, const Tensor& x) {
  if (x.rank() < 3)
    detail::fail(layer, "the input has shape ", x.shape(), "; expected [batch, spatial..., channels]");
  return x.rank() - 2;
}

/// PyTorch's default for weights and biases, where each output sees `fan_in` inputs.
inline Initializer default_initializer(std::int64_t fan_in) {
  return init::uniform(1 / std::sqrt(static_cast<double>(fan_in)));
}

/// Checks that `x` has `size` along its last axis.
inline void check_last_axis(std::string_view layer, const Tensor& x, std::int64_t size) {
  if (x.rank() == 0 || x.shape().back() != size) {
    detail::fail(layer, "the input has shape ", x.shape(), "; expected ", size, " along its last axis");
  }
}

}  // namespace reel::nn
