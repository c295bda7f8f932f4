#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "record.hpp"

namespace reel::test {

/// A case with its inputs drawn. Each check describes what is wrong, or gives an empty string.
class Trial {
 public:
  /// Its real inputs are numbers that `rounding` can hold.
  explicit Trial(const Case& tested, DType rounding = DType::float32);

  /// The inputs' dtypes and shapes.
  std::string describe() const;

  /// The inputs on `device`, with `real` in place of float32.
  std::vector<Tensor> inputs(const Device& device, DType real) const;

  /// The same in float32, without the cost of a trial's reference.
  static std::vector<Tensor> draw_inputs(const Case& tested, const Device& device);

  /// The result against the reference, in float32 and on the CPU also in float64.
  std::string values(const Device& device) const;
  /// The same, with every input a view: reversed, transposed and with gaps.
  std::string views(const Device& device) const;
  /// Gradients of each order against central differences of the order below, on the CPU.
  std::string finite_differences() const;
  /// First and second gradients in float32 on each device, against those that `finite_differences` has
  /// checked.
  std::string gradients(const std::vector<Device>& devices) const;
  /// The result and its gradients have the same bits on both devices.
  std::string same_bits(const Device& a, const Device& b) const;
  /// The gradients in float64 against those that the case has stored, if it has.
  std::string stored_gradients() const;

  // These are in trial_transforms.cpp.

  /// The tangents of the result and of its gradients, from `jvp`, against those from two backward passes.
  std::string forward_mode(const Device& device) const;

  /// How `vmap` ran an op, at worst.
  enum class Batching : std::uint8_t { whole, by_kernel, by_function };
  /// `vmap` of the result and its gradients against a loop, with all inputs mapped, and with each alone.
  std::string mapped(const Device& device, Batching& batching) const;

 private:
  DType precise() const { return case_.options.float64 ? DType::float64 : DType::float32; }
  bool has_gradients() const;
  /// A scalar: for order 0 the result, and above that the gradients of the order below, under fixed random
  /// weights.
  Tensor objective(int order, const std::vector<Tensor>& x) const;
  /// The gradients of `objective(order)` for the differentiable inputs.
  std::vector<Tensor> slopes(int order, const std::vector<Tensor>& x) const;
  std::string compare(const std::vector<Tensor>& x, DType real) const;
  /// The result, and then its `slopes` of order 0 if it has any.
  std::vector<Tensor> with_slopes(const std::vector<Tensor>& x) const;
  /// The inputs, drawn again with other seeds unless `sample` is 0.
  std::vector<Tensor> sample_inputs(std::uint64_t sample, const Device& device, DType real) const;
  DType precise_on(const Device& device) const;
  Tolerance tolerance_of_derivatives(DType real) const;
  static Tensor weights_like(const Tensor& x, std::uint64_t seed);

  const Case& case_;
  std::vector<Array> arrays_;
  Array expected_;
  std::vector<std::size_t> differentiable_;
};

}  // namespace reel::test
