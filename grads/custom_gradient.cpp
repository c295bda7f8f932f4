#include <reel/custom_gradient.hpp>

#include <algorithm>
#include <functional>

#include <reel/detail/message.hpp>
#include <reel/grad_config.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "configs.hpp"
#include "rules/common.hpp"
#include "unrecorded_call.hpp"

namespace reel::detail {
namespace {

struct CustomGradient {
  static constexpr std::string_view name = "custom_gradient";
  BackwardFunction backward;
};

/// Stands on a tape for a gradient that a rule made without ops on `dy`: on the host, or as a constant.
struct OpaqueRule {
  static constexpr std::string_view name = "opaque_custom_gradient";
  /// Calls the rule again, with another `dy`.
  std::function<Tensor(const Tensor&)> gradient_for;
};

/// A rule is linear in `dy`. If it gives zeros for an irregular one, its derivative is zero indeed.
Tensor differentiate_opaque(const Backward<OpaqueRule>& g) {
  const NoGrad no_grad;
  const Tensor& dy = g.input(0);
  const Tensor irregular = sin(arange(dy.size(), {.dtype = DType::float32, .device = dy.device()}) + 1);
  const Tensor gradient = g.kernel().gradient_for(cast(reshape(irregular, dy.shape()), dy.dtype()));
  if (!gradient.defined() || !any(cast(gradient, DType::boolean)).item<bool>()) return {};
  fail<GradientError>(CustomGradient::name,
                      "backward does not compute its result from dy with ops, so it cannot be "
                      "differentiated, as jvp and higher derivatives need");
}

/// Whether a recording tape follows `dy`, but has lost it on the way to `gradient`.
bool is_opaque(const Tensor& dy, const Tensor& gradient) {
  for (const Tape* tape = Tape::innermost(); tape != nullptr; tape = tape->outer()) {
    if (tape->find(dy.id()) != no_slot && tape->find(gradient.id()) == no_slot) return true;
  }
  return false;
}

Tensor call_backward(const Backward<CustomGradient>& g) {
  const std::vector<Tensor> arguments = saved_inputs(g);
  std::vector<Tensor> gradients = g.kernel().backward(g.dy(), g.output(), arguments);
  if (gradients.size() != arguments.size()) {
    fail<GradientError>(CustomGradient::name, "backward gave ", gradients.size(), " gradients for ",
                        arguments.size(), " arguments");
  }
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined() || !is_opaque(g.dy(), gradients[i])) continue;
    const auto gradient_for = [i, arguments, backward = g.kernel().backward,
                               y = g.output()](const Tensor& dy) { return backward(dy, y, arguments).at(i); };
    // The marker is a zero that is added, so that what the tapes do know of the gradient stays.
    Tensor marker = zeros({}, {gradients[i].dtype(), gradients[i].device()});
    reel::record(OpaqueRule{gradient_for}, {&g.dy(), 1}, {&marker, 1});
    gradients[i] = cast(widened(gradients[i]) + widened(marker), marker.dtype());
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
  register_gradient<OpaqueRule>({{save::input(0), differentiate_opaque}});
}

}  // namespace reel::detail
