#pragma once

#include <cstdint>
#include <optional>

#include <reel/ops/reduce.hpp>

namespace reel {

/// How a variance is estimated and shaped.
struct VarianceOptions {
  /// Whether the reduced axes stay, with size 1.
  bool keep_dims = false;
  /// The squares are divided by their count less this: 1 gives the unbiased estimate. If nothing is left, the
  /// result is not finite.
  double ddof = 0;
};

/// What `moments` gives.
struct Moments {
  /// The mean over the axes.
  Tensor mean;
  /// The variance around it.
  Tensor variance;
};

/// The mean and the variance over `axes`. The mean is taken off before squaring, so a large one costs no
/// digits.
REEL_API Moments moments(const Tensor& x, const Axes& axes = Axes::all(),
                         const VarianceOptions& options = {});
/// The variance of `moments`.
REEL_API Tensor variance(const Tensor& x, const Axes& axes = Axes::all(),
                         const VarianceOptions& options = {});
/// The square root of the variance. Where it is 0, so is its gradient.
REEL_API Tensor stddev(const Tensor& x, const Axes& axes = Axes::all(), const VarianceOptions& options = {});

/// Which norm of vectors is meant.
struct NormOptions {
  /// The p of `sum(abs(x)^p)^(1/p)`. Infinity gives the greatest magnitude, minus infinity the least, and 0
  /// the number of elements that are not zero.
  double order = 2;
  /// Whether the reduced axes stay, with size 1.
  bool keep_dims = false;
};

/// The norm of the elements over `axes`, however many those are, taken as one vector. No power overflows or
/// underflows on the way. The gradient is 0 at an element that is 0.
REEL_API Tensor norm(const Tensor& x, const Axes& axes = Axes::all(), const NormOptions& options = {});

/// Which norm of matrices is meant.
struct MatrixNormOptions {
  /// By default the Frobenius norm. 1 gives the greatest sum of magnitudes of a column, and infinity that of
  /// a row; their negatives give the least.
  std::optional<double> order{};
  /// Whether the reduced axes stay, with size 1.
  bool keep_dims = false;
};

/// The norm of the matrices whose rows and columns are numbered by the two `axes`, in that order.
REEL_API Tensor matrix_norm(const Tensor& x, const Axes& axes = {-2, -1},
                            const MatrixNormOptions& options = {});

/// Whether `moving_average` corrects for its start.
struct MovingAverageOptions {
  /// The number of this update, from 1. If it is given, the update is divided by `1 - decay^step`, which
  /// leaves no trace of the value that the average started from.
  std::optional<std::int64_t> step{};
};

/// `average + (1 - decay) (x - average)`: an exponential moving average after it has seen `x`.
REEL_API Tensor moving_average(const Tensor& average, const Tensor& x, double decay,
                               const MovingAverageOptions& options = {});

/// What `normalize` divides by.
struct NormalizeOptions {
  /// As in `NormOptions`.
  double order = 2;
  /// The least that it divides by.
  double epsilon = 1e-12;
};

/// `x` divided by its `norm` over `axes`.
REEL_API Tensor normalize(const Tensor& x, const Axes& axes = -1, const NormalizeOptions& options = {});

/// Which distance `cdist` takes.
struct CdistOptions {
  /// As in `NormOptions`.
  double order = 2;
};

/// The distance from each row of `a [..., m, d]` to each of `b [..., n, d]`, as `[..., m, n]`. It forms all
/// `m n d` differences, so points that are close lose no digits.
REEL_API Tensor cdist(const Tensor& a, const Tensor& b, const CdistOptions& options = {});

}  // namespace reel
