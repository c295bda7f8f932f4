#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <reel/detail/distribution.hpp>
#include <reel/nn/fit.hpp>

// What `fit` and `evaluate` share.
namespace reel::nn {

/// "loss", and then the names of the metrics. Refuses names that would clash.
std::vector<std::string> score_names(const char* op, const std::vector<Metric>& metrics);

/// Sums of the loss and the metrics over samples. They stay on the device, unless ranks have to add them up.
struct Tally {
  /// Counts a batch whose mean loss is `loss`, with those of the `peers`, if there are any.
  StepResult add(const Tensor& loss, const Tensor& prediction, const Tensor& target,
                 const std::vector<Metric>& metrics, std::int64_t weight, detail::Peers* peers);
  /// The means, under `names`.
  Scores means(const std::vector<std::string>& names) const;

  Tensor sums{};
  std::int64_t samples = 0;
};

/// `evaluate`, which gives up with nothing if `interrupted()` before a batch.
std::optional<Scores> score(const detail::Forward& forward, Batches& batches, const Criterion& loss,
                            const std::vector<Metric>& metrics, const std::function<bool()>& interrupted);

}  // namespace reel::nn
