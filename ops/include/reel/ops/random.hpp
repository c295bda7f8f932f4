#pragma once

#include <cstdint>
#include <optional>

#include <reel/generator.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// The dtype, device and source of a random tensor.
struct RandomOptions {
  /// By default `default_float()`, or int32 for an op that gives integers.
  std::optional<DType> dtype{};
  /// By default the thread's default device.
  Device device{};
  /// By default the thread's default generator.
  Generator* generator = nullptr;
};

/// Numbers drawn evenly from `[low, high)`.
REEL_API Tensor random_uniform(const Shape& shape, double low = 0, double high = 1,
                               const RandomOptions& options = {});
/// The same from `[0, 1)`.
inline Tensor random_uniform(const Shape& shape, const RandomOptions& options) {
  return random_uniform(shape, 0, 1, options);
}

/// int32 numbers drawn evenly, without any bias, from `low` up to, but without, `high`, which may be 2^31.
REEL_API Tensor random_uniform_int(const Shape& shape, std::int64_t low, std::int64_t high,
                                   const RandomOptions& options = {});

/// Numbers drawn from a normal distribution.
REEL_API Tensor random_normal(const Shape& shape, double mean = 0, double stddev = 1,
                              const RandomOptions& options = {});
/// The same with a mean of 0 and a `stddev` of 1.
inline Tensor random_normal(const Shape& shape, const RandomOptions& options) {
  return random_normal(shape, 0, 1, options);
}

/// Numbers drawn from the part of a normal distribution that lies within two `stddev` of `mean`. Their own
/// standard deviation is 0.8796 `stddev`.
REEL_API Tensor truncated_normal(const Shape& shape, double mean = 0, double stddev = 1,
                                 const RandomOptions& options = {});
/// The same with a mean of 0 and a `stddev` of 1.
inline Tensor truncated_normal(const Shape& shape, const RandomOptions& options) {
  return truncated_normal(shape, 0, 1, options);
}

/// Positive numbers drawn from the gamma distribution of shape `alpha` and rate `beta`, whose mean is
/// `alpha / beta`. For a gradient with respect to the rate, divide by a tensor instead.
REEL_API Tensor random_gamma(const Shape& shape, double alpha, double beta = 1,
                             const RandomOptions& options = {});

/// The source of `multinomial`.
struct MultinomialOptions {
  /// By default the thread's default generator.
  Generator* generator = nullptr;
};

/// For each row of `logits [..., classes]`, `samples` int32 classes drawn independently with the
/// probabilities `softmax(logits)`: `[..., samples]`. For probabilities `p`, pass `log(p)`. A class whose
/// logit is minus infinity is never drawn. A row that has no softmax (NaN, plus infinity, or no finite logit)
/// gives -1.
REEL_API Tensor multinomial(const Tensor& logits, std::int64_t samples,
                            const MultinomialOptions& options = {});

/// The integers from 0 to `count - 1` in a random order. They are shuffled on the host.
REEL_API Tensor random_permutation(std::int64_t count, const RandomOptions& options = {});

}  // namespace reel
