#include <reel/custom_gradient.hpp>

#include <algorithm>

#include <reel/detail/message.hpp>
#include <reel/grad_config.hpp>

#include "configs.hpp"
#include "rules/common.hpp"
#include "unrecorded_call.hpp"

namespace reel::detail {
namespace {

struct CustomGradient {
  static constexpr std::string_view name = "custom_gradient";
  BackwardFunction backward;
};

Tensor call_backward(const Backward<CustomGradient>& g) {
  const std::vector<Tensor> arguments = saved_inputs(g);
  const std::vector<Tensor> gradients = g.kernel().backward(g.dy(), g.output(), arguments);
  if (gradients.size() != arguments.size()) {
    fail<GradientError>(CustomGradient::name, "backward gave ", gradients.size(), " gradients for ",
                        arguments.size(), " arguments");
  }
  return give_all(g, gradients);
}

}  // namespace

Tensor custom_gradient(const Function& forward, BackwardFunction backward,
                       std::span<const Tensor> arguments) {
  UnrecordedCall call(forward, arguments);
  for (const Tensor& used : call.watched) {
    if (std::ranges::find(arguments, used.id(), &Tensor::id) != arguments.end()) continue;
    fail<GradientError>(
        CustomGradient::name, "forward uses a watched ", used.dtype(), " tensor or variable of shape ",
        used.shape(),
        " that is not an argument, and whose gradient would be lost; pass it in, or use stop_gradient");
  }
  record(CustomGradient{std::move(backward)}, arguments, {&call.result, 1});
  return call.result;
}

void register_custom_gradients() {
  register_gradient<CustomGradient>({{save::all_inputs | save::output(), call_backward}});
}

}  // namespace reel::detail
