#pragma once

#include <string>
#include <vector>

#include "record.hpp"

namespace reel::test {

/// A case with its inputs drawn. Each check describes what is wrong, or gives an empty string.
class Trial {
 public:
  explicit Trial(const Case& tested);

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

 private:
  DType precise() const { return case_.options.float64 ? DType::float64 : DType::float32; }
  bool has_gradients() const;
  /// A scalar: for order 0 the result, and above that the gradients of the order below, under fixed random
  /// weights.
  Tensor objective(int order, const std::vector<Tensor>& x) const;
  /// The gradients of `objective(order)` for the differentiable inputs.
  std::vector<Tensor> slopes(int order, const std::vector<Tensor>& x) const;
  std::string compare(const std::vector<Tensor>& x, DType real) const;

  const Case& case_;
  std::vector<Array> arrays_;
  Array expected_;
  std::vector<std::size_t> differentiable_;
};

}  // namespace reel::test
