#if !defined(_WIN32)
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <csignal>

#include <reel/io/checkpoint.hpp>
#include <reel/io/csv_log.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/source_folder.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;

struct Network : nn::Module<Network> {
  nn::Linear first{2, 6};
  nn::BatchNorm norm{6};
  nn::Linear last{6, 1};

  Tensor forward(const Tensor& x, nn::Mode mode) const {
    return last(dropout(tanh(norm(first(x), mode)), mode == nn::training ? 0.3 : 0));
  }
  void members(nn::Visitor& visit) override {
    visit("first", first);
    visit("norm", norm);
    visit("last", last);
  }
};

nn::Dataset noisy_data() {
  const Tensor x = reshape(sin(linspace(0, 30, 36)), {18, 2});
  return nn::Dataset(x, sum(x, 1, {.keep_dims = true})).map([](const nn::Batch& batch) {
    return nn::Batch{batch.x + random_normal(batch.x.shape(), 0, 0.1), batch.y};
  });
}

/// A run with all that a checkpoint must hold. Each epoch has five batches.
struct Run {
  explicit Run(std::uint64_t key) : seeded((seed(key), true)) {}

  nn::TrainingParts parts() { return {&model, {&adam}, &batches}; }

  void train(std::int64_t steps) {
    while (steps > 0) {
      for (const nn::Batch& batch : batches) {
        adam.minimize([&] { return nn::mean_squared_error(model(batch.x, nn::training), batch.y); });
        if (--steps == 0) break;
      }
    }
  }

  /// Cancelled when it asks for the `cancel_at`-th time.
  nn::FitResult fit(const TemporaryFolder& folder, int cancel_at) {
    return nn::fit(model, adam, batches, nn::mean_squared_error,
                   {.epochs = 6,
                    .validation = &validation,
                    .callbacks = {io::Checkpoints(folder / "run"), io::CsvLog(folder / "log"),
                                  nn::EarlyStopping({.patience = 2, .min_improvement = 100})},
                    .cancelled = [&] { return --cancel_at == 0; }});
  }

  bool seeded;
  Network model;
  nn::AdamW adam{model.parameters(), {nn::warm_up(2, nn::cosine_decay(0.05, 20))}, {.accumulate = 2}};
  nn::Batches batches{noisy_data(), {.size = 4, .shuffle = true, .prefetch = 1}};
  nn::Batches validation{noisy_data(), {.size = 9}};
};

std::string state_difference(const NamedTensors& got, const NamedTensors& expected) {
  if (got.size() != expected.size()) return "the numbers of entries differ";
  for (const auto& [name, value] : expected) {
    // Seeds have more bits than a double.
    const bool same = value.dtype() == DType::int64
                          ? got.at(name).to_vector<std::int64_t>() == value.to_vector<std::int64_t>()
                          : difference(got.at(name), value, exact).empty();
    if (!same) return name + " differs";
  }
  return "";
}

void check_plain_loop(const Device& device) {
  const DeviceScope scope(device);
  const TemporaryFolder folder;
  Run unbroken(1);
  unbroken.train(12);
  const NamedTensors expected = nn::training_state(unbroken.parts());
  for (const int stop : {0, 5, 7}) {
    Run first(1);
    first.train(stop);
    io::save_checkpoint(folder / "run", first.parts());
    Run second(2);
    CHECK(io::resume_from(folder / "run", second.parts()));
    second.train(12 - stop);
    CHECK_FINE(state_difference(nn::training_state(second.parts()), expected));
  }
  CHECK(!io::resume_from(folder / "other", unbroken.parts()));
}

void check_fit(const Device& device, int stride) {
  const DeviceScope scope(device);
  const TemporaryFolder whole;
  Run unbroken(1);
  const nn::FitResult expected = unbroken.fit(whole, 0);
  REQUIRE(expected.ending == nn::Ending::stopped);
  // Within epochs, at their ends, during validation, and after early stopping.
  for (int cancel_at = 2; cancel_at <= 20; cancel_at += stride) {
    INFO(cancel_at);
    const TemporaryFolder folder;
    CHECK((Run(1).fit(folder, cancel_at).ending == nn::Ending::cancelled) == (cancel_at < 20));
    Run resumed(2);
    const nn::FitResult result = resumed.fit(folder, 0);
    CHECK(result.history == expected.history);
    CHECK(result.steps == expected.steps);
    CHECK_FINE(state_difference(resumed.model.state(), unbroken.model.state()));
    CHECK(folder.read("log") == whole.read("log"));
    CHECK((folder.read("run") == whole.read("run")));
  }
}

TEST_CASE("stopping and resuming gives the same bits", "[io][checkpoint]") {
  check_plain_loop(cpu());
  check_fit(cpu(), 1);
}

TEST_CASE("stopping and resuming gives the same bits on Vulkan", "[vulkan][checkpoint]") {
  const std::vector<Device> devices = vulkan_test_devices();
  devices[0].set_strict(true);
  check_plain_loop(devices[0]);
  check_fit(devices[0], 7);

  const TemporaryFolder folder;
  Run(1).fit(folder, 3);
  const DeviceScope scope(devices[0]);
  CHECK(Run(1).fit(folder, 0).steps == 15);
}

/// Halves the rate after each epoch.
struct Halving : nn::Callback {
  void on_epoch_end(nn::TrainingRun& run, const nn::Scores& /*scores*/) override {
    run.optimizer().set_learning_rate(run.optimizer().learning_rate() / 2);
  }
};

TEST_CASE("a finished run can be extended, and keeps the rate that a callback has set", "[io][checkpoint]") {
  const TemporaryFolder folder;
  const auto train = [&](std::uint64_t key, std::int64_t epochs, const char* file) {
    Run run(key);
    nn::fit(run.model, run.adam, run.batches, nn::mean_squared_error,
            {.epochs = epochs, .callbacks = {io::Checkpoints(folder / file), Halving()}});
    return nn::training_state(run.parts());
  };
  train(1, 2, "broken");
  CHECK_FINE(state_difference(train(2, 4, "broken"), train(1, 4, "whole")));
}

TEST_CASE("with another batch size, fit goes on from the same sample", "[io][checkpoint]") {
  const TemporaryFolder folder;
  std::vector<int> seen;
  const auto train = [&](std::int64_t size, std::size_t cancel_at) {
    const Tensor x = reshape(linspace(0, 9, 10), {10, 1});
    nn::Linear model(1, 1);
    nn::Sgd sgd(model.parameters());
    nn::Batches batches(nn::Dataset(x, x), {.size = size, .shuffle = true});
    const auto loss = [&](const Tensor& prediction, const Tensor& target) {
      for (const int sample : target.to_vector<int>()) seen.push_back(sample);
      return mean(prediction * 0 + target);
    };
    return nn::fit(model, sgd, batches, loss,
                   {.callbacks = {io::Checkpoints(folder / "run")},
                    .cancelled = [&] { return seen.size() == cancel_at; }});
  };
  CHECK(train(3, 3).ending == nn::Ending::cancelled);
  const nn::FitResult result = train(4, 0);
  CHECK(result.steps == 3);
  CHECK(result.history.at(0).at("loss") == Approx(4.5));
  std::ranges::sort(seen);
  CHECK(seen == std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
}

TEST_CASE("a checkpoint knows variables by name, and holds those outside the model", "[io][checkpoint]") {
  const TemporaryFolder folder;
  nn::Linear model(2, 2);
  const Variable scale(ones({}));
  const auto step = [&](nn::Adam& adam) {
    adam.minimize([&] { return sum(sin(model(ones({2})) * scale)); });
  };
  const std::vector<Variable> own = model.parameters();
  nn::Adam adam({own[0], scale, own[1]});
  step(adam);
  NamedTensors extra{{"note", tensor(7)}};
  io::save_checkpoint(folder / "run", {.model = &model, .optimizers = {&adam}, .extra = &extra});
  step(adam);
  const NamedTensors expected = nn::training_state({&model, {&adam}});

  extra.clear();
  nn::Adam reordered({scale, own[1], own[0]});
  io::load_checkpoint(folder / "run", {.model = &model, .optimizers = {&reordered}, .extra = &extra});
  step(reordered);
  CHECK_FINE(state_difference(nn::training_state({&model, {&reordered}}), expected));
  CHECK(extra.at("note").item<int>() == 7);
}

TEST_CASE("a file that does not fit is refused, and changes nothing", "[io][checkpoint]") {
  const TemporaryFolder folder;
  Run saved(1);
  saved.train(4);
  io::save_checkpoint(folder / "run", saved.parts());
  io::save_safetensors(folder / "weights", saved.model.state());
  io::save_safetensors(folder / "future", saved.model.state(), {{"reel.checkpoint", "2"}});
  folder.write("cut", folder.read("run").substr(0, 3000));

  Run run(2);
  nn::Batches fewer(noisy_data().take(9));
  nn::Sgd sgd(run.model.parameters());
  const NamedTensors before = nn::training_state(run.parts());
  CHECK_REFUSED(io::FileError, "it is for 18 samples",
                io::load_checkpoint(folder / "run", {&run.model, {&run.adam}, &fewer}));
  CHECK_REFUSED(io::FileError, "unexpected: first.bias/exp_avg",
                io::load_checkpoint(folder / "run", {&run.model, {&sgd}}));
  CHECK_REFUSED(io::FileError, "is not a checkpoint", io::resume_from(folder / "weights", run.parts()));
  CHECK_REFUSED(io::FileError, "of version 2", io::resume_from(folder / "future", run.parts()));
  CHECK_REFUSED(io::FileError, "truncated", io::resume_from(folder / "cut", run.parts()));
  CHECK_REFUSED(io::FileError, "cannot open", io::load_checkpoint(folder / "absent", run.parts()));
  CHECK_REFUSED(io::FileError, "does not fit the training loop", run.fit(folder, 0));
  CHECK_FINE(state_difference(nn::training_state(run.parts()), before));
}

#if !defined(_WIN32)
/// Saves in a child process whose files cannot grow beyond `room` bytes, and gives its wait status.
int save_with_room(const fs::path& path, const nn::TrainingParts& parts, std::size_t room,
                   void (*at_limit)(int)) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit{room, room};
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0 || std::signal(SIGXFSZ, at_limit) == SIG_ERR) _exit(2);
    _exit(refusal_problem<io::FileError>("cannot write", [&] { io::save_checkpoint(path, parts); }).empty()
              ? 0
              : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a full disk, or kill -9 during a save, leaves the last checkpoint whole", "[io][checkpoint]") {
  const TemporaryFolder folder;
  Run run(1);
  run.train(2);
  io::save_checkpoint(folder / "run", run.parts());
  const std::string last = folder.read("run");
  run.train(2);
  run.batches.seek(run.batches.place());  // No thread may be at work when the process forks.
  for (const std::size_t room : {std::size_t{0}, last.size() / 2, last.size() - 1}) {
    CHECK(save_with_room(folder / "run", run.parts(), room, SIG_IGN) == 0);
    CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
  }
  const int status =
      save_with_room(folder / "run", run.parts(), last.size() - 1, [](int) { (void)raise(SIGKILL); });
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  CHECK((folder.read("run") == last));
  io::load_checkpoint(folder / "run", run.parts());
  CHECK(run.adam.steps() == 1);
}
#endif

// The file is what `Run(1).fit(folder, 9)` wrote with version 1, and the numbers are those of
// an unbroken run. Later versions must go on reading it.
TEST_CASE("a checkpoint of version 1 resumes", "[io][checkpoint]") {
  const TemporaryFolder folder;
  fs::copy_file(source_folder() / "test/io/checkpoint_v1.safetensors", folder / "run");
  Run run(2);
  const nn::FitResult result = run.fit(folder, 0);
  REQUIRE(result.history.size() == 3);
  CHECK_FINE(difference(
      tensor({result.history[0].at("loss"), result.history[1].at("loss"), result.history[2].at("loss")}), {3},
      {2.14726, 0.953251, 0.815896}, {1e-4, 0}));
  CHECK_FINE(difference(run.model.last.bias, {1}, {-0.29633}, {1e-4, 0}));
  CHECK(run.adam.steps() == 9);
}

TEST_CASE("a checkpoint with a flipped bit is refused, and an edited one is not", "[io][checkpoint]") {
  const TemporaryFolder folder;
  nn::Linear model(1, 1);
  model.weight.assign(full({1, 1}, 0.25));
  const nn::TrainingParts parts{.model = &model};
  io::save_checkpoint(folder / "run.safetensors", parts);

  std::string bytes = folder.read("run.safetensors");
  const std::size_t quarter = bytes.rfind(std::string("\0\0\x80\x3e", 4));
  REQUIRE(quarter != std::string::npos);
  bytes[quarter + 3] = '\x7e';
  CHECK_REFUSED(io::FileError, "checksum is wrong",
                io::load_checkpoint(folder.write("bad.safetensors", bytes), parts));

  io::Safetensors file = io::load_safetensors(folder / "run.safetensors");
  file.tensors["model/weight"] = ones({1, 1});
  io::save_safetensors(folder / "edited.safetensors", file.tensors, file.metadata);
  io::load_checkpoint(folder / "edited.safetensors", parts);
  CHECK(model.weight.value().item<float>() == 1);
}

}  // namespace
}  // namespace reel::test
