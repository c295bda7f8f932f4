#include <reel/ops/random.hpp>

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include <reel/default_float.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/generator_of.hpp>
#include <reel/kernels/random.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/sort.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::generator_of;

constinit thread_local Generator thread_generator;

/// Runs `K` on the next stream. A call that is refused leaves the generator as it was.
template <class K, class... Attributes>
Tensor draw(const Shape& shape, const RandomOptions& options, Attributes... attributes) {
  Generator advanced = generator_of(options);
  Tensor result = run_on(detail::device_or_default(options.device),
                         K{{shape, options.dtype.value_or(default_float())}, advanced.next(), attributes...});
  generator_of(options) = advanced;
  return result;
}

void check_real(std::string_view op, DType dtype) {
  if (!dtypes::floats.contains(dtype)) fail(op, "the dtype is ", dtype, "; expected ", dtypes::floats);
}

/// Whether `value` is finite in the float type `dtype`.
bool fits(double value, DType dtype) {
  return std::abs(value) <= (dtype == DType::float64 ? std::numeric_limits<double>::max()
                                                     : double{std::numeric_limits<float>::max()});
}

void check_normal(std::string_view op, DType dtype, double mean, double stddev) {
  check_real(op, dtype);
  if (!fits(mean, dtype)) fail(op, "mean is ", mean, "; expected a finite ", dtype);
  if (stddev < 0 || !fits(stddev, dtype))
    fail(op, "stddev is ", stddev, "; expected a finite ", dtype, ", 0 or more");
}

/// The t with erf(t) = p, for |t| up to sqrt(2). The first guess is within 0.04, and each step of Newton's
/// method doubles the digits.
Tensor inverse_erf(const Tensor& p) {
  Tensor t = sign(p) * sqrt(log1p(-square(p)) * (-std::numbers::pi / 4));
  for (int step = 0; step < (p.dtype() == DType::float64 ? 4 : 3); ++step)
    t = multiply_add((p - erf(t)) * exp(square(t)), 0.5 / std::numbers::inv_sqrtpi, t);
  return t;
}

}  // namespace

Generator& default_generator() noexcept { return thread_generator; }

TensorSpec kernels::RandomUniform::infer(Inputs /*none*/) const {
  check_real(name, spec.dtype);
  if (!(low <= high) || !fits(low, spec.dtype) || !fits(high, spec.dtype) || !fits(high - low, spec.dtype)) {
    fail(name, "low is ", low, " and high is ", high,
         "; expected low <= high, both and their distance finite in ", spec.dtype);
  }
  return spec;
}

TensorSpec kernels::RandomNormal::infer(Inputs /*none*/) const {
  check_normal(name, spec.dtype, mean, stddev);
  return spec;
}

TensorSpec kernels::RandomUniformInt::infer(Inputs /*none*/) const {
  if (spec.dtype != DType::int32) fail(name, "the dtype is ", spec.dtype, "; expected int32");
  constexpr std::int64_t limit = std::int64_t{1} << 31U;
  if (low < -limit || low >= high || high > limit)
    fail(name, "low is ", low, " and high is ", high, "; expected ", -limit, " <= low < high <= ", limit);
  return spec;
}

TensorSpec kernels::RandomGamma::infer(Inputs /*none*/) const {
  check_real(name, spec.dtype);
  if (alpha <= 0 || beta <= 0 || !fits(alpha, spec.dtype) || !fits(beta, spec.dtype))
    fail(name, "alpha is ", alpha, " and beta is ", beta, "; expected positive numbers, finite in ",
         spec.dtype);
  return spec;
}

Tensor random_uniform(const Shape& shape, double low, double high, const RandomOptions& options) {
  return draw<kernels::RandomUniform>(shape, options, low, high);
}

Tensor random_normal(const Shape& shape, double mean, double stddev, const RandomOptions& options) {
  return draw<kernels::RandomNormal>(shape, options, mean, stddev);
}

Tensor random_uniform_int(const Shape& shape, std::int64_t low, std::int64_t high,
                          const RandomOptions& options) {
  return draw<kernels::RandomUniformInt>(
      shape, {options.dtype.value_or(DType::int32), options.device, options.generator}, low, high);
}

Tensor truncated_normal(const Shape& shape, double mean, double stddev, const RandomOptions& options) {
  check_normal("truncated_normal", options.dtype.value_or(default_float()), mean, stddev);
  detail::check_size("truncated_normal", shape);
  // Inverting the distribution function, unlike drawing again, gives the same numbers on every backend.
  const double mass = std::erf(std::numbers::sqrt2);
  Tensor z = inverse_erf(random_uniform(shape, -mass, mass, options)) * std::numbers::sqrt2;
  return multiply_add(clip(std::move(z), -2, 2), stddev, mean);
}

Tensor random_gamma(const Shape& shape, double alpha, double beta, const RandomOptions& options) {
  return draw<kernels::RandomGamma>(shape, options, alpha, beta);
}

Tensor multinomial(const Tensor& logits, std::int64_t samples, const MultinomialOptions& options) {
  constexpr std::string_view op = "multinomial";
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  detail::check_min_rank(op, "logits", logits, 1);
  const int last = logits.rank() - 1;
  const std::int64_t classes = logits.shape().back();
  if (classes == 0 || classes > most)
    fail(op, "logits have shape ", logits.shape(), "; expected 1 to ", most, " classes");
  if (samples < 0) fail(op, "samples is ", samples, "; expected 0 or more");
  const Shape shape = detail::replaced(logits.shape(), last, samples);
  detail::check_size(op, shape);

  const Tensor p = softmax(detail::to_real(op, stop_gradient(logits)));
  const Tensor below = cumsum(p, last, {.exclusive = true});
  const Tensor total = sum(p, last, {.keep_dims = true});
  const Tensor u = random_uniform(shape, 0, 1, {p.dtype(), p.device(), options.generator});
  const Tensor drawn = searchsorted(below, u * total, {.side = Side::right}) - 1;
  // Rounding in the sums can leave a sliver to a class of probability 0. Counting the possible classes, which
  // is exact, leads from there to a possible neighbour.
  const Tensor possible = cumsum(p > 0, last);
  const Tensor ordinal = gather(possible, maximum(drawn, 0), {.axis = last, .batch_dims = last});
  return where(total > 0, searchsorted(possible, maximum(ordinal, 1)), -1);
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
