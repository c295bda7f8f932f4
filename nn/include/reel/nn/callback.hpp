#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <reel/named_tensors.hpp>

namespace reel::nn {

class Batches;
class ModuleBase;
class Optimizer;

/// Means over samples, by name: "loss" and each metric. Those of an epoch of `fit` also have
/// "validation_loss", "validation_" before each metric, and the "learning_rate" of its last step.
using Scores = std::map<std::string, double, std::less<>>;

/// Why `fit` returns.
enum class Ending : std::uint8_t {
  finished,   ///< It has run all its epochs or steps.
  stopped,    ///< A callback called `TrainingRun::stop`.
  cancelled,  ///< `FitOptions::cancelled` said so.
};

/// A run of `fit`, as its callbacks see it. A step is one batch, also where gradients are accumulated. Counts
/// include what was done before a checkpoint was loaded. Only `fit` derives from it, so it may gain members.
class TrainingRun {
 public:
  TrainingRun(const TrainingRun&) = delete;
  TrainingRun& operator=(const TrainingRun&) = delete;

  /// The model that `fit` was given.
  virtual ModuleBase& model() const noexcept = 0;
  /// Its optimizer.
  virtual Optimizer& optimizer() const noexcept = 0;
  /// Its training batches.
  virtual Batches& batches() const noexcept = 0;

  /// The scores of each epoch that is over.
  virtual const std::vector<Scores>& history() const noexcept = 0;
  /// The names of an epoch's scores, in the order in which they are best shown.
  virtual const std::vector<std::string>& score_names() const noexcept = 0;
  /// The steps taken in all.
  virtual std::int64_t step() const noexcept = 0;
  /// The steps taken in the epoch that is under way; 0 between epochs.
  virtual std::int64_t epoch_step() const noexcept = 0;
  /// The steps that this epoch has, from `on_epoch_start` on.
  virtual std::int64_t epoch_steps() const noexcept = 0;
  /// This process's number among those that train together. Only number 0 should print or write.
  virtual int rank() const noexcept = 0;

  /// Makes `fit` return as soon as no gradients are waiting for a step. One rank's call stops all.
  virtual void stop() noexcept = 0;
  /// Why `fit` is about to return; `finished` if nothing has cut it short.
  virtual Ending ending() const noexcept = 0;

  /// Where a callback keeps what must go into checkpoints, under names of its own.
  virtual NamedTensors& extra() noexcept = 0;
  /// The `training_state`, with the counts and scores of `fit`. Take it in `on_settled`.
  virtual NamedTensors state() const = 0;
  /// Goes on from what `state` gave. Only for `on_resume`.
  virtual void load_state(const NamedTensors& state) = 0;

 protected:
  TrainingRun() = default;
  ~TrainingRun() = default;
};

/// What one step did, on all ranks together.
struct StepResult {
  /// Its mean loss. Reading it waits for the device.
  Tensor loss{};
  /// The size of its batch.
  std::int64_t samples = 0;
};

/// Watches or steers `fit`, on its thread. Each event goes to all callbacks in their order. An exception ends
/// `fit` at once, with no further event.
class Callback {
 public:
  virtual ~Callback() = default;

  /// Before all else: the time to load a state.
  virtual void on_resume(TrainingRun& /*run*/) {}
  /// Before the first epoch, also if there is none left to run.
  virtual void on_start(TrainingRun& /*run*/) {}
  /// Before an epoch, or before the rest of one that was interrupted.
  virtual void on_epoch_start(TrainingRun& /*run*/) {}
  /// After each step.
  virtual void on_step(TrainingRun& /*run*/, const StepResult& /*step*/) {}
  /// After an epoch and its validation. `scores` is the last of the history.
  virtual void on_epoch_end(TrainingRun& /*run*/, const Scores& /*scores*/) {}
  /// Wherever `fit` can stop and later go on, once all callbacks have seen the step or the epoch: the time to
  /// save a state.
  virtual void on_settled(TrainingRun& /*run*/) {}
  /// Before `fit` returns.
  virtual void on_end(TrainingRun& /*run*/) {}

 protected:
  Callback() = default;
  Callback(const Callback&) = default;
  Callback(Callback&&) = default;
  Callback& operator=(const Callback&) = default;
  Callback& operator=(Callback&&) = default;
};

/// A callback in a list: a temporary, which it keeps, or a variable, which must outlive it.
class CallbackHandle {
 public:
  /// Keeps a temporary.
  template <std::derived_from<Callback> C>
  CallbackHandle(C&& callback) : callback_(std::make_shared<C>(std::forward<C>(callback))) {}
  /// Refers to a variable.
  CallbackHandle(Callback& callback) noexcept : callback_(std::shared_ptr<void>(), &callback) {}

  /// The callback.
  Callback& operator*() const noexcept { return *callback_; }

 private:
  std::shared_ptr<Callback> callback_;
};

}  // namespace reel::nn
