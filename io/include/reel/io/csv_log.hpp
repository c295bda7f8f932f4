#pragma once

#include <filesystem>

#include <reel/io/file.hpp>
#include <reel/nn/callback.hpp>

namespace reel::io {

/// Writes a row for each epoch of `fit`: its number, from 1, and its scores. The file is replaced at the
/// start; after a checkpoint it gets the earlier epochs' rows again, each once.
class REEL_API CsvLog : public nn::Callback {
 public:
  /// `path` is that file.
  explicit CsvLog(std::filesystem::path path);

  void on_start(nn::TrainingRun& run) override;
  void on_epoch_end(nn::TrainingRun& run, const nn::Scores& scores) override;

 private:
  std::filesystem::path path_;
};

}  // namespace reel::io
