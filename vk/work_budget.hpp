#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace reel::vk {

/// How much work goes into one submission, in floating-point operations. A long one stalls the desktop and
/// the host's frames, and after a few seconds the system's watchdog resets the GPU.
class WorkBudget {
 public:
  /// Without an aim in `seconds`, the budget is `ceiling`.
  WorkBudget(std::optional<double> seconds, std::int64_t ceiling)
      : seconds_(seconds.value_or(0)),
        ceiling_(ceiling),
        cost_(seconds ? bounded(*seconds * slowest_rate) : ceiling) {}

  std::int64_t cost() const noexcept { return cost_; }

  /// Learns from a submission of `cost` that took `seconds`.
  void observe(std::int64_t cost, double seconds) noexcept {
    const auto measured = static_cast<double>(cost);
    if (seconds > seconds_) {
      // A small one that was slow has more likely waited for another program than met the device's limit.
      const double fitting = measured * seconds_ / seconds;
      cost_ =
          std::min(cost_, bounded(std::max(fitting, (static_cast<double>(cost_) - measured) / largest_step)));
    } else {
      cost_ = std::max(cost_, bounded(measured * seconds_ / std::max(seconds, seconds_ / largest_step)));
    }
  }

 private:
  /// Operations a second, of the weakest GPU that has Vulkan.
  static constexpr double slowest_rate = 20e9;
  /// How far a measurement is extrapolated.
  static constexpr double largest_step = 4;
  /// Below this, submitting costs more than the work.
  static constexpr double least_cost = 1 << 22;

  std::int64_t bounded(double cost) const noexcept {
    return static_cast<std::int64_t>(std::min(std::max(cost, least_cost), static_cast<double>(ceiling_)));
  }

  double seconds_;
  std::int64_t ceiling_;
  std::int64_t cost_;
};

}  // namespace reel::vk
