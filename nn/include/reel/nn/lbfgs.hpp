#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include <reel/variable.hpp>

namespace reel::nn {

/// How much `Lbfgs` remembers, and when it stops.
struct LbfgsOptions {
  /// The most iterations of one `minimize`.
  std::int64_t max_iterations = 100;
  /// The number of steps from which it estimates the curvature.
  std::int64_t history = 10;
  /// It has converged when no element of the gradient is greater in magnitude than this.
  double gradient_tolerance = 1e-7;
};

/// What `Lbfgs::minimize` gives.
struct LbfgsResult {
  /// The loss at the values that the variables have now.
  double loss = 0;
  /// The steps that it took.
  std::int64_t iterations = 0;
  /// The calls of the loss.
  std::int64_t evaluations = 0;
  /// Whether the gradient met its tolerance. If not, the iterations ran out, or rounding left no step that
  /// lowers the loss.
  bool converged = false;
};

/// Limited-memory BFGS, with a line search for the strong Wolfe conditions. It suits smooth losses without
/// noise, best in float64, and reads each on the host. Frozen variables are passed over.
class REEL_API Lbfgs {
 public:
  /// A variable that is listed twice counts once.
  explicit Lbfgs(const std::vector<Variable>& variables, const LbfgsOptions& options = {});

  /// Lowers the sum of `loss()`, which it calls under a tape. A further call goes on with the curvature that
  /// it has learned. If `loss` throws, the variables keep the last step's values.
  LbfgsResult minimize(const std::function<Tensor()>& loss);

 private:
  /// A step, the change of the gradient over it, and their dot product.
  struct Secant {
    Tensor step;
    Tensor change;
    double curvature = 0;
  };

  Tensor direction_at(const Tensor& gradient) const;

  std::vector<Variable> variables_;
  LbfgsOptions options_;
  /// Those that the secants are of.
  std::vector<std::uint64_t> trained_ids_;
  std::deque<Secant> secants_;
};

}  // namespace reel::nn
