#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <utility>

#include <reel/detail/portability.hpp>

namespace reel::nn {

/// A learning rate for each step, counted from 0: a number, or any function of the step.
class REEL_API Schedule {
 public:
  /// The same at every step.
  Schedule(double rate);
  /// `f(step)`.
  template <std::invocable<std::int64_t> F>
    requires(!std::same_as<F, Schedule>)
  Schedule(F f) : rate_(std::move(f)) {}

  /// The rate of `step`. Throws if it is negative or not finite.
  double operator()(std::int64_t step) const;

 private:
  std::function<double(std::int64_t)> rate_;
};

/// Falls along half a cosine from `initial` at step 0 to `final` at step `steps`, and stays there.
REEL_API Schedule cosine_decay(double initial, std::int64_t steps, double final = 0);

/// Starts at `initial`, and is multiplied by `factor` after every `steps` steps.
REEL_API Schedule step_decay(double initial, std::int64_t steps, double factor = 0.1);

/// Rises evenly for `steps` steps, the last of which has the first rate of `then`; `then` follows from its
/// own step 0.
REEL_API Schedule warm_up(std::int64_t steps, Schedule then);

/// The shape of `one_cycle`.
struct OneCycleOptions {
  /// The share of the steps in which the rate rises.
  double rise = 0.3;
  /// The first rate is the peak divided by this.
  double initial_divisor = 25;
  /// The last rate is the first divided by this.
  double final_divisor = 1e4;
};

/// Rises along half a cosine to `peak`, falls along another until the last of `steps` steps, and stays there.
REEL_API Schedule one_cycle(double peak, std::int64_t steps, const OneCycleOptions& options = {});

}  // namespace reel::nn
