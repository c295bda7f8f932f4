#include <reel/nn/reduce_on_plateau.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <reel/nn/optimizer.hpp>

#include "monitored_score.hpp"

namespace reel::nn {

ReduceOnPlateau::ReduceOnPlateau(ReduceOnPlateauOptions options) : options_(std::move(options)) {
  if (!(options_.factor > 0 && options_.factor < 1))
    detail::fail("ReduceOnPlateau", "factor is ", options_.factor, "; expected more than 0 and less than 1");
  if (options_.patience < 0 || !(options_.threshold >= 0) || !(options_.min_rate >= 0)) {
    detail::fail("ReduceOnPlateau", "patience is ", options_.patience, ", threshold is ", options_.threshold,
                 " and min_rate is ", options_.min_rate, "; expected 0 or more");
  }
}

bool ReduceOnPlateau::ends_plateau(double score) {
  const double cost = options_.maximize ? -score : score;
  const bool better = best_ ? cost < *best_ - options_.threshold * std::abs(*best_) : std::isfinite(cost);
  if (better) best_ = cost;
  failures_ = better ? 0 : failures_ + 1;
  if (failures_ <= options_.patience) return false;
  failures_ = 0;
  return true;
}

bool ReduceOnPlateau::step(Optimizer& optimizer, double score) {
  if (!ends_plateau(score)) return false;
  for (std::size_t group = 0; group < optimizer.groups(); ++group) {
    const double rate = optimizer.learning_rate(group);
    if (rate > options_.min_rate)
      optimizer.set_learning_rate(std::max(rate * options_.factor, options_.min_rate), group);
  }
  return true;
}

// The optimizer's state has the rates, and the history has the rest.
void ReduceOnPlateau::on_start(TrainingRun& run) {
  monitor_ = monitored_score("ReduceOnPlateau", run, options_.monitor);
  best_.reset();
  failures_ = 0;
  for (const Scores& scores : run.history()) {
    if (const auto found = scores.find(monitor_); found != scores.end()) ends_plateau(found->second);
  }
}

void ReduceOnPlateau::on_epoch_end(TrainingRun& run, const Scores& scores) {
  if (const auto found = scores.find(monitor_); found != scores.end()) step(run.optimizer(), found->second);
}

}  // namespace reel::nn
