#include <reel/nn/schedule.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <reel/detail/message.hpp>

namespace reel::nn {
namespace {

/// From `first` to `last`, as `progress` goes from 0 to 1.
double along_cosine(double first, double last, double progress) {
  return last + (first - last) * (1 + std::cos(std::numbers::pi * std::min(progress, 1.0))) / 2;
}

}  // namespace

Schedule::Schedule(double rate) : rate_([rate](std::int64_t) { return rate; }) {}

double Schedule::operator()(std::int64_t step) const {
  const double rate = rate_(step);
  if (!(rate >= 0) || std::isinf(rate))
    detail::fail("Schedule", "the learning rate of step ", step, " is ", rate, "; expected 0 or more");
  return rate;
}

Schedule cosine_decay(double initial, std::int64_t steps, double final) {
  if (steps < 1) detail::fail("cosine_decay", "steps is ", steps, "; expected 1 or more");
  return [=](std::int64_t step) {
    return along_cosine(initial, final, static_cast<double>(step) / static_cast<double>(steps));
  };
}

Schedule step_decay(double initial, std::int64_t steps, double factor) {
  if (steps < 1) detail::fail("step_decay", "steps is ", steps, "; expected 1 or more");
  if (!(factor >= 0)) detail::fail("step_decay", "factor is ", factor, "; expected 0 or more");
  return [=](std::int64_t step) {
    const std::int64_t drops = step / steps;
    return initial * std::pow(factor, static_cast<double>(drops));
  };
}

Schedule warm_up(std::int64_t steps, Schedule then) {
  if (steps < 0) detail::fail("warm_up", "steps is ", steps, "; expected 0 or more");
  return [steps, then = std::move(then)](std::int64_t step) {
    return step < steps ? then(0) * static_cast<double>(step + 1) / static_cast<double>(steps)
                        : then(step - steps);
  };
}

Schedule one_cycle(double peak, std::int64_t steps, const OneCycleOptions& options) {
  constexpr std::string_view op = "one_cycle";
  if (steps < 1) detail::fail(op, "steps is ", steps, "; expected 1 or more");
  if (!(options.rise >= 0 && options.rise < 1))
    detail::fail(op, "rise is ", options.rise, "; expected 0 to below 1");
  if (!(options.initial_divisor > 0 && options.final_divisor > 0))
    detail::fail(op, "the divisors are ", options.initial_divisor, " and ", options.final_divisor,
                 "; expected more than 0");
  const double first = peak / options.initial_divisor;
  const double top = options.rise * static_cast<double>(steps) - 1;
  return [=](std::int64_t step) {
    const auto now = static_cast<double>(step);
    return now < top ? along_cosine(first, peak, now / top)
                     : along_cosine(peak, first / options.final_divisor,
                                    (now - top) / (static_cast<double>(steps - 1) - top));
  };
}

}  // namespace reel::nn
