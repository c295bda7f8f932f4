#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <reel/nn/batches.hpp>
#include <reel/nn/callback.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/optimizer.hpp>

namespace reel::nn {

/// A loss or a metric: from a model's result and a batch's `y` to a mean over the batch. Any other shape than
/// a scalar is averaged.
class REEL_API Criterion {
 public:
  /// `f(prediction, target)`.
  template <std::invocable<const Tensor&, const Tensor&> F>
    requires(!std::same_as<F, Criterion>)
  Criterion(F f) : f_(std::move(f)) {}
  /// A function such as `cross_entropy`, with its default options.
  template <class Options>
  Criterion(Tensor (*f)(const Tensor&, const Tensor&, const Options&))
      : f_([f](const Tensor& prediction, const Tensor& target) { return f(prediction, target, {}); }) {}

  /// Its value, as a scalar.
  Tensor operator()(const Tensor& prediction, const Tensor& target) const;

 private:
  std::function<Tensor(const Tensor&, const Tensor&)> f_;
};

/// Something to measure besides the loss: `{"accuracy", nn::accuracy}`.
struct Metric {
  /// Its name among the `Scores`.
  std::string name;
  /// What computes it.
  Criterion measure;
};

/// How long `fit` runs, and what it does besides.
struct FitOptions {
  /// The most passes over the batches. By default 1, or as many as `steps` takes.
  std::optional<std::int64_t> epochs{};
  /// The most batches in all. It may cut the last epoch short.
  std::optional<std::int64_t> steps{};
  /// Measured on the training batches, and on those for validation.
  std::vector<Metric> metrics{};
  /// Evaluated after each epoch.
  Batches* validation = nullptr;
  /// Told of each event, in this order.
  std::vector<CallbackHandle> callbacks{};
  /// Asked between batches whether to return early. Let it read an atomic flag or a `std::stop_token` that
  /// another thread or a signal handler sets.
  std::function<bool()> cancelled{};
};

/// What `fit` has done.
struct FitResult {
  /// The scores of each epoch that is over, also one that `steps` cut short.
  std::vector<Scores> history{};
  /// The batches that it has trained on.
  std::int64_t steps = 0;
  /// Why it returned.
  Ending ending = Ending::finished;
};

}  // namespace reel::nn

namespace reel::detail {

using Forward = std::function<Tensor(const Tensor&, nn::Mode)>;

REEL_API nn::FitResult fit(nn::ModuleBase& model, const Forward& forward, nn::Optimizer& optimizer,
                           nn::Batches& batches, const nn::Criterion& loss, const nn::FitOptions& options);
REEL_API nn::Scores evaluate(const Forward& forward, nn::Batches& batches, const nn::Criterion& loss,
                             const std::vector<nn::Metric>& metrics);

}  // namespace reel::detail

namespace reel::nn {

/// Trains: minimizes `loss(model(batch.x, training), batch.y)` batch by batch. It reads the scores from the
/// device only at the end of an epoch.
template <std::derived_from<ModuleBase> Model>
FitResult fit(Model& model, Optimizer& optimizer, Batches& batches, const Criterion& loss,
              const FitOptions& options = {}) {
  const auto forward = [&](const Tensor& x, Mode mode) -> Tensor { return model(x, mode); };
  return detail::fit(model, forward, optimizer, batches, loss, options);
}

/// The loss and the metrics of `model` in inference, over one pass. Each sample counts the same.
template <std::derived_from<ModuleBase> Model>
Scores evaluate(const Model& model, Batches& batches, const Criterion& loss,
                const std::vector<Metric>& metrics = {}) {
  const auto forward = [&](const Tensor& x, Mode mode) -> Tensor { return model(x, mode); };
  return detail::evaluate(forward, batches, loss, metrics);
}
/// The same for batches that are made on the spot.
template <std::derived_from<ModuleBase> Model>
Scores evaluate(const Model& model, Batches&& batches, const Criterion& loss,
                const std::vector<Metric>& metrics = {}) {
  return evaluate(model, batches, loss, metrics);
}

}  // namespace reel::nn
