#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <reel/gradient_tape.hpp>
#include <reel/named_tensors.hpp>
#include <reel/nn/module.hpp>

namespace reel::bench {

/// A workload's weights and inputs: those of a file, under PyTorch's names and in its layouts, or else random
/// ones.
class Inputs {
 public:
  explicit Inputs(std::optional<NamedTensors> file, int scale = 1, bool compiles = false)
      : file_(std::move(file)), scale_(scale), compiles_(compiles) {}

  /// Whether a training step is to compile its loss, and a transform its function.
  bool compiles() const { return compiles_; }

  /// The size that grows when a workload is scaled, usually the batch.
  std::int64_t scaled(std::int64_t size) const { return size * scale_; }

  bool has(const std::string& name) const { return file_ && file_->contains(name); }
  /// Normally distributed unless the file has it.
  Tensor real(const std::string& name, const Shape& shape, double mean = 0, double stddev = 1) const;
  /// `shape` is NHWC; the file has NCHW.
  Tensor image(const std::string& name, const Shape& shape) const {
    return permuted(name, shape, {0, 2, 3, 1});
  }
  /// `shape` is HWIO; the file has OIHW.
  Tensor filter(const std::string& name, const Shape& shape) const {
    return permuted(name, shape, {2, 3, 1, 0});
  }
  /// Integers below `classes`.
  Tensor labels(const std::string& name, const Shape& shape, int classes) const;
  /// Loads everything but "x" and "y" into `model`.
  void load(nn::ModuleBase& model) const;

 private:
  Tensor permuted(const std::string& name, const Shape& shape, const Axes& order) const;

  std::optional<NamedTensors> file_;
  int scale_;
  bool compiles_;
};

/// What is timed.
struct Workload {
  /// One step. It gives the loss of a training step, or else the result and then each gradient.
  std::function<void(std::vector<Tensor>& results)> step;
  /// For a workload that trains: takes a step whose loss can be compared with PyTorch's.
  std::function<Tensor()> checked_loss{};
  /// Also for those: Adam's running mean of the gradient, for each variable.
  std::function<std::vector<Tensor>()> mean_gradients{};
};

/// `f(x...)`, and its gradients.
template <class F, class... Tensors>
Workload forward_backward(const Tensor& dy, const F& f, const Tensors&... x) {
  return {[=](std::vector<Tensor>& results) {
    GradientTape tape;
    (tape.watch(x), ...);
    results.push_back(f(x...));
    for (Tensor& gradient : tape.gradients(results[0], {x...}, {dy})) results.push_back(std::move(gradient));
  }};
}

struct NamedWorkload {
  std::string name;
  Workload (*make)(const Inputs&);
};

/// Training steps of real networks.
std::vector<NamedWorkload> networks();
/// Small models and single ops.
std::vector<NamedWorkload> small_workloads();
/// Jacobians, gradients for each sample, and linear algebra.
std::vector<NamedWorkload> transform_workloads();
/// Networks at the sizes that people train, whose tensors exceed the least limit on a binding; and compiled
/// inference.
std::vector<NamedWorkload> full_size_workloads();
/// The first three groups. Each workload is made for the thread's default device.
std::vector<NamedWorkload> workloads();
/// All four.
std::vector<NamedWorkload> all_workloads();

/// The workload that a name such as "matmul:17,333,100:0,1" describes.
Workload sized_workload(const std::string& name, const Inputs& in);

}  // namespace reel::bench
