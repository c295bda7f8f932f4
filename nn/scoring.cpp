#include "scoring.hpp"

#include <algorithm>
#include <cmath>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/reduce.hpp>

namespace reel {
namespace nn {

using detail::fail;

Tensor Criterion::operator()(const Tensor& prediction, const Tensor& target) const {
  Tensor value = f_(prediction, target);
  return value.rank() == 0 ? value : mean(value);
}

std::vector<std::string> score_names(const char* op, const std::vector<Metric>& metrics) {
  std::vector<std::string> names{"loss"};
  for (const auto& [name, measure] : metrics) {
    if (name.empty() || name == "learning_rate" || name.starts_with("validation_") ||
        std::ranges::find(names, name) != names.end())
      fail(op, "a metric cannot be called '", name, "': that name is empty, reserved or used twice");
    names.push_back(name);
  }
  return names;
}

StepResult Tally::add(const Tensor& loss, const Tensor& prediction, const Tensor& target,
                      const std::vector<Metric>& metrics, std::int64_t weight, detail::Peers* peers) {
  const NoGrad no_grad;
  std::vector<Tensor> values{loss};
  values.reserve(1 + metrics.size());
  for (const Metric& metric : metrics) values.push_back(metric.measure(prediction, target).to(loss.device()));
  Tensor row = stack(values);
  StepResult step{loss, weight};
  if (peers == nullptr) {
    row = cast(row, storage::backend(row).info().host_memory ? DType::float64 : DType::float32) * weight;
  } else {
    std::vector<double> mine = row.to_vector<double>();
    mine.push_back(1);
    for (double& value : mine) value = weight > 0 ? value * static_cast<double>(weight) : 0;
    std::vector<double> all = peers->sum(tensor(mine, {.device = cpu()})).to_vector<double>();
    step = {full({}, all[0] / all.back(), {loss.dtype(), cpu()}), std::llround(all.back())};
    all.pop_back();
    row = tensor(all, {.device = cpu()});
  }
  // After a checkpoint the sums may be from another kind of device.
  sums = samples == 0 ? row : cast(sums, row.dtype()).to(row.device()) + row;
  samples += step.samples;
  return step;
}

Scores Tally::means(const std::vector<std::string>& names) const {
  const std::vector<double> totals = sums.to_vector<double>();
  Scores scores;
  for (std::size_t i = 0; i < totals.size(); ++i) scores[names[i]] = totals[i] / static_cast<double>(samples);
  return scores;
}

std::optional<Scores> score(const detail::Forward& forward, Batches& batches, const Criterion& loss,
                            const std::vector<Metric>& metrics, const std::function<bool()>& interrupted) {
  const NoGrad no_grad;
  const std::vector<std::string> names = score_names("evaluate", metrics);
  Tally tally;
  for (auto it = batches.begin(); it != Batches::end(); ++it) {
    if (interrupted()) return std::nullopt;
    const auto [x, y] = *it;
    const Tensor prediction = forward(x, inference);
    tally.add(loss(prediction, y), prediction, y, metrics, batches.weight(),
              detail::Distribution::peers(batches));
  }
  if (tally.samples == 0) fail("evaluate", "there are no batches");
  return tally.means(names);
}

}  // namespace nn

nn::Scores detail::evaluate(const Forward& forward, nn::Batches& batches, const nn::Criterion& loss,
                            const std::vector<nn::Metric>& metrics) {
  return nn::score(forward, batches, loss, metrics, [] { return false; }).value_or(nn::Scores());
}

}  // namespace reel
