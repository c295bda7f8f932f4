#include <reel/nn/fit.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/nn/training_state.hpp>
#include <reel/ops/create.hpp>

#include "generator_scope.hpp"
#include "scoring.hpp"
#include "state_reader.hpp"

namespace reel {
namespace nn {
namespace {

using detail::fail;

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// How far a run has got.
struct Progress {
  std::vector<Scores> history;
  std::int64_t step = 0;
  std::int64_t epoch_step = 0;
  double learning_rate = 0;
  Tally tally;

  /// `names` are those of the tally.
  NamedTensors state(const std::vector<std::string>& names) const {
    NamedTensors state{{"epochs", entry(std::int64_t{std::ssize(history)})},
                       {"step", entry(step)},
                       {"epoch_step", entry(epoch_step)},
                       {"learning_rate", entry(learning_rate)},
                       {"samples", entry(tally.samples)}};
    const std::vector<double> sums = epoch_step > 0 ? tally.sums.to_vector<double>() : std::vector<double>();
    for (std::size_t i = 0; i < sums.size(); ++i) state["sum/" + names[i]] = entry(sums[i]);
    std::map<std::string, std::vector<double>> columns;
    for (std::size_t epoch = 0; epoch < history.size(); ++epoch) {
      for (const auto& [name, value] : history[epoch])
        columns.try_emplace(name, history.size(), absent).first->second[epoch] = value;
    }
    for (const auto& [name, column] : columns) state["history/" + name] = tensor(column, {.device = cpu()});
    return state;
  }

  /// Metrics may have been added or dropped since the state was taken.
  static Progress from(const NamedTensors& state, const std::vector<std::string>& names) {
    StateReader reader("the training loop", state);
    Progress progress;
    const std::int64_t epochs = reader.count("epochs");
    if (epochs > 0) reader.tensor("history/loss", {epochs});
    progress.history.resize(static_cast<std::size_t>(epochs));
    for (const auto& [name, stored] : entries_under(state, "history/")) {
      const std::vector<double> column = reader.tensor("history/" + name, {epochs}).to_vector<double>();
      for (std::size_t epoch = 0; epoch < column.size(); ++epoch)
        progress.history[epoch][name] = column[epoch];
    }
    progress.step = reader.count("step");
    progress.epoch_step = reader.count("epoch_step");
    progress.learning_rate = reader.number("learning_rate");
    std::vector<double> sums;
    sums.reserve(names.size());
    for (const std::string& name : names)
      sums.push_back(reader.has("sum/" + name) ? reader.number("sum/" + name) : absent);
    progress.tally = {tensor(sums, {.device = cpu()}), reader.count("samples")};
    return progress;
  }

  static constexpr double absent = std::numeric_limits<double>::quiet_NaN();
};

class Loop final : public TrainingRun {
 public:
  Loop(ModuleBase& model, const detail::Forward& forward, Optimizer& optimizer, Batches& batches,
       const Criterion& loss, const FitOptions& options)
      : parts_{&model, {&optimizer}, &batches, &extra_},
        forward_(forward),
        loss_(loss),
        options_(options),
        most_epochs_(options.epochs.value_or(options.steps ? unlimited : 1)),
        most_steps_(options.steps.value_or(unlimited)),
        peers_(detail::Distribution::peers(parts_)),
        measured_(nn::score_names("fit", options.metrics)),
        names_(measured_) {
    if (most_epochs_ < 0) fail("fit", "epochs is ", most_epochs_, "; expected 0 or more");
    if (most_steps_ < 0) fail("fit", "steps is ", most_steps_, "; expected 0 or more");
    if (batches.size() == 0) fail("fit", "there are no batches to train on");
    if (peers_ != nullptr && detail::Distribution::peers(optimizer) == nullptr)
      fail("fit", "the batches are distributed, but the optimizer is not");
    if (options.validation != nullptr) {
      if (options.validation == &batches) fail("fit", "the validation needs batches of its own");
      if (options.validation->size() == 0) fail("fit", "there are no batches to validate on");
      for (const std::string& name : measured_) names_.push_back("validation_" + name);
    }
    names_.emplace_back("learning_rate");
  }

  FitResult run() {
    tell(&Callback::on_resume);
    started_ = true;
    tell(&Callback::on_start);
    for (agree(); !finished() && ending_ == Ending::finished;) {
      if (!epoch_trained()) train_epoch();
      if (epoch_trained()) end_epoch();
      tell(&Callback::on_settled);
    }
    if (finished()) ending_ = Ending::finished;
    tell(&Callback::on_end);
    return {std::move(progress_.history), progress_.step, ending_};
  }

  ModuleBase& model() const noexcept override { return *parts_.model; }
  Optimizer& optimizer() const noexcept override { return *parts_.optimizers[0]; }
  Batches& batches() const noexcept override { return *parts_.batches; }
  const std::vector<Scores>& history() const noexcept override { return progress_.history; }
  const std::vector<std::string>& score_names() const noexcept override { return names_; }
  std::int64_t step() const noexcept override { return progress_.step; }
  std::int64_t epoch_step() const noexcept override { return progress_.epoch_step; }
  std::int64_t epoch_steps() const noexcept override { return epoch_steps_; }
  int rank() const noexcept override { return peers_ != nullptr ? peers_->rank() : 0; }
  void stop() noexcept override { stop_asked_ = true; }
  Ending ending() const noexcept override { return ending_; }
  NamedTensors& extra() noexcept override { return extra_; }

  NamedTensors state() const override {
    NamedTensors state = training_state(parts_);
    add_under(state, "fit/", progress_.state(measured_));
    if (options_.validation != nullptr)
      state["fit/validation_seed"] = options_.validation->state().at("seed");
    return state;
  }

  void load_state(const NamedTensors& state) override {
    if (started_) fail("load_state", "fit has started; load a state in on_resume");
    Progress progress = Progress::from(entries_under(state, "fit/"), measured_);
    // The validation's place follows from the epoch, and its samples may have changed: only its seed is kept.
    std::optional<NamedTensors> validation;
    if (StateReader reader("the training loop", state);
        options_.validation != nullptr && reader.has("fit/validation_seed")) {
      validation = options_.validation->state();
      (*validation)["seed"] = entry(reader.bits("fit/validation_seed"));
    }
    load_training_state(parts_, state);
    if (validation) options_.validation->load_state(*validation);
    progress_ = std::move(progress);
  }

 private:
  template <class... Arguments>
  void tell(void (Callback::*event)(TrainingRun&, const Arguments&...), const Arguments&... arguments) {
    for (const CallbackHandle& callback : options_.callbacks) ((*callback).*event)(*this, arguments...);
  }

  bool finished() const noexcept {
    return std::ssize(history()) >= most_epochs_ || (step() >= most_steps_ && epoch_step() == 0);
  }

  /// Whether all that is left of an epoch is to score it.
  bool epoch_trained() const noexcept {
    return epoch_step() > 0 &&
           (step() >= most_steps_ || batches().place().sample == 0 || batches().remaining() == 0);
  }

  /// Finds out whether to end, with the same answer on every rank.
  void agree() {
    std::array<std::int32_t, 2> votes{options_.cancelled && options_.cancelled() ? 1 : 0,
                                      stop_asked_ ? 1 : 0};
    if (peers_ != nullptr) peers_->sum(tensor(votes, {.device = cpu()})).copy_to(std::span(votes));
    if (votes[1] > 0 && ending_ == Ending::finished) ending_ = Ending::stopped;
    if (votes[0] > 0) ending_ = Ending::cancelled;
  }

  void train_epoch() {
    auto it = batches().begin();
    epoch_steps_ = epoch_step() + std::min(batches().remaining(), most_steps_ - step());
    tell(&Callback::on_epoch_start);
    for (;; ++it) {
      train_step(*it);
      if (optimizer().accumulated() > 0) continue;
      agree();
      if (epoch_step() == epoch_steps_ || ending_ != Ending::finished) return;
      tell(&Callback::on_settled);
    }
  }

  void train_step(const Batch& batch) {
    const std::int64_t weight = batches().weight();
    progress_.learning_rate = optimizer().learning_rate();
    Tensor prediction;
    const Tensor loss = optimizer().minimize(
        [&] {
          prediction = forward_(batch.x, training);
          return loss_(prediction, batch.y);
        },
        static_cast<double>(weight));
    const StepResult result =
        progress_.tally.add(loss, prediction, batch.y, options_.metrics, weight, peers_);
    ++progress_.step;
    if (++progress_.epoch_step == epoch_steps_) optimizer().flush();
    tell(&Callback::on_step, result);
  }

  /// If it is cancelled during the validation, the epoch stays unscored, and a resumed run scores it.
  void end_epoch() {
    Scores scores = progress_.tally.means(measured_);
    scores["learning_rate"] = progress_.learning_rate;
    if (options_.validation != nullptr) {
      // Whatever validation draws, it draws the same after a checkpoint, and takes nothing from training.
      const GeneratorScope scope(default_generator());
      options_.validation->seek({std::ssize(history()), 0});
      const std::optional<Scores> found = score(forward_, *options_.validation, loss_, options_.metrics, [&] {
        agree();
        return ending_ == Ending::cancelled;
      });
      if (!found) return;
      for (const auto& [name, value] : *found) scores["validation_" + name] = value;
    }
    progress_.history.push_back(scores);
    progress_.epoch_step = 0;
    progress_.tally = {};
    tell(&Callback::on_epoch_end, scores);
    agree();
  }

  NamedTensors extra_;
  TrainingParts parts_;
  const detail::Forward& forward_;
  const Criterion& loss_;
  const FitOptions& options_;
  std::int64_t most_epochs_;
  std::int64_t most_steps_;
  detail::Peers* peers_;
  std::vector<std::string> measured_;
  std::vector<std::string> names_;

  Progress progress_;
  std::int64_t epoch_steps_ = 0;
  bool started_ = false;
  bool stop_asked_ = false;
  Ending ending_ = Ending::finished;
};

}  // namespace
}  // namespace nn

nn::FitResult detail::fit(nn::ModuleBase& model, const Forward& forward, nn::Optimizer& optimizer,
                          nn::Batches& batches, const nn::Criterion& loss, const nn::FitOptions& options) {
  return nn::Loop(model, forward, optimizer, batches, loss, options).run();
}

}  // namespace reel
