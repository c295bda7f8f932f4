#include <reel/io/progress_bar.hpp>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/elementwise.hpp>

#include "system.hpp"

namespace reel::io {
namespace {

/// "1:05", or "2:01:05" from an hour on.
std::string clock_time(double seconds) {
  const auto total = std::llround(seconds);
  const auto two_digits = [](long long value) { return (value < 10 ? ":0" : ":") + std::to_string(value); };
  const std::string minutes =
      total < 3600 ? std::to_string(total / 60) : std::to_string(total / 3600) + two_digits(total / 60 % 60);
  return minutes + two_digits(total % 60);
}

}  // namespace

ProgressBar::ProgressBar(std::string label, std::int64_t steps, ProgressOptions options, std::int64_t done)
    : label_(std::move(label)),
      steps_(steps),
      first_(done),
      unit_(std::move(options.unit)),
      out_(options.stream != nullptr ? options.stream : &std::cout),
      redraw_(options.redraw.value_or(out_ == &std::cout && terminal_columns() > 0)) {
  if (steps < 1) detail::fail("ProgressBar", "steps is ", steps, "; expected 1 or more");
  if (done < 0 || done >= steps) detail::fail("ProgressBar", "done is ", done, "; expected 0 to ", steps - 1);
}

ProgressBar::~ProgressBar() {
  if (line_open_) *out_ << '\n' << std::flush;
}

void ProgressBar::step(const Tensor& loss, std::int64_t samples) {
  const NoGrad no_grad;
  loss_sum_ = losses_ == 0 ? loss : loss_sum_ + loss;
  ++losses_;
  ++done_;
  samples_ += samples;
  const bool due = redraw_ ? Clock::now() - shown_ >= std::chrono::milliseconds(100)
                           : done_ * 10 / steps_ != (done_ - 1) * 10 / steps_;
  if (due || done_ == steps_) show();
}

void ProgressBar::show() {
  const double loss = loss_sum_.item<double>() / static_cast<double>(std::exchange(losses_, 0));
  shown_ = Clock::now();  // After the read, which may have waited for the device.
  const double seconds = std::chrono::duration<double>(shown_ - start_).count();
  const double fraction = std::min(static_cast<double>(done_) / static_cast<double>(steps_), 1.0);
  const double seconds_left =
      seconds * static_cast<double>(steps_ - done_) / static_cast<double>(done_ - first_);
  const std::string total = std::to_string(steps_);

  std::ostringstream figures;
  figures.imbue(std::locale::classic());
  figures << std::setw(static_cast<int>(total.size())) << done_ << '/' << total << "  loss " << std::fixed
          << std::setprecision(4) << loss << "  " << std::setprecision(0)
          << static_cast<double>(samples_) / seconds << ' ' << unit_ << "/s  "
          << (done_ < steps_ ? clock_time(seconds_left) + " left" : "in " + clock_time(seconds));
  if (!redraw_) {
    *out_ << label_ << "  " << figures.str() << '\n' << std::flush;
    return;
  }

  // The bar's width does not follow the figures, which would make it jitter. A line that wrapped could not be
  // redrawn.
  const int terminal = terminal_columns();
  const int columns = terminal > 0 ? terminal : 80;
  const int width =
      std::min(columns - static_cast<int>(label_.size() + unit_.size() + 2 * total.size()) - 42, 40);
  std::string line = label_ + " ";
  if (width >= 5) {
    const auto filled = static_cast<std::size_t>(fraction * width);
    line +=
        "[" + std::string(filled, '#') + std::string(static_cast<std::size_t>(width) - filled, '.') + "] ";
  }
  line_open_ = done_ < steps_;
  // Spaces wipe out a longer line before it. A console of Windows may not know the escape sequence for that.
  line += figures.str();
  line.resize(static_cast<std::size_t>(columns - 1), ' ');
  *out_ << '\r' << line << (line_open_ ? "" : "\n") << std::flush;
}

ProgressLog::ProgressLog(ProgressOptions options) : options_(std::move(options)) {}

void ProgressLog::on_epoch_start(nn::TrainingRun& run) {
  if (run.rank() != 0) return;
  bar_ = std::make_unique<ProgressBar>("epoch " + std::to_string(run.history().size() + 1), run.epoch_steps(),
                                       options_, run.epoch_step());
}

void ProgressLog::on_step(nn::TrainingRun& /*run*/, const nn::StepResult& step) {
  if (bar_ != nullptr) bar_->step(step.loss, step.samples);
}

void ProgressLog::on_epoch_end(nn::TrainingRun& run, const nn::Scores& scores) {
  bar_.reset();
  if (run.rank() != 0) return;
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << "epoch " << run.history().size() << " mean" << std::showpoint << std::setprecision(4);
  for (const std::string& name : run.score_names()) {
    if (name != "learning_rate") line << "  " << name << ' ' << scores.at(name);
  }
  (options_.stream != nullptr ? *options_.stream : std::cout) << line.str() << '\n' << std::flush;
}

void ProgressLog::on_end(nn::TrainingRun& /*run*/) { bar_.reset(); }

}  // namespace reel::io
