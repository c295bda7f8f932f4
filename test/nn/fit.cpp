#include <atomic>
#include <cmath>
#include <sstream>
#include <thread>

#include <reel/io/csv_log.hpp>
#include <reel/io/progress_bar.hpp>
#include <reel/io/tensorboard.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

/// Predicts one number, whatever it is shown.
struct Constant : nn::Module<Constant> {
  Variable value{zeros({})};

  Tensor forward(const Tensor& x) const { return x * 0 + value; }
  void members(nn::Visitor& visit) override { visit("value", value); }
};

nn::Batches targets(const Tensor& y, std::int64_t size) {
  return nn::Batches(nn::Dataset(y, y), {.size = size});
}

/// Notes every event.
struct Recorder : nn::Callback {
  std::string events;

  void on_resume(nn::TrainingRun& /*run*/) override { events += "resume "; }
  void on_start(nn::TrainingRun& /*run*/) override { events += "start "; }
  void on_epoch_start(nn::TrainingRun& run) override {
    events += "(" + std::to_string(run.epoch_steps()) + ": ";
  }
  void on_step(nn::TrainingRun& /*run*/, const nn::StepResult& step) override {
    events += std::to_string(step.samples) + " ";
  }
  void on_epoch_end(nn::TrainingRun& /*run*/, const nn::Scores& /*scores*/) override { events += ") "; }
  void on_settled(nn::TrainingRun& /*run*/) override { events += ". "; }
  void on_end(nn::TrainingRun& /*run*/) override { events += "end"; }
};

void check_fit_is_the_plain_loop(const Device& device) {
  const DeviceScope scope(device);
  const Tensor x = random_normal({22, 3});
  const nn::Dataset data(x, argmax(x, 1));
  nn::Sequential model(nn::Linear(3, 3));
  const nn::Sequential twin = model.clone();
  Generator first(1);
  Generator second(1);
  nn::Batches batches(data, {.size = 8, .shuffle = true, .generator = &first, .prefetch = 1});
  nn::Batches twin_batches(data, {.size = 8, .shuffle = true, .generator = &second});
  nn::Adam adam(model.parameters(), {.learning_rate = 0.2});
  nn::Adam twin_adam(twin.parameters(), {.learning_rate = 0.2});

  const nn::FitResult result = nn::fit(model, adam, batches, nn::cross_entropy,
                                       {.epochs = 6, .metrics = {{"accuracy", nn::accuracy}}});
  REQUIRE(result.history.size() == 6);
  for (const nn::Scores& scores : result.history) {
    double total = 0;
    for (const nn::Batch& batch : twin_batches) {
      total += twin_adam.minimize([&] { return nn::cross_entropy(twin(batch.x), batch.y); }).item<double>() *
               static_cast<double>(batch.y.size());
    }
    CHECK(scores.at("loss") == Approx(total / 22));
  }
  CHECK(result.steps == 18);
  CHECK(result.ending == nn::Ending::finished);
  CHECK(result.history.back().at("accuracy") > 0.8);
  CHECK_FINE(difference(model(x), twin(x), exact));

  const nn::Scores scores =
      nn::evaluate(model, nn::Batches(data, {.size = 5}), nn::cross_entropy, {{"accuracy", nn::accuracy}});
  CHECK(scores.at("loss") == Approx(nn::cross_entropy(model(x), argmax(x, 1)).item<double>()));
  CHECK(scores.at("accuracy") == Approx(nn::accuracy(model(x), argmax(x, 1)).item<double>()));
}

TEST_CASE("fit is the plain loop, and its scores are means over samples", "[nn][fit]") {
  check_fit_is_the_plain_loop(cpu());
}

TEST_CASE("fit on Vulkan waits only for an epoch's scores", "[vulkan][fit]") {
  const std::vector<Device> devices = vulkan_test_devices();
  devices[0].set_strict(true);
  check_fit_is_the_plain_loop(devices[0]);

  const DeviceScope scope(devices[0]);
  Constant model;
  nn::Sgd sgd(model.parameters());
  nn::Batches batches = targets(ones({6}), 1);
  devices[0].synchronize();
  const std::int64_t waits = devices[0].stats().waits;
  nn::fit(model, sgd, batches, nn::mean_squared_error);
  CHECK(devices[0].stats().waits <= waits + 1);
}

TEST_CASE("callbacks hear of every event, and accumulation ends with the epoch", "[nn][fit]") {
  Constant model;
  nn::Sgd sgd(model.parameters(), {}, {.accumulate = 2});
  nn::Batches batches = targets(ones({7}), 3);
  Recorder recorder;
  const nn::FitResult result =
      nn::fit(model, sgd, batches, nn::mean_squared_error, {.steps = 4, .callbacks = {recorder}});
  CHECK(recorder.events == "resume start (3: 3 3 . 1 ) . (1: 3 ) . end");
  CHECK(result.history.size() == 2);
  CHECK(sgd.steps() == 3);

  nn::Batches none = targets(ones({0}), 1);
  const auto fit = [&](nn::Batches& data, const nn::FitOptions& options) {
    return nn::fit(model, sgd, data, nn::mean_squared_error, options);
  };
  CHECK_REFUSED(InvalidArgument, "no batches to train on", fit(none, {}));
  CHECK_REFUSED(InvalidArgument, "no batches to validate on", fit(batches, {.validation = &none}));
  CHECK_REFUSED(InvalidArgument, "batches of its own", fit(batches, {.validation = &batches}));
  CHECK_REFUSED(InvalidArgument, "cannot be called 'loss'",
                fit(batches, {.metrics = {{"loss", nn::accuracy}}}));
  CHECK_REFUSED(InvalidArgument, "no score called 'acc'; expected one of loss, learning_rate",
                fit(batches, {.callbacks = {nn::EarlyStopping({.monitor = "acc"})}}));
  CHECK(sgd.steps() == 3);
}

TEST_CASE("early stopping ends the run, and brings back the best epoch", "[nn][fit]") {
  // The value rises by 1 in each epoch, and the validation wants 3.
  const auto train = [](const nn::EarlyStoppingOptions& options) {
    Constant model;
    nn::Sgd sgd(model.parameters(), {.learning_rate = 1});
    nn::Batches batches = targets(tensor({100.F}), 1);
    nn::Batches validation = targets(tensor({3.F}), 1);
    const nn::FitResult result =
        nn::fit(model, sgd, batches, nn::mean_absolute_error,
                {.epochs = 9, .validation = &validation, .callbacks = {nn::EarlyStopping(options)}});
    CHECK((result.ending == nn::Ending::stopped) == (result.history.size() < 9));
    return std::vector{static_cast<int>(result.history.size()), model.value.value().item<int>()};
  };
  CHECK(train({.patience = 2}) == std::vector{5, 3});
  CHECK(train({.patience = 2, .restore_best = false}) == std::vector{5, 5});
  CHECK(train({.patience = 3, .min_improvement = 2.5}) == std::vector{4, 1});
  CHECK(train({.monitor = "loss"}) == std::vector{9, 9});
  CHECK(train({.monitor = "loss", .patience = 1, .maximize = true}) == std::vector{2, 1});
}

TEST_CASE("another thread cancels fit", "[nn][fit][threads]") {
  Constant model;
  nn::Sgd sgd(model.parameters());
  nn::Batches batches = targets(ones({5}), 1);
  std::atomic<bool> cancel = false;
  std::thread watcher([&] {
    while (model.value.value().item<float>() == 0) std::this_thread::yield();
    cancel = true;
  });
  const nn::FitResult result = nn::fit(model, sgd, batches, nn::mean_squared_error,
                                       {.epochs = 1'000'000'000, .cancelled = [&] { return cancel.load(); }});
  watcher.join();
  CHECK(result.ending == nn::Ending::cancelled);
  CHECK(result.steps == sgd.steps());
}

TEST_CASE("the logs of fit", "[io][fit]") {
  const TemporaryFolder folder;
  Constant model;
  nn::Sgd sgd(model.parameters(), {.learning_rate = 0.5});
  nn::Batches batches = targets(tensor({8.F, 8.F}), 1);
  std::ostringstream screen;
  nn::fit(model, sgd, batches, nn::mean_absolute_error,
          {.epochs = 2,
           .metrics = {{"a, \"b\"", nn::mean_squared_error}},
           .callbacks = {io::ProgressLog({.stream = &screen}), io::CsvLog(folder / "log.csv"),
                         io::TensorBoardLog(folder / "runs/first", {.every = 2})}});
  CHECK(folder.read("log.csv") ==
        "epoch,loss,\"a, \"\"b\"\"\",learning_rate\n1,7.75,60.125,0.5\n2,6.75,45.625,0.5\n");
  CHECK(screen.str().starts_with("epoch 1  1/2  loss 8.0000  "));
  CHECK(screen.str().ends_with("\nepoch 2 mean  loss 6.750  a, \"b\" 45.62\n"));

  using namespace std::string_literals;
  const std::string name =
      std::filesystem::directory_iterator(folder / "runs/first")->path().filename().string();
  CHECK(name.starts_with("events.out.tfevents."));
  const std::string events = folder.read("runs/first/" + name);
  // A length of 26 with its checksum; then step 4 with the value 6.75 as "step/loss".
  CHECK(events.starts_with("\x1a\0\0\0\0\0\0\0\x12\x9b\xd8\x2d"s));
  CHECK(events.find("\x10\x04\x2a\x12\x0a\x10\x0a\x09step/loss\x15\0\0\xd8\x40"s) != std::string::npos);
  CHECK(events.find("epoch/learning_rate") != std::string::npos);
  CHECK_REFUSED(io::FileError, "cannot make the folder", io::EventFile(folder / "log.csv/run"));
}

}  // namespace
}  // namespace reel::test
