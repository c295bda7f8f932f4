#include "epilogue.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

using kernels::Formula;
using kernels::Program;

/// Fills the terms of an `Epilogue` from the steps of a program, as long as they come in its order.
class EpilogueMatcher {
 public:
  EpilogueMatcher(const Program& program, const KernelCall& call) : program_(program), call_(call) {}

  std::optional<Epilogue> match() {
    for (int value = program_.inputs; const Program::Step& step : program_.steps) {
      if (!take(step)) return {};
      running_ = value++;
    }
    return epilogue_;
  }

 private:
  bool take(const Program::Step& step) {
    auto [a, b, c, d] = step.operands;
    const bool sums = step.formula == Formula::Add;
    const bool multiplies = step.formula == Formula::Multiply || step.formula == Formula::MultiplyAdd;
    if ((sums || multiplies) && b == running_) std::swap(a, b);
    if (a != running_ || epilogue_.activation.active()) return false;
    const std::int64_t columns = call_.outputs[0].shape().back();
    if (sums) return set(epilogue_.shift, b, columns) || set(epilogue_.residual, b, call_.outputs[0].size());
    if (multiplies) {
      return running_ == 0 && set(epilogue_.scale, b, columns) &&
             (step.formula == Formula::Multiply || set(epilogue_.shift, c, columns));
    }
    const auto activation =
        kernels::Epilogue::of(kernels::Elementwise{step.formula, DType::float32, step.numbers});
    if (!activation || std::max({b, c, d}) != Program::number) return false;
    epilogue_.activation = *activation;
    return true;
  }

  /// If `value` is an operand of that `size`, and neither `term` nor the residual after it has one yet.
  bool set(Tensor& term, int value, std::int64_t size) const {
    if (value <= 0 || value >= program_.inputs || term.defined() || epilogue_.residual.defined())
      return false;
    const Tensor& operand = call_.inputs[kernels::epilogue_operands + value - 1];
    if (operand.size() == size) term = storage::dense(operand);
    return term.defined();
  }

  const Program& program_;
  const KernelCall& call_;
  Epilogue epilogue_;
  /// The value that the steps so far have made of the product.
  int running_ = 0;
};

}  // namespace

spirv::common::Epilogue Epilogue::arguments() const {
  using Kind = Activation::Kind;
  static_assert(Kind::relu == Kind{1} && Kind::relu6 == Kind{2} && Kind::leaky_relu == Kind{3} &&
                Kind::elu == Kind{5} && Kind::sigmoid == Kind{7} && Kind::tanh == Kind{8});
  return {
      .column_scale = scale,
      .column_shift = shift,
      .residual = residual,
      .epilogue_terms = (scale.defined() ? 1 : 0) | (shift.defined() ? 2 : 0) | (residual.defined() ? 4 : 0),
      .activation = activation.kind,
      .activation_alpha = activation.alpha};
}

Tensor Epilogue::apply(Tensor sums) const {
  const Shape shape = sums.shape();
  if (scale.defined()) sums = std::move(sums) * flatten(scale);
  if (shift.defined()) sums = std::move(sums) + flatten(shift);
  if (residual.defined()) sums = std::move(sums) + reshape(residual, shape);
  return activation.apply(std::move(sums));
}

void run_with_program(const Program& program, const KernelCall& call,
                      const std::function<void(const Epilogue&, const KernelCall&)>& product) {
  if (const std::optional<Epilogue> epilogue = EpilogueMatcher(program, call).match())
    return product(*epilogue, call);
  const Tensor& y = call.outputs[0];
  std::vector<Tensor> operands{scratch(kernels::Fused::name, y, {y.shape()})};
  product({}, {call.backend, call.inputs, operands});
  for (int i = kernels::epilogue_operands; i < call.inputs.size(); ++i) {
    const Tensor& x = call.inputs[i];
    operands.push_back(x.size() == y.size() ? reshape(x, y.shape()) : flatten(x));
  }
  run_program(program, Inputs(operands), call.outputs);
}

}  // namespace reel::vk
