#include <reel/nn/init.hpp>

#include <algorithm>
#include <cmath>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/linalg.hpp>
#include <reel/ops/view.hpp>

namespace reel::nn::init {
namespace {

void check_weight(std::string_view name, const Shape& shape) {
  if (shape.size() < 2)
    detail::fail(name, "the parameter has shape ", shape, "; expected [outputs, inputs, size...]");
}

Initializer uniform_of_stddev(double stddev) { return uniform(stddev * std::numbers::sqrt3); }

/// Draws from `distribution(gain / sqrt(fan))`, where `fan` is `share_in` of the fan-in and the rest of the
/// fan-out.
Initializer scaled_by_fan(std::string_view name, Initializer (*distribution)(double), double gain,
                          double share_in) {
  return [=](const Shape& shape, const RandomOptions& options) {
    check_weight(name, shape);
    const double fan = std::lerp(static_cast<double>(shape[0]), static_cast<double>(shape[1]), share_in) *
                       static_cast<double>(shape.slice(2, shape.size()).product());
    return distribution(gain / std::sqrt(std::max(fan, 1.0)))(shape, options);
  };
}

}  // namespace

Initializer constant(double value) {
  return [value](const Shape& shape, const RandomOptions& options) {
    return full(shape, value, {options.dtype, options.device});
  };
}

Initializer uniform(double bound) {
  return [bound](const Shape& shape, const RandomOptions& options) {
    return random_uniform(shape, -bound, bound, options);
  };
}

Initializer normal(double stddev) {
  return [stddev](const Shape& shape, const RandomOptions& options) {
    return random_normal(shape, 0, stddev, options);
  };
}

Initializer truncated_normal(double stddev) {
  return [stddev](const Shape& shape, const RandomOptions& options) {
    return reel::truncated_normal(shape, 0, stddev, options);
  };
}

Initializer xavier_uniform(double gain) {
  return scaled_by_fan("xavier_uniform", uniform_of_stddev, gain, 0.5);
}

Initializer xavier_normal(double gain) { return scaled_by_fan("xavier_normal", normal, gain, 0.5); }

Initializer kaiming_uniform(const KaimingOptions& options) {
  return scaled_by_fan("kaiming_uniform", uniform_of_stddev, options.gain, options.fan == Fan::in ? 1 : 0);
}

Initializer kaiming_normal(const KaimingOptions& options) {
  return scaled_by_fan("kaiming_normal", normal, options.gain, options.fan == Fan::in ? 1 : 0);
}

Initializer orthogonal(double gain) {
  return [gain](const Shape& shape, const RandomOptions& options) {
    check_weight("orthogonal", shape);
    const std::int64_t rows = shape[0];
    const std::int64_t columns = shape.slice(1, shape.size()).product();
    // R's diagonal is never negative, which makes all such matrices equally likely.
    const Tensor q = qr(random_normal({std::max(rows, columns), std::min(rows, columns)}, 0, 1, options)).q;
    return reshape(rows < columns ? transpose(q) : q, shape) * gain;
  };
}

}  // namespace reel::nn::init
