// What each rank does in the tests of reel-mpi: `reel-mpi-ranks SCENARIO [FOLDER]`. See ranks.sh.

#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <map>
#include <stdexcept>
#include <thread>

#include <reel/io/checkpoint.hpp>
#include <reel/io/progress_bar.hpp>
#include <reel/mpi.hpp>
#include <reel/reel.hpp>

#include "host.hpp"
#include "support/expect.hpp"

namespace {
std::atomic<int> float_reductions = 0;
}

// Through MPI's profiling interface, to see when buckets set off.
extern "C" int MPI_Iallreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                              MPI_Comm comm, MPI_Request* request) {
  if (datatype == MPI_FLOAT) ++float_reductions;
  return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using mpi::CommunicationError;
using mpi::ProcessGroup;

void expect_fine(const std::string& problem, int line) {
  if (!problem.empty()) throw std::logic_error("line " + std::to_string(line) + ": " + problem);
}

#define EXPECT_FINE(...) expect_fine(__VA_ARGS__, __LINE__)
#define EXPECT(...) EXPECT_FINE((__VA_ARGS__) ? "" : #__VA_ARGS__)
#define EXPECT_REFUSED(Type, fragment, ...) \
  EXPECT_FINE(refusal_problem<Type>(fragment, [&] { (void)(__VA_ARGS__); }))

void expect_same_bits_everywhere(const ProcessGroup& group, const NamedTensors& state) {
  for (const auto& [name, value] : state) EXPECT_FINE(difference(value, group.broadcast(value), exact));
}

/// In batches of 10 the last has a single sample, which leaves all ranks but one without.
nn::Dataset samples() {
  const Tensor x = reshape(sin(square(linspace(0, 20, 41 * 4))), {41, 4});
  return nn::Dataset(x, argmax(x, 1));
}

nn::Sequential make_model(std::uint64_t key) {
  seed(key);
  return nn::Sequential(nn::Linear(4, 16), nn::Tanh(), nn::Linear(16, 16), nn::Tanh(), nn::Linear(16, 4));
}

/// A run of 50 steps. Each rank starts from a seed of its own, and the lone process from that of rank 0.
struct Run {
  explicit Run(const ProcessGroup* group, const nn::StepOptions& step = {})
      : model(make_model(group != nullptr ? static_cast<std::uint64_t>(group->rank()) : 0)),
        adam(model.parameters(), {.learning_rate = 0.01}, step) {
    if (group == nullptr) return;
    group->distribute(model, adam, {.bucket_bytes = 300});
    group->distribute(batches);
    group->distribute(validation);
  }

  nn::FitResult fit(nn::FitOptions options = {}) {
    options.epochs = 10;
    options.metrics = {{"accuracy", nn::accuracy}};
    options.validation = &validation;
    return nn::fit(model, adam, batches, nn::cross_entropy, options);
  }

  void expect_like(const Run& alone, const ProcessGroup& group) const {
    EXPECT(adam.steps() == alone.adam.steps());
    for (const auto& [name, value] : alone.model.state())
      EXPECT_FINE(difference(model.state().at(name), value, {0, 1e-5}));
    expect_same_bits_everywhere(group, model.state());
    expect_same_bits_everywhere(group, adam.state());
  }

  nn::Sequential model;
  nn::Adam adam;
  nn::Batches batches{samples(), {.size = 10, .shuffle = true, .prefetch = 1}};
  nn::Batches validation{samples().take(17), {.size = 7}};
};

void check_collectives(const ProcessGroup& group) {
  const int n = group.size();
  const Tensor base = transpose(reshape(linspace(1, 6, 6), {2, 3}));
  const Tensor mine = transpose(transpose(base) * (group.rank() + 1));
  EXPECT_FINE(difference(group.broadcast(mine, n - 1), base * n));
  EXPECT_FINE(difference(group.all_reduce(mine), base * (n * (n + 1) / 2.0)));
  EXPECT_FINE(difference(group.all_reduce(mine, mpi::Operation::mean), base * ((n + 1) / 2.0)));
  EXPECT_FINE(difference(group.all_reduce(mine, mpi::Operation::min), base));
  EXPECT_FINE(difference(group.all_reduce(cast(mine, DType::int64), mpi::Operation::max), base * n));
  EXPECT_FINE(difference(group.all_gather(mine), reshape(arange(1, n + 1), {n, 1, 1}) * base));
  EXPECT_FINE(difference(group.all_gather(tensor(group.rank() == 0)), equal(arange(0, n), 0)));
  EXPECT(group.all_gather(zeros({0, 2})).shape() == Shape{n, 0, 2});
  EXPECT(group.all_reduce(mine).device() == default_device());
  EXPECT_FINE(difference(mine, base * (group.rank() + 1)));
  group.barrier();

  EXPECT_REFUSED(InvalidArgument, "root is 7", group.broadcast(mine, 7));
  EXPECT_REFUSED(InvalidArgument, "x is bool", group.all_reduce(tensor(true)));
  if (n == 1) return;
  EXPECT_REFUSED(
      CommunicationError,
      "rank 0 is at all_reduce (sum) of float32 [0], but rank 1 is at all_reduce (sum) of float32 [1]",
      group.all_reduce(ones({group.rank()})));
  EXPECT_REFUSED(CommunicationError, "rank 1 is at barrier",
                 group.rank() == 1 ? group.barrier() : (void)group.broadcast(mine));
  EXPECT(group.all_reduce(tensor(1)).item<int>() == n);
}

void check_training(const ProcessGroup& group, const nn::StepOptions& step) {
  Run alone(nullptr, step);
  Run together(&group, step);
  const nn::FitResult expected = alone.fit();
  const nn::FitResult result = together.fit();
  EXPECT(result.steps == 50 && expected.history.back().at("loss") < expected.history[0].at("loss") * 0.7);
  together.expect_like(alone, group);
  for (const auto& [name, value] : expected.history.back())
    EXPECT_FINE(difference(tensor(result.history.back().at(name)), tensor(value), {0, 1e-5}));
}

/// A loop written by hand, in which a variable is frozen midway, and gradients are also applied directly.
void check_plain_loop(const ProcessGroup& group) {
  Run alone(nullptr);
  Run together(&group);
  for (Run* run : {&alone, &together}) {
    for (const nn::Batch& batch : run->batches) {
      const auto loss = [&] { return nn::cross_entropy(run->model(batch.x), batch.y); };
      const auto weight = static_cast<double>(run->batches.weight());
      GradientTape tape({.watch_variables = false});
      for (const Variable& variable : run->adam.variables()) tape.watch(variable);
      run->adam.apply(tape.gradients(loss(), run->adam.variables()), weight);
      run->adam.variables()[2].set_trainable(run->adam.steps() < 5);
      run->adam.minimize(loss, weight);
    }
  }
  together.expect_like(alone, group);
  EXPECT_REFUSED(InvalidArgument, "pass batches.weight()",
                 together.adam.minimize([&] { return sum(together.model(ones({4}))); }));
}

struct Normed : nn::Module<Normed> {
  nn::BatchNorm norm{4, {.momentum = 1}};
  Variable table{linspace(0.1, 0.7, 7), {.trainable = false}};
  Variable rare{zeros({})};
  Variable unused{ones({})};

  void members(nn::Visitor& visit) override {
    visit("norm", norm);
    visit.buffer("table", table);
    visit("rare", rare);
    visit("unused", unused);
  }
};

void check_buffers(const ProcessGroup& group) {
  Normed model;
  nn::Sgd sgd(model.parameters(), {.learning_rate = 1, .weight_decay = 0.5});
  const nn::Dataset data = samples().take(14);
  nn::Batches batches(data, {.size = 11});
  group.distribute(model, sgd);
  group.distribute(batches);
  nn::Batches whole(data, {.size = 11});
  auto all = whole.begin();
  for (const nn::Batch& batch : batches) {
    const auto weight = static_cast<double>(batches.weight());
    const auto loss = [&] {
      const Tensor y = mean(dropout(model.norm(batch.x, nn::training), 0.5));
      return group.rank() == 0 ? y + model.rare : y;
    };
    sgd.minimize(loss, weight);
    EXPECT_FINE(difference(model.norm.running_mean, mean((*all).x, 0)));
    const Tensor own = sum(square(batch.x - mean(batch.x, 0)), 0) / (batch.x.shape(0) - 1);
    EXPECT_FINE(difference(model.norm.running_var, group.all_reduce(own * weight) / (*all).x.shape(0)));
    expect_same_bits_everywhere(group, model.state());
    if (sgd.steps() == 1) EXPECT_FINE(difference(model.rare, group.broadcast(full({}, -weight / 11))));
    ++all;
  }
  EXPECT_FINE(difference(model.table, linspace(0.1, 0.7, 7), exact));
  EXPECT(model.unused.value().item<float>() == 1);
  const Tensor noise = random_uniform({4});
  EXPECT(difference(noise, group.broadcast(noise)).empty() == (group.rank() == 0));
}

/// The backward pass stands still at its first layer until a second bucket has followed the first.
void check_overlap(const ProcessGroup& group) {
  Run run(&group);
  const int before = float_reductions;
  const auto pause = custom_gradient([](const Tensor& x) { return x * 1; },
                                     [&](const Tensor& dy, const Tensor&, const Tensor&) {
                                       while (float_reductions < before + 2) std::this_thread::yield();
                                       return dy;
                                     });
  const auto layer = [&](std::size_t i, const Tensor& x) { return run.model.get<nn::Linear>(i)(x); };
  run.adam.minimize([&] { return sum(layer(4, layer(2, pause(layer(0, ones({4})))))); }, 1);
  EXPECT(float_reductions == before + 3);
}

void check_mismatches(const ProcessGroup& group) {
  const bool odd = group.rank() == 1;
  const auto distribute = [&](nn::Sequential model, double rate) {
    nn::Sgd sgd(model.parameters(), {.learning_rate = rate});
    group.distribute(model, sgd);
  };
  EXPECT_REFUSED(InvalidArgument,
                 "the model's 0.weight is float32 [2, 3] on rank 0, but float32 [2, 4] on rank 1",
                 distribute(nn::Sequential(nn::Linear(odd ? 4 : 3, 2)), 1));
  EXPECT_REFUSED(InvalidArgument, "the model's 0.bias is float32 [2] on rank 0, but absent on rank 1",
                 distribute(nn::Sequential(nn::Linear(3, 2, {.bias = !odd})), 1));
  EXPECT_REFUSED(InvalidArgument, "group 0 is 1 on rank 0, but 2 on rank 1",
                 distribute(nn::Sequential(nn::Linear(3, 2)), odd ? 2 : 1));
  nn::Batches batches(samples().take(odd ? 9 : 8));
  EXPECT_REFUSED(InvalidArgument, "the number of samples is 8 on rank 0, but 9 on rank 1",
                 group.distribute(batches));

  Run run(&group);
  run.adam.variables()[0].set_trainable(!odd);
  EXPECT_REFUSED(CommunicationError, "rank 1 is at a step for 5 trainable variables", run.fit());
}

void check_host(const ProcessGroup& group) {
  EXPECT(group.local_size() == group.size() && group.local_rank() == group.rank());
  const std::vector all{1, 1, 1, 1, 1, 1};
  EXPECT(mpi::share_of_cores(all, std::vector(6, 3), 6, 3) == 2);
  EXPECT(mpi::share_of_cores(all, std::vector(6, 7), 6, 7) == 1);
  EXPECT(mpi::share_of_cores(std::vector{1, 1, 1, 0, 0, 0}, all, 3, 2) == 3);
  EXPECT(mpi::share_of_cores(all, std::vector(6, 2), 2, 2) == 1);
  const std::vector<VulkanDeviceInfo> gpus{
      {0, "", 0, true, false}, {1, "", 0, true, true}, {2, "", 0, true, true}, {3}};
  EXPECT(mpi::gpu_for(0, gpus) == 1 && mpi::gpu_for(1, gpus) == 2 && mpi::gpu_for(2, gpus) == 1);
  EXPECT(mpi::gpu_for(1, std::span(gpus).first(1)) == 0 && !mpi::gpu_for(0, std::span(gpus).last(1)));
  const int threads = std::stoi(group.open_device("cpu").description());
  EXPECT(threads == std::max(std::stoi(cpu().description()) / group.size(), 1));
}

void everything(const fs::path& /*folder*/) {
  const ProcessGroup group;
  check_collectives(group);
  check_training(group, {});
  check_training(group, {.accumulate = 2, .clip_norm = 0.3});
  check_plain_loop(group);
  check_buffers(group);
  check_host(group);
  if (group.size() == 1) return;
  check_overlap(group);
  check_mismatches(group);
}

void on_vulkan(const fs::path& /*folder*/) {
  const ProcessGroup group;
  const DeviceScope scope(group.open_device("vulkan"));
  default_device().set_strict(true);
  check_collectives(group);
  check_training(group, {});
}

/// The host runs MPI without threads, and splits three ranks into two groups.
void adopted(const fs::path& /*folder*/) {
  EXPECT_REFUSED(InvalidArgument, "MPI is not running", ProcessGroup(MPI_COMM_WORLD));
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &part);
  const ProcessGroup group(part);
  MPI_Comm_free(&part);
  EXPECT(group.size() == (rank < 2 ? 2 : 1));
  check_training(group, {});
  MPI_Finalize();
}

/// Only rank 0 has a folder that exists, as on hosts that share no disk.
io::Checkpoints checkpoints(const ProcessGroup& group, const fs::path& folder) {
  return io::Checkpoints(group.rank() == 0 ? folder / "run" : folder / "absent/run", {.every = 1});
}

/// Rank 1 calls `mishap` after step 23.
void train_until(const ProcessGroup& group, const fs::path& folder, const std::function<bool()>& mishap) {
  Run run(&group);
  const nn::FitResult result = run.fit({.callbacks = {checkpoints(group, folder)}, .cancelled = [&] {
                                          return group.rank() == 1 && run.adam.steps() == 23 && mishap();
                                        }});
  EXPECT(result.ending == nn::Ending::cancelled && result.steps == 23);
}

bool give_up() { throw std::runtime_error("rank 1 gives up"); }

void cancelled(const fs::path& folder) {
  train_until(ProcessGroup(), folder, [] { return true; });
}

void killed(const fs::path& folder) {
  train_until(ProcessGroup(), folder, [] { return std::raise(SIGKILL) == 0; });
}

void thrown(const fs::path& folder) { train_until(ProcessGroup(), folder, give_up); }

/// The rank catches its exception, and ends as if all were well.
void left(const fs::path& folder) {
  const ProcessGroup group;
  try {
    train_until(group, folder, give_up);
  } catch (const std::runtime_error&) {
    if (group.rank() != 1) throw;
  }
}

void resumed(const fs::path& folder) {
  const ProcessGroup group;
  Run alone(nullptr);
  alone.fit();
  Run run(&group);
  run.fit({.callbacks = {checkpoints(group, folder), io::ProgressLog()}});
  run.expect_like(alone, group);
}

}  // namespace
}  // namespace reel::test

int main(int argc, char** argv) try {
  using namespace reel::test;
  const std::map<std::string, void (*)(const std::filesystem::path&)> scenarios{
      {"everything", everything}, {"vulkan", on_vulkan}, {"adopted", adopted}, {"cancelled", cancelled},
      {"killed", killed},         {"thrown", thrown},    {"left", left},       {"resumed", resumed}};
  const std::string name = argc > 1 ? argv[1] : "";
  if (name == "has-vulkan") return reel::vulkan_devices().empty() ? 1 : 0;
  scenarios.at(name)(argc > 2 ? argv[2] : "");
} catch (const std::exception& error) {
  std::cerr << std::string(error.what()) + '\n';
  return 1;
}
