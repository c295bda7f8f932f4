#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <vector>

#include <reel/backend.hpp>
#include <reel/reel.hpp>

#include "../support/catch.hpp"

namespace reel::test {
namespace {

Device with_arena(std::int64_t bytes) { return make_cpu_device({.threads = 1, .arena_bytes = bytes}); }

TEST_CASE("A device with an arena takes no other memory, and stays usable when it is full", "[arena]") {
  const Device device = with_arena(1 << 20);
  const DeviceScope scope(device);
  CHECK_REFUSED(OutOfMemory, "raise CpuOptions::arena_bytes", zeros({1 << 18}));
  CHECK_REFUSED(OutOfMemory, "arena of 1048576 bytes", zeros({1 << 28U}));
  {
    std::vector<Tensor> held;
    CHECK_THROWS_AS(
        [&] {
          while (true) held.push_back(full({10'000}, static_cast<double>(held.size())));
        }(),
        OutOfMemory);
    CHECK(held.size() == 25);  // Of 40,960 bytes, with a header.
    for (std::size_t i = 0; i < held.size(); ++i)
      CHECK(held[i].data<float>()[9'999] == static_cast<float>(i));
    CHECK(device.memory().live_bytes > 25 * 40'000);
  }
  CHECK(device.memory().live_bytes == 0);
  CHECK(device.memory().peak_bytes > 25 * 40'000);
  // Too large for what is left uncut, so it takes one of the larger blocks.
  CHECK(sum(ones({6'000})).item<float>() == 6'000);
  device.trim_memory();
  CHECK(device.stats().allocations == 1);
}

TEST_CASE("An arena's size is checked", "[arena]") {
  CHECK_REFUSED(InvalidArgument, "arena_bytes is -1", with_arena(-1));
  CHECK_REFUSED(OutOfMemory, "cannot reserve an arena", with_arena(1LL << 50U));
  CHECK_REFUSED(OutOfMemory, "arena of 1 bytes", zeros({}, {.device = with_arena(1)}));
}

TEST_CASE("A tensor keeps its arena open, and the last one closes it", "[arena]") {
  Tensor x = ones({5'000}, {.device = with_arena(1 << 20)});
  const std::weak_ptr<Backend> backend = x.device().backend().weak_from_this();
  CHECK(sum(x).item<float>() == 5'000);
  x = {};
  CHECK(backend.expired());
}

TEST_CASE("Threads that share an arena never get the same block", "[arena][threads]") {
  const Device device = with_arena(4 << 20);
  std::array<std::future<bool>, 4> results;
  float thread = 0;
  for (std::future<bool>& result : results) {
    result = std::async(std::launch::async, [&, value = thread++] {
      std::array<Tensor, 3> held;
      bool intact = true;
      for (std::size_t i = 0; i < 20'000; ++i) {
        Tensor& x = held[i % held.size()];
        intact &= !x.defined() || (x.data<float>()[0] == value && x.data<float>()[x.size() - 1] == value);
        x = full({1 + i % 2 * 1'500}, value, {.device = device});
      }
      return intact;
    });
  }
  for (std::future<bool>& result : results) CHECK(result.get());
  CHECK(device.memory().live_bytes == 0);
}

TEST_CASE("A reader sees whole values while a variable is assigned and updated", "[arena]") {
  for (const Device& device : {make_cpu_device({.threads = 1}), with_arena(4 << 20)}) {
    const Variable counter(zeros({2'000}, {.device = device}));
    std::atomic<bool> done = false;
    std::future<bool> reader = std::async(std::launch::async, [&] {
      bool whole = true;
      for (float last = 0; !done;) {
        const Tensor value = counter.value();
        const float first = value.data<float>()[0];
        whole &= first >= std::exchange(last, first) && value.data<float>()[1'999] == first;
      }
      return whole;
    });
    for (int i = 0; i < 2'000; ++i) {
      counter.update([](Tensor& value) { value = std::move(value) + 1; });
      counter.assign(counter.value() + 1);
    }
    done = true;
    CHECK(reader.get());
    CHECK(counter.value().data<float>()[0] == 4'000);
  }
}

TEST_CASE("Training gives the same bits with an arena as without", "[arena]") {
  const auto train = [](const Device& device) {
    const DeviceScope scope(device);
    seed(3);
    const nn::Sequential model(nn::Linear(8, 300), nn::Relu(), nn::Linear(300, 8));
    nn::Adam adam(model.parameters());
    const Tensor x = random_normal({16, 8});
    for (int step = 0; step < 5; ++step)
      adam.minimize([&] { return nn::mean_squared_error(model(x), sin(x)); });
    return model(x).to_vector<float>();
  };
  CHECK(train(with_arena(4 << 20)) == train(cpu()));
}

}  // namespace
}  // namespace reel::test
