#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <reel/named_tensors.hpp>
#include <reel/nn/module.hpp>

namespace reel::bench {

/// A workload's weights and inputs: those of a file, under PyTorch's names and in its layouts, or else random
/// ones.
class Inputs {
 public:
  explicit Inputs(std::optional<NamedTensors> file) : file_(std::move(file)) {}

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
};

/// What is timed.
struct Workload {
  /// One step. It gives the loss of a training step, or else the result and then each gradient.
  std::function<void(std::vector<Tensor>& results)> step;
  bool trains = false;
};

struct NamedWorkload {
  std::string name;
  Workload (*make)(const Inputs&);
};

/// Every workload, for the thread's default device.
std::vector<NamedWorkload> workloads();

}  // namespace reel::bench
