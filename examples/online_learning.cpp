// One thread predicts each next sample of a signal with a recurrent model, while another fine-tunes that
// model on what has come in and publishes snapshots of it. The signal changes twice, so a model left alone
// goes stale.

#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <future>
#include <iostream>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <reel/reel.hpp>

#include "plot.hpp"
#include "program.hpp"

namespace {

namespace nn = reel::nn;
using reel::Tensor;

constexpr int chunk = 64;   // The samples that are handed over at a time.
constexpr int window = 24;  // The steps that a gradient goes back in time.

struct Flags {
  std::filesystem::path plot;
  int chunks = 150;
  int steps = 300;
};

// `count` samples from `start` on: two tones, whose pitch depends on the phase, and some noise.
Tensor sense(std::int64_t phase, std::int64_t start, int count) {
  const Tensor angle = reel::arange(start, start + count) * (0.3 + 0.25 * static_cast<double>(phase));
  return 0.6 * sin(angle) + 0.3 * sin(2.3 * angle) + reel::random_normal({count}, 0, 0.02);
}

struct Predictor : nn::Module<Predictor> {
  nn::Gru gru{1, 24};
  nn::Linear head{24, 1};

  // From samples [batch, time] to a guess at the next of each. It carries `state` on.
  Tensor forward(const Tensor& x, nn::RecurrentState& state) const {
    nn::RecurrentResult result = gru(expand_dims(x, 2), state);
    state = std::move(result.state);
    return squeeze(head(result.y), 2);
  }

  void members(nn::Visitor& visit) override {
    visit("gru", gru);
    visit("head", head);
  }
};

void train(const Predictor& model, nn::Adam& adam, const Tensor& samples, int steps) {
  for (int step = 0; step < steps; ++step) {
    const Tensor places =
        reel::random_uniform_int({16, 1}, 0, samples.size() - window) + reel::arange(window);
    nn::RecurrentState state;
    adam.minimize([&] {
      return nn::mean_squared_error(model(gather(samples, places), state), gather(samples, places + 1));
    });
  }
}

// All that the two threads share. Tensors and snapshots never change, so only handing them over needs a lock.
class Exchange {
 public:
  // Hands over a chunk, once the one before has been taken; false if closed. A live stream would not wait,
  // but this one has no clock, and would otherwise be over before anything is learnt.
  bool put(const Tensor& samples) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !samples_.defined(); });
    samples_ = samples;
    changed_.notify_all();
    return !closed_;
  }

  // The next chunk; undefined if closed.
  Tensor take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || samples_.defined(); });
    changed_.notify_all();
    return closed_ ? Tensor() : std::exchange(samples_, {});
  }

  // A clone costs no copy until the original is next trained.
  void publish(const Predictor& model) {
    auto snapshot = std::make_shared<const Predictor>(model.clone());
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::move(snapshot);
  }

  std::shared_ptr<const Predictor> latest() {
    const std::scoped_lock lock(mutex_);
    return snapshot_;
  }

  // Closes the exchange when either thread leaves its scope, by an exception too.
  struct Closer {
    Exchange& exchange;
    ~Closer() {
      const std::scoped_lock lock(exchange.mutex_);
      exchange.closed_ = true;
      exchange.changed_.notify_all();
    }
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Tensor samples_;
  std::shared_ptr<const Predictor> snapshot_;
  bool closed_ = false;
};

// The learning thread: a few steps on each chunk, and then a snapshot.
void learn(Exchange& exchange, const Predictor& model, nn::Adam& adam) {
  for (Tensor samples = exchange.take(); samples.defined(); samples = exchange.take()) {
    train(model, adam, samples, 4);
    exchange.publish(model);
  }
}

// The root mean square error of predicting `samples` one at a time, as they would arrive.
double predict(const Predictor& model, nn::RecurrentState& state, const Tensor& samples) {
  std::vector<Tensor> guesses = split(index(samples, {reel::new_axis, reel::Range{.stop = -1}}), chunk, 1);
  for (Tensor& sample : guesses) sample = model(sample, state);
  const Tensor error =
      nn::mean_squared_error(flatten(reel::concat(guesses)), index(samples, {reel::Range{.start = 1}}));
  return std::sqrt(error.item<double>());
}

// The serving thread. For comparison, it also runs the first snapshot throughout.
void serve(Exchange& exchange, const Flags& flags) {
  const std::shared_ptr<const Predictor> frozen = exchange.latest();
  nn::RecurrentState live_state;
  nn::RecurrentState frozen_state;
  example::Curve live_error{"fine-tuned"};
  example::Curve frozen_error{"frozen"};
  for (std::int64_t i = 0; i < flags.chunks; ++i) {
    const Tensor samples = sense(3 * i / flags.chunks, i * chunk, chunk + 1);
    live_error.add(static_cast<double>(i * chunk), predict(*exchange.latest(), live_state, samples));
    frozen_error.add(static_cast<double>(i * chunk), predict(*frozen, frozen_state, samples));
    if (!exchange.put(samples)) return;
  }
  const auto overall = [](const example::Curve& errors) {
    return sqrt(mean(square(reel::tensor(errors.y, {reel::DType::float32})))).item<double>();
  };
  std::cout << "frozen error " << overall(frozen_error) << "\nfine-tuned error " << overall(live_error)
            << '\n';
  example::plot(flags.plot, "sample", "root mean square error", {live_error, frozen_error});
}

void run(const Flags& flags) {
  const Predictor model;
  nn::Adam adam(model.parameters(), {.learning_rate = 1e-2});
  train(model, adam, sense(0, 0, 1000), flags.steps);

  Exchange exchange;
  exchange.publish(model);
  // The default device and generator belong to a thread, so the new one is given its own.
  auto learner = std::async(std::launch::async, [&, device = reel::default_device(),
                                                 generator = reel::default_generator().split()] {
    const Exchange::Closer closer{exchange};
    const reel::DeviceScope scope(device);
    reel::default_generator() = generator;
    learn(exchange, model, adam);
  });
  {
    const Exchange::Closer closer{exchange};
    serve(exchange, flags);
  }
  learner.get();  // Throws what the learning thread threw.
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  return example::run(argc, argv, "Predicts a changing signal on one thread, and learns it on another.",
                      {{"--steps", &flags.steps, "Training steps before the stream begins"},
                       {"--chunks", &flags.chunks, "The length of the stream, in chunks of 64 samples"},
                       {"--plot", example::Output{&flags.plot, ".svg"}, "Where to draw the errors"}},
                      [&] { run(flags); });
}
