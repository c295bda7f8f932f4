#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <reel/compile.hpp>
#include <reel/nn/loss.hpp>
#include <reel/nn/optimizers.hpp>

#include "workload.hpp"

namespace reel::bench {

using Loss = Tensor (*)(const Tensor&, const Tensor&);

inline Tensor squared_error(const Tensor& prediction, const Tensor& target) {
  return nn::mean_squared_error(prediction, target);
}

inline Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  return nn::cross_entropy(logits, labels);
}

struct TrainingOptions {
  double learning_rate = 1e-3;
  /// No two libraries draw the same dropout masks, so a model with dropout is checked in inference mode.
  nn::Mode checked_mode = nn::training;
};

/// One step of Adam on the batch `x`, `y`.
template <class Model>
Workload training(const Inputs& inputs, Model network, const Tensor& x, const Tensor& y, Loss loss,
                  const TrainingOptions& options = {}) {
  inputs.load(network);
  const auto model = std::make_shared<Model>(std::move(network));
  const auto adam = std::make_shared<nn::Adam>(model->parameters(),
                                               nn::AdamOptions{.learning_rate = options.learning_rate});
  const auto step_in = [&](nn::Mode mode) {
    const auto eager = [=](const Tensor& input, const Tensor& target) {
      return loss((*model)(input, mode), target);
    };
    return [=, compiled = compile(eager), compiles = inputs.compiles()] {
      return adam->minimize([&] { return compiles ? compiled(x, y) : eager(x, y); });
    };
  };
  return {.step = [step = step_in(nn::training)](std::vector<Tensor>& results) { results.push_back(step()); },
          .checked_loss = step_in(options.checked_mode),
          .mean_gradients =
              [adam] {
                std::vector<Tensor> means;
                for (const auto& [name, value] : adam->state()) {
                  if (name.ends_with("/exp_avg")) means.push_back(value);
                }
                return means;
              }};
}

}  // namespace reel::bench
