// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <array>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "areas.hpp"

namespace compat {
namespace {

using std::numbers::ln2;

void losses() {
  using nn::Reduction;
  const Tensor guess = tensor({1.F, 3.F});
  const Tensor zero = reel::zeros({2});
  const Tensor half = reel::full({2}, 0.5);
  const Tensor first = tensor({1.F, 0.F});
  EXPECT(has(nn::weighted_loss(guess, {.reduction = Reduction::sum_by_nonzero_weights, .weights = 2 * first}),
             {2}));
  EXPECT(has(nn::mean_squared_error(guess, zero), {5}) && has(nn::mean_absolute_error(guess, zero), {2}));
  EXPECT(
      has(nn::huber_loss(guess, zero, {.reduction = Reduction::none, .weights = {}, .delta = 2}), {0.5, 4}));
  EXPECT(has(nn::hinge_loss(guess, first, {.reduction = Reduction::sum}), {4}));
  EXPECT(has(nn::cosine_distance(first, 1 - first,
                                 {.reduction = Reduction::mean, .weights = {}, .axis = 0, .normalize = true}),
             {1}));
  EXPECT(
      has(nn::log_loss(half, first, {.reduction = Reduction::mean, .weights = half, .epsilon = 0}), {ln2}));
  const nn::SmoothedLossOptions smoothed{.reduction = Reduction::mean, .weights = {}, .label_smoothing = 0.1};
  EXPECT(has(nn::sigmoid_cross_entropy(zero, first, smoothed), {ln2}) &&
         has(nn::softmax_cross_entropy(zero, first, smoothed), {ln2}));
  EXPECT(has(nn::cross_entropy(reel::zeros({2, 2}), tensor({1, -100}),
                               {.reduction = Reduction::mean,
                                .weights = half,
                                .label_smoothing = 0.1,
                                .ignore_index = -100,
                                .class_weights = half}),
             {ln2}));

  const Tensor scores = counting({2, 3});
  const Tensor labels = tensor({2, 1});
  EXPECT(has(nn::accuracy(scores, labels), {0.5}) && has(nn::top_k_accuracy(scores, labels, 2), {1}));
  EXPECT(has(nn::confusion_matrix(tensor({1}), tensor({0}), 2), {0, 1, 0, 0}));
}

/// Whether a step from 1 towards 0 is the same through the optimizer's own type and through its rule.
template <class Optimizer, class Options>
bool descends(const Options& options) {
  static_assert(std::same_as<Optimizer, nn::OptimizerOf<Options>>);
  const std::array v{reel::Variable(tensor(1.F)), reel::Variable(tensor(1.F)), reel::Variable(tensor(1.F))};
  Optimizer optimizer({v[0]}, options);
  optimizer.add_group({v[1]}, options);
  optimizer.add_group({v[2]}, nn::update_rule(options));
  optimizer.minimize([&] { return square(v[0]) + square(v[1]) + square(v[2]); });
  return v[0].value().item<float>() < 1 && same(v[0], v[1]) && same(v[0], v[2]);
}

void usual_optimizers() {
  EXPECT(descends<nn::Sgd>(nn::SgdOptions{
      .learning_rate = 0.1, .momentum = 0.9, .dampening = 0, .weight_decay = 0, .nesterov = true}));
  EXPECT(descends<nn::Adagrad>(nn::AdagradOptions{.learning_rate = 0.1,
                                                  .learning_rate_decay = 0,
                                                  .initial_accumulator = 1,
                                                  .epsilon = 1e-8,
                                                  .weight_decay = 0}));
  EXPECT(descends<nn::Adadelta>(
      nn::AdadeltaOptions{.learning_rate = 1, .rho = 0.9, .epsilon = 1e-6, .weight_decay = 0}));
  EXPECT(descends<nn::RmsProp>(nn::RmsPropOptions{.learning_rate = 0.01,
                                                  .alpha = 0.9,
                                                  .epsilon = 1e-8,
                                                  .weight_decay = 0,
                                                  .momentum = 0.5,
                                                  .centered = true}));
  EXPECT(descends<nn::Adam>(nn::AdamOptions{.learning_rate = 0.1,
                                            .beta1 = 0.9,
                                            .beta2 = 0.99,
                                            .epsilon = 1e-8,
                                            .weight_decay = 0,
                                            .amsgrad = true}));
  EXPECT(descends<nn::AdamW>(nn::AdamWOptions{.learning_rate = 0.1,
                                              .beta1 = 0.9,
                                              .beta2 = 0.99,
                                              .epsilon = 1e-8,
                                              .weight_decay = 0.1,
                                              .amsgrad = false}));
  EXPECT(descends<nn::Adamax>(nn::AdamaxOptions{
      .learning_rate = 0.1, .beta1 = 0.9, .beta2 = 0.99, .epsilon = 1e-8, .weight_decay = 0}));

  EXPECT(nn::Schedule(2)(9) == 2 && nn::cosine_decay(2, 4, 1)(4) == 1 && nn::step_decay(4, 2, 0.5)(3) == 2);
  EXPECT(nn::warm_up(4, 8)(0) == 2);
  std::array gradients{tensor({3.F, 9.F})};
  nn::clip_by_value(gradients, 4);
  EXPECT(has(nn::clip_by_global_norm(gradients, 1), {5}) && has(gradients[0], {0.6, 0.8}));
}

/// Steps along the sum of all gradients so far, over their count.
struct Averaging : nn::Optimizer {
  explicit Averaging(const reel::Variable& variable)
      : Optimizer({variable},
                  {.learning_rate = 1,
                   .state = {nn::Slot{.name = "total", .initial = 0}},
                   .apply =
                       [](const nn::Update& update) {
                         update.state[0] += update.gradient;
                         update.value -= update.learning_rate * update.state[0] / update.count;
                       }},
                  {.accumulate = 2, .clip_value = 10, .clip_norm = 10}) {}
};

void own_optimizer() {
  const reel::Variable w(tensor(0.F));
  Averaging optimizer(w);
  optimizer.apply(std::array{tensor(1.F)}, 3);
  optimizer.minimize([&] { return 5 * w; }, 1);
  EXPECT(has(w, {-2}) && optimizer.steps() == 1 && has(optimizer.gradient_norm(), {2}));
  optimizer.set_learning_rate(0.5);
  optimizer.apply(std::array{tensor(6.F)});
  EXPECT(optimizer.accumulated() == 1);
  optimizer.flush();
  EXPECT(has(w, {-4}) && optimizer.variables().size() == 1 && optimizer.groups() == 1);

  const std::array<std::string, 1> names{"w"};
  Averaging resumed(w);
  resumed.load_state(optimizer.state(names), names);
  EXPECT(has(resumed.state(names).at("w/total"), {8}) && resumed.learning_rate() == 0.5);
  resumed.set_learning_rate([](std::int64_t step) { return static_cast<double>(step); }, 0);
  EXPECT(resumed.learning_rate(0) == 2);
}

void datasets() {
  const auto whole = [](const nn::Dataset& dataset) { return (*nn::Batches(dataset).begin()).x; };
  const nn::Dataset dataset(counting({4}), counting({4}));
  EXPECT(dataset.size() == 4 && has(dataset.fetch(std::array<std::int64_t, 1>{2}).y, {2}));
  EXPECT(has(whole(dataset.take(3).skip(1)), {1, 2}) && has(whole(dataset.select({3, 3})), {3, 3}));
  reel::Generator generator(1);
  const auto [most, rest] = dataset.split(0.75, {.shuffle = false, .generator = &generator});
  EXPECT(most.size() == 3 &&
         has(whole(rest.map([](const nn::Batch& b) { return nn::Batch{.x = -b.x, .y = b.y}; })), {-3}));
  const nn::Dataset::Loader loader = [](std::span<const std::int64_t> indices) {
    return nn::Batch{tensor(indices)};
  };
  EXPECT(has(whole(nn::Dataset(2, loader)), {0, 1}));
  EXPECT(has(
      whole(nn::Dataset::from_samples(2, [](std::int64_t i) { return nn::Sample{.x = tensor(i), .y = {}}; })),
      {0, 1}));

  nn::Batches made(dataset, {.size = 3,
                             .shuffle = true,
                             .device = reel::cpu(),
                             .drop_last = false,
                             .generator = &generator,
                             .prefetch = 1});
  nn::Batches batches(std::move(made));
  EXPECT(batches.size() == 2 && batches.options().size == 3);
  nn::Batches::Iterator at = batches.begin();
  const auto [x, y] = *at;
  EXPECT(same(x, y) && batches.weight() == 3 && batches.remaining() == 1);
  EXPECT(batches.place() == nn::Batches::Place{.pass = 0, .sample = 3});
  const reel::NamedTensors state = batches.state();
  at++;
  const Tensor last = (*at).x;
  EXPECT(++at == nn::Batches::end());
  batches = nn::Batches(dataset, {.size = 3, .shuffle = true});
  batches.load_state(state);
  EXPECT(same((*batches.begin()).x, last));
  batches.seek({.pass = 0, .sample = 0});
  EXPECT(same((*batches.begin()).x, x));
}

/// Notes each event by a letter, and stops after the first epoch.
struct Witness : nn::Callback {
  std::string events;
  reel::NamedTensors state;

  void on_resume(nn::TrainingRun& run) override {
    events += 'r';
    if (!state.empty()) run.load_state(state);
  }
  void on_start(nn::TrainingRun& run) override {
    events += 'b';
    EXPECT(run.model().parameters().size() == run.optimizer().variables().size() && run.rank() == 0);
  }
  void on_epoch_start(nn::TrainingRun& run) override {
    events += '(';
    EXPECT(run.epoch_steps() == run.batches().size());
  }
  void on_step(nn::TrainingRun& run, const nn::StepResult& step) override {
    events += 's';
    EXPECT(shaped(step.loss, {}) && step.samples == 2 && run.epoch_step() == 1);
  }
  void on_epoch_end(nn::TrainingRun& run, const nn::Scores& scores) override {
    events += ')';
    EXPECT(scores == run.history().back() && scores.size() == run.score_names().size());
    run.extra()["step"] = tensor(run.step());
    run.stop();
  }
  void on_settled(nn::TrainingRun& run) override { state = run.state(); }
  void on_end(nn::TrainingRun& run) override { events += run.ending() == nn::Ending::stopped ? '.' : '?'; }
};

void fitting() {
  const nn::Dataset dataset(reel::eye(2), tensor({0, 1}));
  nn::Batches batches(dataset);
  nn::Batches validation(dataset);
  nn::Linear model(2, 2);
  nn::Sgd sgd(model.parameters(), {.learning_rate = 1});
  const nn::Metric accuracy{.name = "accuracy", .measure = nn::accuracy};
  const nn::EarlyStoppingOptions patient{.monitor = "validation_loss",
                                         .patience = 5,
                                         .min_improvement = 0,
                                         .maximize = false,
                                         .restore_best = true};
  const nn::FitResult result = nn::fit(model, sgd, batches, nn::cross_entropy,
                                       {.epochs = 30,
                                        .steps = 20,
                                        .metrics = {accuracy},
                                        .validation = &validation,
                                        .callbacks = {nn::EarlyStopping(patient)},
                                        .cancelled = [] { return false; }});
  EXPECT(result.steps == 20 && result.ending == nn::Ending::finished &&
         result.history.back().at("validation_accuracy") == 1);
  EXPECT(nn::evaluate(model, validation, nn::cross_entropy, {accuracy}).at("accuracy") == 1);
  const nn::Criterion constant = [](const Tensor& /*prediction*/, const Tensor& target) {
    return target * 4;
  };
  EXPECT(nn::evaluate(model, nn::Batches(dataset), constant).at("loss") == 2 &&
         has(constant({}, tensor(1.F)), {4}));
  EXPECT(nn::fit(model, sgd, batches, nn::cross_entropy, {.cancelled = [] { return true; }}).ending ==
         nn::Ending::cancelled);

  Witness witness;
  const nn::CallbackHandle handle(witness);
  for (int run = 0; run < 2; ++run)
    nn::fit(model, sgd, batches, nn::cross_entropy, {.epochs = 9, .callbacks = {handle}});
  EXPECT(&*handle == &witness && witness.events == "rb(s).rb(s)." &&
         has(witness.state.at("extra/step"), {2}));

  reel::NamedTensors extra{{"note", tensor(1)}};
  const nn::TrainingParts parts{.model = &model, .optimizers = {&sgd}, .batches = &batches, .extra = &extra};
  const reel::NamedTensors state = nn::training_state(parts);
  extra.clear();
  nn::load_training_state(parts, state);
  EXPECT(has(extra.at("note"), {1}));
}

}  // namespace

void use_training() {
  losses();
  usual_optimizers();
  own_optimizer();
  datasets();
  fitting();
}

}  // namespace compat
