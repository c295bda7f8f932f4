#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include <reel/io/file.hpp>
#include <reel/nn/callback.hpp>

namespace reel::io {

/// A new TensorBoard event file. What is added can be read at once.
class REEL_API EventFile {
 public:
  /// Makes the file in `folder`, which is one run to TensorBoard, and makes the folder if need be. Its points
  /// join those of the folder's older files.
  explicit EventFile(const std::filesystem::path& folder);
  /// The same for a run that resumes: TensorBoard drops what the older files have from `first_step` on.
  explicit EventFile(const std::filesystem::path& folder, std::int64_t first_step);

  /// Adds a point to the curve called `tag`.
  void add_scalar(std::string_view tag, double value, std::int64_t step);

  /// Where it is.
  const std::filesystem::path& path() const noexcept { return path_; }

 private:
  std::filesystem::path path_;
};

/// How much `TensorBoardLog` writes.
struct TensorBoardOptions {
  /// The steps between two points of "step/loss". Each point waits for the device.
  std::int64_t every = 100;
};

/// Logs `fit` for TensorBoard, by step: the recent loss as "step/loss", and each epoch's scores as
/// "epoch/NAME".
class REEL_API TensorBoardLog : public nn::Callback {
 public:
  /// Each run of `fit` makes an `EventFile` in `folder`.
  explicit TensorBoardLog(std::filesystem::path folder, const TensorBoardOptions& options = {});

  void on_start(nn::TrainingRun& run) override;
  void on_step(nn::TrainingRun& run, const nn::StepResult& step) override;
  void on_epoch_end(nn::TrainingRun& run, const nn::Scores& scores) override;

 private:
  std::filesystem::path folder_;
  TensorBoardOptions options_;
  std::optional<EventFile> file_;
  Tensor loss_sum_;  // Since the last point.
  std::int64_t losses_ = 0;
};

}  // namespace reel::io
