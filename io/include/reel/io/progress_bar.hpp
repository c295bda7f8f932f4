#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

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
class ProgressBar {
 public:
  /// Starts the clock for `steps` steps.
  ProgressBar(std::string label, std::int64_t steps, ProgressOptions options = {});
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
  std::string unit_;
  std::ostream* out_;
  bool redraw_;

  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_;
  std::int64_t done_ = 0;
  std::int64_t samples_ = 0;
  Tensor loss_sum_;  // Since the last showing.
  std::int64_t losses_ = 0;
  bool line_open_ = false;
};

}  // namespace reel::io
