#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include <reel/backend.hpp>
#include <reel/cpu_device.hpp>
#include <reel/nn/optimizers.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "trainee.hpp"

namespace reel::test {
namespace {

constexpr std::size_t host_threads = 8;

/// For all host threads. GCC 12's own loses wake-ups on systems without futexes, such as Windows.
class Barrier {
 public:
  void arrive_and_wait() {
    std::unique_lock lock(mutex_);
    const std::size_t phase = arrivals_++ / host_threads;
    arrived_.notify_all();
    arrived_.wait(lock, [&] { return arrivals_ / host_threads > phase; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::size_t arrivals_ = 0;
};

/// What `f(i)` gives on each of eight threads that start together.
template <class F>
auto on_eight_threads(const F& f) {
  Barrier ready;
  std::vector<std::future<decltype(f(0))>> futures(host_threads);
  for (std::size_t i = 0; i < host_threads; ++i) {
    futures[i] = std::async(std::launch::async, [&, i] {
      ready.arrive_and_wait();
      return f(i);
    });
  }
  std::vector<decltype(f(0))> results(host_threads);
  for (std::size_t i = 0; i < host_threads; ++i) results[i] = futures[i].get();
  return results;
}

/// The state after three steps. With a `scale` of 4, each kind of kernel has a job for several threads.
NamedTensors trained(const Device& device, std::uint64_t run, bool text, std::int64_t scale) {
  const DeviceScope scope(device);
  seed(run);
  const std::int64_t side = 4 * scale;
  const nn::UpdateRule adam = nn::update_rule(nn::AdamOptions{});
  Trainee trainee =
      text ? Trainee(text_model(16 * scale), random_uniform_int({8 * scale, 8 * scale}, 0, 50), adam)
           : Trainee(image_model(side, 8 * scale), random_normal({4 * scale, side, side, 3}), adam,
                     {.clip_norm = 1});
  for (int step = 0; step < 3; ++step) trainee.step();
  return trainee.state();
}

void check_training_at_once(const std::function<Device()>& device, std::int64_t scale, bool with_text) {
  const auto train = [&](std::size_t i) { return trained(device(), i, with_text && i % 2 == 1, scale); };
  // The threads come first, so that they race for whatever is set up on first use.
  const std::vector<NamedTensors> together = on_eight_threads(train);
  for (std::size_t i = 0; i < host_threads; ++i) CHECK_FINE(differences(together[i], train(i)));
  CHECK(differences(together[0], together[2]) != "");
}

/// Each thread makes tensors and views, and takes over and frees those of its neighbour.
void check_handing_over(const Device& device) {
  const std::int64_t live = device.memory().live_bytes;
  std::vector<std::vector<Tensor>> made(host_threads);
  Barrier phase;
  const std::vector<int> errors = on_eight_threads([&](std::size_t i) {
    const std::size_t neighbour = (i + 1) % host_threads;
    int wrong = 0;
    for (int round = 0; round < 10; ++round) {
      std::vector<Tensor> kept;  // These race with their views for the last reference.
      for (const std::int64_t size : {1, 2'000, 70'000}) {
        kept.push_back(full({size}, static_cast<double>(i), {.device = device}));
        made[i].push_back(flip(kept.back(), 0));
      }
      phase.arrive_and_wait();
      const std::vector<Tensor> taken = std::move(made[neighbour]);
      phase.arrive_and_wait();
      for (const Tensor& x : taken) wrong += mean(x).item<double>() != static_cast<double>(neighbour) ? 1 : 0;
    }
    return wrong;
  });
  CHECK(errors == std::vector(host_threads, 0));
  CHECK(device.memory().live_bytes == live);
}

TEST_CASE("eight threads train at once on the CPU as each does alone", "[threads]") {
  SECTION("on the shared device") { check_training_at_once(cpu, 3, true); }
  SECTION("on devices of their own") {
    check_training_at_once([] { return make_cpu_device({.threads = 2}); }, 2, true);
  }
}

TEST_CASE("eight threads train at once on one Vulkan device as each does alone", "[threads][vulkan]") {
  const std::vector<Device> devices = vulkan_test_devices();
  check_training_at_once([&] { return devices[0]; }, 1, false);
}

TEST_CASE("tensors are made on one thread and freed on another", "[threads]") {
  check_handing_over(make_cpu_device({.threads = 3}));
}

TEST_CASE("Vulkan tensors are made on one thread and freed on another", "[threads][vulkan]") {
  const std::vector<Device> devices = vulkan_test_devices();
  check_handing_over(devices[0]);
}

TEST_CASE("a device outlives the thread that opened it, and closes with its last tensor", "[threads]") {
  std::vector<Tensor> tensors = on_eight_threads(
      [](std::size_t) { return ones({100'000}, {.device = make_cpu_device({.threads = 2})}); });
  const std::weak_ptr<Backend> backend = tensors[0].device().backend().weak_from_this();
  const std::vector<int> sums =
      on_eight_threads([&](std::size_t i) { return sum(std::exchange(tensors[i], {})).item<int>(); });
  CHECK(sums == std::vector(host_threads, 100'000));
  CHECK(backend.expired());
}

TEST_CASE("the same seed trains to the same bits with 1, 2 and 7 threads", "[threads]") {
  for (const bool text : {false, true}) {
    const NamedTensors alone = trained(make_cpu_device({.threads = 1}), 5, text, 4);
    for (const int threads : {2, 7})
      CHECK_FINE(differences(trained(fine_grained_cpu(threads), 5, text, 4), alone));
  }
}

}  // namespace
}  // namespace reel::test
