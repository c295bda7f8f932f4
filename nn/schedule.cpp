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

}  // namespace reel::nn
