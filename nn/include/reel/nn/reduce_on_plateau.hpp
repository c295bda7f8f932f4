#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <reel/nn/callback.hpp>

namespace reel::nn {

/// When `ReduceOnPlateau` acts, and how much. The defaults are PyTorch's.
struct ReduceOnPlateauOptions {
  /// In `fit`, the score to watch. By default "validation_loss", or "loss" if there is no validation.
  std::string monitor{};
  /// What each group's rate is multiplied by.
  double factor = 0.1;
  /// How many scores in a row may fail to beat the best. At the next that does, it acts.
  std::int64_t patience = 10;
  /// A score must beat the best by more than this share of it.
  double threshold = 1e-4;
  /// No rate is lowered below this.
  double min_rate = 0;
  /// Whether more is better, as with an accuracy.
  bool maximize = false;
};

/// Lowers the learning rates when a score has stopped improving. They then replace any schedule. In `fit` it
/// sees each epoch's score, and resumes from a checkpoint.
class REEL_API ReduceOnPlateau : public Callback {
 public:
  /// Checks the options.
  explicit ReduceOnPlateau(ReduceOnPlateauOptions options = {});

  /// For a loop of your own: takes the next score, and gives whether that ended a plateau.
  bool step(Optimizer& optimizer, double score);

  void on_start(TrainingRun& run) override;
  void on_epoch_end(TrainingRun& run, const Scores& scores) override;

 private:
  bool ends_plateau(double score);

  ReduceOnPlateauOptions options_;
  std::string monitor_;
  std::optional<double> best_;
  std::int64_t failures_ = 0;
};

}  // namespace reel::nn
