#include <reel/nn/early_stopping.hpp>

#include <limits>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/nn/module.hpp>

#include "monitored_score.hpp"
#include "state_reader.hpp"

// It goes by the history and keeps the best weights in `extra`, so a checkpoint holds all that it knows.
namespace reel::nn {

using detail::fail;

EarlyStopping::EarlyStopping(EarlyStoppingOptions options) : options_(std::move(options)) {
  if (options_.patience < 1) fail("EarlyStopping", "patience is ", options_.patience, "; expected 1 or more");
  if (!(options_.min_improvement >= 0))
    fail("EarlyStopping", "min_improvement is ", options_.min_improvement, "; expected 0 or more");
}

std::string EarlyStopping::prefix() const { return "best/" + monitor_ + "/"; }

std::int64_t EarlyStopping::review(TrainingRun& run) const {
  double best = std::numeric_limits<double>::infinity();
  std::int64_t since = 0;
  for (const Scores& scores : run.history()) {
    const auto found = scores.find(monitor_);
    if (found == scores.end()) continue;
    const double value = options_.maximize ? -found->second : found->second;
    const bool better = value < best - options_.min_improvement;
    best = better ? value : best;
    since = better ? 0 : since + 1;
  }
  if (since >= options_.patience) run.stop();
  return since;
}

void EarlyStopping::on_start(TrainingRun& run) {
  monitor_ = monitored_score("EarlyStopping", run, options_.monitor);
  review(run);
}

void EarlyStopping::on_epoch_end(TrainingRun& run, const Scores& /*scores*/) {
  if (review(run) == 0 && options_.restore_best) add_under(run.extra(), prefix(), run.model().state());
}

void EarlyStopping::on_end(TrainingRun& run) {
  const NamedTensors best = entries_under(run.extra(), prefix());
  if (options_.restore_best && !best.empty() && run.ending() != Ending::cancelled)
    run.model().load_state(best);
}

}  // namespace reel::nn
