#include <reel/nn/schedule.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <reel/detail/message.hpp>

namespace reel::nn {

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
    const double progress = static_cast<double>(std::min(step, steps)) / static_cast<double>(steps);
    return final + (initial - final) * (1 + std::cos(std::numbers::pi * progress)) / 2;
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

}  // namespace reel::nn
