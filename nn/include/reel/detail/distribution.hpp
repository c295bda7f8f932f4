#pragma once

#include <functional>
#include <memory>
#include <span>

#include <reel/gradient_tape.hpp>
#include <reel/named_tensors.hpp>

namespace reel::nn {
class Batches;
class Optimizer;
struct TrainingParts;
}  // namespace reel::nn

// All that training knows of other processes. reel-mpi implements it.
namespace reel::detail {

/// The processes that train one model. All of them make the same calls in the same order.
class Peers {
 public:
  virtual ~Peers() = default;

  virtual int rank() const noexcept = 0;
  virtual int size() const noexcept = 0;
  /// The sum of every rank's `x`.
  virtual Tensor sum(const Tensor& x) = 0;
  /// The `tensors` of rank 0, on `cpu()`. The other ranks' are ignored.
  virtual NamedTensors share(const NamedTensors& tensors) = 0;
};

/// Averages the gradients of one optimizer over its peers.
class GradientExchange {
 public:
  /// Passes this rank's gradients to `offer`, in any order. One that it leaves out is absent.
  using Producer = std::function<void(const GradientListener& offer)>;

  virtual ~GradientExchange() = default;

  virtual Peers& peers() const noexcept = 0;
  /// Calls `produce`, and then fills `means` with the mean gradient of each variable, in which this rank has
  /// `weight`. A gradient that is absent on all ranks stays undefined.
  virtual void average(std::span<const Variable> variables, double weight, const Producer& produce,
                       std::span<Tensor> means) = 0;
};

/// Reaches the distributed side of optimizers and batches.
struct REEL_API Distribution {
  static void attach(nn::Optimizer& optimizer, std::shared_ptr<GradientExchange> exchange);
  static void attach(nn::Batches& batches, std::shared_ptr<Peers> peers);
  /// Null unless it is distributed.
  static Peers* peers(const nn::Optimizer& optimizer) noexcept;
  static Peers* peers(const nn::Batches& batches) noexcept;
  static Peers* peers(const nn::TrainingParts& parts) noexcept;
};

}  // namespace reel::detail
