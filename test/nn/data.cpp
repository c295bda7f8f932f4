#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>

#include <reel/default_float.hpp>
#include <reel/precision.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

std::vector<int> pass(nn::Batches& batches) {
  std::vector<int> order;
  for (const nn::Batch& batch : batches) {
    for (const int sample : batch.x.to_vector<int>()) order.push_back(sample);
  }
  return order;
}

std::vector<int> contents(const nn::Dataset& dataset) {
  nn::Batches batches(dataset);
  return pass(batches);
}

TEST_CASE("batches cover the dataset once in each pass", "[nn][data]") {
  const Tensor numbers = arange(0, 10);
  const nn::Dataset dataset(numbers, numbers * 2);
  nn::Batches plain(dataset, {.size = 4});
  CHECK(plain.size() == 3);
  for (const auto& [x, y] : plain) {
    CHECK_FINE(difference(y, x * 2));
    CHECK(plain.weight() == x.size());
  }
  CHECK((*plain.begin()).x.size() == 4);
  CHECK(pass(plain) == numbers.to_vector<int>());
  nn::Batches whole(dataset.take(7), {.size = 3, .drop_last = true});
  CHECK(pass(whole) == std::vector{0, 1, 2, 3, 4, 5});
  CHECK(contents(dataset.take(0)).empty());

  Generator first(3);
  Generator second(3);
  nn::Batches shuffled(dataset, {.size = 4, .shuffle = true, .generator = &first});
  nn::Batches twin(dataset, {.size = 3, .shuffle = true, .generator = &second});
  const std::vector<int> order = pass(shuffled);
  CHECK(std::ranges::is_permutation(order, numbers.to_vector<int>()));
  CHECK(order == pass(twin));
  CHECK(order != pass(shuffled));
  CHECK_REFUSED(InvalidArgument, "same number of samples", nn::Dataset(ones({3}), ones({4})));
  CHECK_REFUSED(InvalidArgument, "no sample 10 of pass 0", plain.seek({0, 10}));
}

TEST_CASE("datasets are cut up, and built from single samples", "[nn][data]") {
  const nn::Dataset dataset = nn::Dataset::from_samples(
      10, [](std::int64_t i) { return nn::Sample{tensor(static_cast<int>(i)), ones({i < 9 ? 2 : 3})}; });
  CHECK(dataset.fetch(std::vector<std::int64_t>{4, 1, 2}).y.shape() == Shape{3, 2});
  CHECK_REFUSED(InvalidArgument, "y of sample 9 is float32 [3], but that of sample 0 is float32 [2]",
                contents(dataset));
  CHECK(contents(dataset.skip(2).take(3)) == std::vector{2, 3, 4});
  CHECK(contents(dataset.select({7, 7, 1}).skip(1)) == std::vector{7, 1});
  CHECK(dataset.skip(11).size() == 0);
  CHECK_REFUSED(InvalidArgument, "no sample 10", dataset.select({10}));
  CHECK_REFUSED(InvalidArgument, "the fraction is 80", dataset.split(80));

  const nn::Dataset numbers(arange(0, 10));
  CHECK(contents(numbers.split(0.8, {.shuffle = false}).second) == std::vector{8, 9});
  seed(1);
  const auto [train, test] = numbers.split(0.67);
  std::vector<int> both = contents(train);
  CHECK(both.size() == 7);
  for (const int sample : contents(test)) both.push_back(sample);
  CHECK(both != contents(numbers));
  CHECK(std::ranges::is_permutation(both, contents(numbers)));
}

TEST_CASE("prefetching and resuming change no batch, even with a random loader", "[nn][data][threads]") {
  const nn::Dataset noisy = nn::Dataset(arange(0, 11)).map([](const nn::Batch& batch) {
    return nn::Batch{batch.x * 1000 + random_uniform_int(batch.x.shape(), 0, 1000)};
  });
  const auto make = [&](std::uint64_t key, int prefetch) {
    Generator generator(key);
    return nn::Batches(noisy, {.size = 3, .shuffle = true, .generator = &generator, .prefetch = prefetch});
  };
  const std::uint64_t draws = default_generator().draws();
  nn::Batches plain = make(1, 0);
  nn::Batches ahead = make(1, 2);
  const std::vector<int> first = pass(plain);
  const std::vector<int> second = pass(plain);
  CHECK(!std::ranges::is_permutation(first, second));
  CHECK(pass(ahead) == first);
  CHECK(default_generator().draws() == draws);

  *ahead.begin();
  CHECK(ahead.place() == nn::Batches::Place{1, 3});
  nn::Batches resumed = make(2, 1);
  resumed.load_state(ahead.state());
  CHECK(resumed.remaining() == 3);
  CHECK(pass(resumed) == std::vector(second.begin() + 3, second.end()));
  CHECK(pass(resumed) == pass(plain));
  CHECK_REFUSED(InvalidArgument, "it is for 11 samples, but the dataset has 5",
                nn::Batches(noisy.take(5)).load_state(ahead.state()));
}

TEST_CASE("the loader runs ahead on its own thread, and its exception reaches this one",
          "[nn][data][threads]") {
  std::atomic<int> loaded = 0;
  std::atomic<bool> elsewhere = true;
  const nn::Dataset dataset =
      nn::Dataset::from_samples(100, [&, trainer = std::this_thread::get_id()](std::int64_t i) {
        if (std::this_thread::get_id() == trainer) elsewhere = false;
        ++loaded;
        if (i == 1) throw std::out_of_range("sample 1 is damaged");
        return nn::Sample{tensor(i)};
      });
  {
    nn::Batches batches(dataset, {.size = 1, .prefetch = 3});
    auto it = batches.begin();
    while (loaded < 3) std::this_thread::yield();
    CHECK((*it).x.item<int>() == 0);
    CHECK_REFUSED(std::out_of_range, "sample 1 is damaged", *++it);
    CHECK(batches.place() == nn::Batches::Place{0, 1});
    CHECK((*++it).x.item<int>() == 2);
  }
  CHECK(loaded <= 6);
  CHECK(elsewhere);
}

TEST_CASE("a prefetching loader has its caller's float type and precision", "[nn][data][threads]") {
  const FloatScope floats(DType::float64);
  const PrecisionScope products(Precision::exact);
  const nn::Dataset dataset = nn::Dataset::from_samples(1, [](std::int64_t) {
    return nn::Sample{full({}, 0.1), tensor(current_precision() == Precision::exact)};
  });
  nn::Batches batches(dataset, {.size = 1, .prefetch = 1});
  const nn::Batch batch = *batches.begin();
  CHECK(batch.x.item<double>() == 0.1);
  CHECK(batch.y.item<bool>());
}

TEST_CASE("batches are prefetched to a Vulkan device", "[vulkan][data]") {
  for (const Device& device : vulkan_test_devices()) {
    int total = 0;
    for (const nn::Batch& batch : nn::Batches(
             nn::Dataset(arange(0, 100)), {.size = 7, .shuffle = true, .device = device, .prefetch = 2})) {
      CHECK(batch.x.device() == device);
      total += sum(batch.x).item<int>();
    }
    CHECK(total == 4950);
  }
}

}  // namespace
}  // namespace reel::test
