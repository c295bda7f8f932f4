#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <reel/named_tensors.hpp>
#include <reel/nn/optimizer.hpp>
#include <reel/nn/sequential.hpp>

namespace reel::test {

/// A model on the thread's default device, with a batch to learn and an optimizer.
struct Trainee {
  Trainee(nn::Sequential layers, Tensor inputs, nn::UpdateRule rule, const nn::StepOptions& options = {});

  /// Takes one step, and gives the loss before it.
  float step();
  /// The model's state, and the optimizer's under "optimizer/".
  NamedTensors state() const;

  nn::Sequential model;
  Tensor x;
  Tensor labels;
  nn::Optimizer optimizer;
};

/// Convolutions, batch norm, pooling, dropout and a linear layer, for `[batch, side, side, 3]`.
nn::Sequential image_model(std::int64_t side, std::int64_t channels);

/// An embedding, whose gradient is a scatter, a transformer block, an LSTM and a GRU, for integers below 50.
nn::Sequential text_model(std::int64_t width);

/// The bytes of a tensor's elements.
std::string bits_of(const Tensor& tensor);

/// The names of the entries whose bits differ, or that only one state has.
std::string differences(const NamedTensors& a, const NamedTensors& b);

}  // namespace reel::test
