#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>

#include <reel/nn/callback.hpp>
#include <reel/tensor.hpp>

namespace reel::io {

/// Where and how a `ProgressBar` writes.
struct ProgressOptions {
  /// What is counted each second.
  std::string unit = "samples";
  /// By default standard output.
  std::ostream* stream = nullptr;
  /// Whether to redraw one line in place. By default, if the stream is standard output and that is a
  /// terminal.
  std::optional<bool> redraw{};
};

/// Shows the progress of training: steps, the recent loss, speed and time left. On a terminal it is a bar
/// that is redrawn ten times a second; elsewhere a plain line for each tenth of the steps.
class REEL_API ProgressBar {
 public:
  /// Starts the clock for `steps` steps, of which `done` were taken earlier.
  ProgressBar(std::string label, std::int64_t steps, ProgressOptions options = {}, std::int64_t done = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  /// Ends an unfinished bar's line.
  ~ProgressBar();

  /// Counts one step over `samples` samples. `loss` is read only when something is shown, so a GPU is rarely
  /// waited for.
  void step(const Tensor& loss, std::int64_t samples);

 private:
  using Clock = std::chrono::steady_clock;
  void show();

  std::string label_;
  std::int64_t steps_;
  std::int64_t first_;
  std::string unit_;
  std::ostream* out_;
  bool redraw_;

  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_;
  std::int64_t done_ = first_;
  std::int64_t samples_ = 0;
  Tensor loss_sum_;  // Since the last showing.
  std::int64_t losses_ = 0;
  bool line_open_ = false;
};

/// Shows a `ProgressBar` for each epoch of `fit`, and then a line with the epoch's scores.
class REEL_API ProgressLog : public nn::Callback {
 public:
  /// Its bars get these options.
  explicit ProgressLog(ProgressOptions options = {});

  void on_epoch_start(nn::TrainingRun& run) override;
  void on_step(nn::TrainingRun& run, const nn::StepResult& step) override;
  void on_epoch_end(nn::TrainingRun& run, const nn::Scores& scores) override;
  void on_end(nn::TrainingRun& run) override;

 private:
  ProgressOptions options_;
  std::unique_ptr<ProgressBar> bar_;
};

}  // namespace reel::io
