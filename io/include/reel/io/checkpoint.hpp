#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include <reel/io/file.hpp>
#include <reel/nn/callback.hpp>
#include <reel/nn/training_state.hpp>

/// A checkpoint is an `nn::training_state` in a safetensors file. Where training is distributed, all ranks
/// call these functions, and only rank 0 touches the file.
namespace reel::io {

/// Writes a checkpoint. Whatever happens, `path` holds either its old contents or all of the new.
REEL_API void save_checkpoint(const std::filesystem::path& path, const nn::TrainingParts& parts);

/// Puts the parts, and the thread's default generator, back as they were saved. If the file is no checkpoint
/// or does not fit them, it throws `FileError`, and nothing has changed.
REEL_API void load_checkpoint(const std::filesystem::path& path, const nn::TrainingParts& parts);
/// The same, from a file's bytes.
REEL_API void load_checkpoint(std::span<const std::byte> bytes, const nn::TrainingParts& parts);

/// `load_checkpoint` if there is such a file. Says whether there was.
REEL_API bool resume_from(const std::filesystem::path& path, const nn::TrainingParts& parts);

/// When `Checkpoints` reads and writes.
struct CheckpointOptions {
  /// It also saves after this many steps; with 0, not within an epoch.
  std::int64_t every = 0;
  /// Whether `fit` goes on from the file if there is one. If not, the file is replaced.
  bool resume = true;
};

/// Keeps a checkpoint of `fit` in one file: after each epoch, and when it is stopped or cancelled.
class REEL_API Checkpoints : public nn::Callback {
 public:
  /// `path` is that file.
  explicit Checkpoints(std::filesystem::path path, const CheckpointOptions& options = {});

  void on_resume(nn::TrainingRun& run) override;
  void on_settled(nn::TrainingRun& run) override;

 private:
  std::filesystem::path path_;
  CheckpointOptions options_;
  std::int64_t saved_step_ = 0;
};

}  // namespace reel::io
