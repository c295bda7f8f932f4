#pragma once

#include <cstdint>
#include <string>

#include <reel/nn/callback.hpp>

namespace reel::nn {

/// What `EarlyStopping` waits for.
struct EarlyStoppingOptions {
  /// The score to watch. By default "validation_loss", or "loss" if there is no validation.
  std::string monitor{};
  /// How many epochs in a row may fail to beat the best.
  std::int64_t patience = 3;
  /// An epoch must beat the best by more than this.
  double min_improvement = 0;
  /// Whether more is better, as with an accuracy.
  bool maximize = false;
  /// Whether the model gets the state of its best epoch back at the end, unless `fit` is cancelled.
  bool restore_best = true;
};

/// Stops `fit` when a score has stopped improving.
class REEL_API EarlyStopping : public Callback {
 public:
  /// Checks the options.
  explicit EarlyStopping(EarlyStoppingOptions options = {});

  void on_start(TrainingRun& run) override;
  void on_epoch_end(TrainingRun& run, const Scores& scores) override;
  void on_end(TrainingRun& run) override;

 private:
  /// Counts the epochs since the best, and stops the run if they are too many.
  std::int64_t review(TrainingRun& run) const;
  std::string prefix() const;

  EarlyStoppingOptions options_;
  std::string monitor_;
};

}  // namespace reel::nn
