#include <reel/kernels/channel_norm.hpp>

#include <algorithm>
#include <utility>

#include <reel/detail/has_kernel.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {
namespace {

/// The activations whose gradient is a row that takes their input.
struct NormActivation {
  Activation::Kind kind;
  kernels::Formula forward;
  kernels::Formula backward;
};

constexpr auto norm_activations = std::to_array<NormActivation>({
    {Activation::Kind::relu, kernels::Formula::Relu, kernels::Formula::ReluGrad},
    {Activation::Kind::relu6, kernels::Formula::Relu6, kernels::Formula::Relu6Grad},
    {Activation::Kind::leaky_relu, kernels::Formula::Prelu, kernels::Formula::PreluGrad},
    {Activation::Kind::silu, kernels::Formula::Silu, kernels::Formula::SiluGrad},
    {Activation::Kind::gelu, kernels::Formula::Gelu, kernels::Formula::GeluGrad},
});

const NormActivation* find_norm_activation(Activation::Kind kind) {
  const auto* found = std::ranges::find(norm_activations, kind, &NormActivation::kind);
  return found != norm_activations.end() ? found : nullptr;
}

Tensor normalize_groups(const Tensor& x, std::int64_t groups, double epsilon, const Tensor& scale,
                        const Tensor& offset) {
  const std::int64_t positions = x.shape().slice(1, x.rank() - 1).product();
  const Tensor grouped = swapaxes(reshape(x, {x.shape(0), positions, groups, x.shape(-1) / groups}), 1, 2);
  Tensor y = reshape(swapaxes(layer_norm(grouped, {.epsilon = epsilon, .axis = 2}), 1, 2), x.shape());
  if (!scale.defined() && !offset.defined()) return y;
  return multiply_add(std::move(y), scale.defined() ? Operand(scale) : 1,
                      offset.defined() ? Operand(offset) : 0);
}

}  // namespace

kernels::Formula kernels::ChannelNorm::forward_row() const {
  return find_norm_activation(activation)->forward;
}

kernels::Formula kernels::ChannelNorm::backward_row() const {
  return find_norm_activation(activation)->backward;
}

BatchNormResult kernels::ChannelNorm::compose(const Tensor& x, const Tensor& scale,
                                              const Tensor& offset) const {
  BatchNormResult result = groups == 0
                               ? batch_norm_training(x, {scale, offset, epsilon})
                               : BatchNormResult{normalize_groups(x, groups, epsilon, scale, offset), {}, {}};
  if (activation == Activation::Kind::none) return result;
  std::array operands{Operand(std::move(result.y)), Operand(alpha)};
  result.y = detail::apply(forward_row(),
                           std::span(operands).first(static_cast<std::size_t>(row_of(forward_row()).arity)));
  return result;
}

std::array<TensorSpec, 5> kernels::ChannelNorm::infer(Inputs inputs) const {
  const Tensor& x = inputs[0];
  detail::check_min_rank(name, "x", x, 2);
  const Shape channels{x.shape().back()};
  if (inputs.has(1)) detail::check_shape(name, "scale", inputs[1], channels);
  if (inputs.has(2)) detail::check_shape(name, "offset", inputs[2], channels);
  const TensorSpec statistic{groups == 0 ? channels : Shape{x.shape(0), groups},
                             detail::common_dtype(name, inputs, dtypes::floats)};
  return {{{x.shape(), x.dtype()}, statistic, statistic, statistic, statistic}};
}

std::array<TensorSpec, 3> kernels::ChannelNormGrad::infer(Inputs inputs) {
  const Tensor& x = inputs[1];
  detail::check_shape(name, "dy", inputs[0], x.shape());
  const TensorSpec channels{{x.shape().back()}, detail::common_dtype(name, inputs, dtypes::floats)};
  return {{{x.shape(), x.dtype()}, channels, channels}};
}

BatchNormResult detail::normalize_channels(const Tensor& x, const BatchNormOptions& options,
                                           std::int64_t groups, const Activation& activation) {
  const bool fuses = find_norm_activation(activation.kind()) != nullptr;
  const kernels::ChannelNorm kernel{options.epsilon, groups,
                                    fuses ? activation.kind() : Activation::Kind::none, activation.alpha()};
  const auto like_x = [&](const Tensor& parameter) {
    return !parameter.defined() || (parameter.dtype() == x.dtype() && parameter.device() == x.device());
  };
  BatchNormResult result;
  // Whatever is unusual or wrong is left to the ops, which convert it or name it.
  if (has_kernel<kernels::ChannelNorm>(x) && x.size() > 0 && options.epsilon >= 0 && like_x(options.scale) &&
      like_x(options.offset)) {
    auto [y, mean, variance, rest, r] = reel::run(kernel, x, options.scale, options.offset);
    result = {std::move(y), std::move(mean), std::move(variance)};
  } else {
    result = kernel.compose(x, options.scale, options.offset);
  }
  if (!fuses) result.y = activate(std::move(result.y), activation);
  return result;
}

}  // namespace reel
