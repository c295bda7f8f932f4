#include <reel/ops/random.hpp>

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include <reel/kernels/random.hpp>
#include <reel/ops/create.hpp>

#include "check.hpp"

namespace reel {
namespace {

using detail::fail;

constinit thread_local Generator thread_generator;

Generator& generator_of(const RandomOptions& options) {
  return options.generator != nullptr ? *options.generator : default_generator();
}

/// Runs `K` on the next stream. A call that is refused leaves the generator as it was.
template <class K, class... Attributes>
Tensor draw(const Shape& shape, const RandomOptions& options, Attributes... attributes) {
  Generator advanced = generator_of(options);
  Tensor result = run_on(detail::device_or_default(options.device),
                         K{{shape, options.dtype.value_or(DType::float32)}, advanced.next(), attributes...});
  generator_of(options) = advanced;
  return result;
}

void check_real(std::string_view op, DType dtype) {
  if (!dtypes::floats.contains(dtype)) fail(op, "the dtype is ", dtype, "; expected ", dtypes::floats);
}

}  // namespace

Generator& default_generator() noexcept { return thread_generator; }

TensorSpec kernels::RandomUniform::infer(Inputs /*none*/) const {
  check_real(name, spec.dtype);
  if (!(low <= high) || !std::isfinite(high - low))
    fail(name, "low is ", low, " and high is ", high, "; expected finite numbers with low <= high");
  return spec;
}

TensorSpec kernels::RandomNormal::infer(Inputs /*none*/) const {
  check_real(name, spec.dtype);
  if (!(stddev >= 0)) fail(name, "stddev is ", stddev, "; expected 0 or more");
  return spec;
}

Tensor random_uniform(const Shape& shape, double low, double high, const RandomOptions& options) {
  return draw<kernels::RandomUniform>(shape, options, low, high);
}

Tensor random_normal(const Shape& shape, double mean, double stddev, const RandomOptions& options) {
  return draw<kernels::RandomNormal>(shape, options, mean, stddev);
}

Tensor random_permutation(std::int64_t count, const RandomOptions& options) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  if (count < 0 || count > most) fail("random_permutation", "count is ", count, "; expected 0 to ", most);
  const RandomStream stream = generator_of(options).next();
  std::vector<std::int32_t> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 1; i < order.size(); ++i) {
    // With 64 random bits for at most 2^31 choices, the remainder's bias is below 2^-33.
    const std::array<std::uint32_t, 4> words = stream.block(i);
    std::swap(order[i], order[(std::uint64_t{words[0]} << 32U | words[1]) % (i + 1)]);
  }
  return tensor(order, {options.dtype, options.device});
}

}  // namespace reel
