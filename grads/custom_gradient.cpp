#include <reel/custom_gradient.hpp>

#include <algorithm>
#include <functional>
#include <iterator>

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
#include "tangents.hpp"
#include "unrecorded_call.hpp"

namespace reel::detail {
namespace {

/// Its inputs are the arguments, and then the samples of a `vmap` that the function captured.
struct CustomGradient {
  static constexpr std::string_view name = "custom_gradient";
  CustomRule backward;
  CustomRule tangent;
  int arguments = 0;
};

[[noreturn]] void refuse_capture(const Tensor& used) {
  fail<GradientError>(
      CustomGradient::name, "forward uses a watched ", used.dtype(), " tensor or variable of shape ",
      used.shape(),
      " that is not an argument, and whose gradient would be lost; pass it in, or use stop_gradient");
}

/// Stands on a tape for a gradient that a rule made without ops on `dy`: on the host, or as a constant.
struct OpaqueRule {
  static constexpr std::string_view name = "opaque_custom_gradient";
  /// Calls the rule again, with other `dys`.
  std::function<Tensor(std::span<const Tensor>)> gradient_for;
};

/// A rule is linear in `dy`. If it gives zeros for an irregular one, its derivative is zero indeed.
Tensor differentiate_opaque(const Backward<OpaqueRule>& g) {
  const NoGrad no_grad;
  std::vector<Tensor> dys = saved_inputs(g);
  for (Tensor& dy : dys) {
    const Tensor irregular = sin(arange(dy.size(), {.dtype = DType::float32, .device = dy.device()}) + 1);
    dy = cast(reshape(irregular, dy.shape()), dy.dtype());
  }
  const Tensor gradient = g.kernel().gradient_for(dys);
  if (!gradient.defined() || !any(cast(gradient, DType::boolean)).item<bool>()) return {};
  fail<GradientError>(CustomGradient::name,
                      "backward does not compute its result from dy with ops, so it cannot be "
                      "differentiated, as jvp and higher derivatives need");
}

/// Whether a recording tape follows one of `dys`, but has lost it on the way to `gradient`.
bool is_opaque(std::span<const Tensor> dys, const Tensor& gradient) {
  for (const Tape* tape = Tape::innermost(); tape != nullptr; tape = tape->outer()) {
    const auto follows = [&](const Tensor& x) { return tape->find(x.id()) != no_slot; };
    if (std::ranges::any_of(dys, follows) && !follows(gradient)) return true;
  }
  return false;
}

Tensor call_backward(const Backward<CustomGradient>& g) {
  for (int i = g.kernel().arguments; i < g.input_count(); ++i) {
    if (i == g.index() || g.wants(i)) refuse_capture(g.input(i));
  }
  std::vector<Tensor> x = saved_inputs(g);
  x.resize(static_cast<std::size_t>(g.kernel().arguments));
  std::vector<Tensor> y;
  std::vector<Tensor> dys;
  for (int i = 0; i < g.output_count(); ++i) {
    y.push_back(g.output(i));
    dys.push_back(g.dy(i).defined() ? g.dy(i) : zeros_like(y.back()));
  }
  std::vector<Tensor> gradients = g.kernel().backward(dys, y, x);
  if (gradients.size() != x.size()) {
    fail<GradientError>(CustomGradient::name, "backward gave ", gradients.size(), " gradients for ", x.size(),
                        " arguments");
  }
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined() || !is_opaque(dys, gradients[i])) continue;
    const auto gradient_for = [i, x, y, backward = g.kernel().backward](std::span<const Tensor> others) {
      return backward(others, y, x).at(i);
    };
    // The marker is a zero that is added, so that what the tapes do know of the gradient stays.
    Tensor marker = zeros({}, {gradients[i].dtype(), gradients[i].device()});
    reel::record(OpaqueRule{gradient_for}, dys, {&marker, 1});
    gradients[i] = cast(widened(gradients[i]) + widened(marker), marker.dtype());
  }
  gradients.resize(static_cast<std::size_t>(g.input_count()));
  return give_all(g, gradients);
}

std::vector<Tensor> call_tangent(const Forward& f) {
  const auto& kernel = f.kernel<CustomGradient>();
  if (!kernel.tangent) return transpose_backward(f);
  std::vector<Tensor> x;
  std::vector<Tensor> dx;
  for (int i = 0; i < f.call.inputs.size(); ++i) {
    if (i >= kernel.arguments && f.tangent(i).defined()) refuse_capture(f.input(i));
    if (i >= kernel.arguments) continue;
    x.push_back(f.input(i));
    dx.push_back(f.tangent_or_zeros(i));
  }
  return kernel.tangent(dx, f.call.outputs, x);
}

}  // namespace

std::vector<Tensor> custom_gradient(const Function& forward, CustomRule backward, CustomRule tangent,
                                    std::span<const Tensor> arguments) {
  UnrecordedCall call(forward, arguments);
  const auto is_argument = [&](const Tensor& used) {
    return std::ranges::any_of(arguments,
                               [&](const Tensor& x) { return x.defined() && x.id() == used.id(); });
  };
  for (const Tensor& used : call.watched) {
    if (!is_argument(used)) refuse_capture(used);
  }
  std::vector<Tensor> inputs(arguments.begin(), arguments.end());
  std::ranges::remove_copy_if(call.mapped, std::back_inserter(inputs), is_argument);
  record(CustomGradient{std::move(backward), std::move(tangent), static_cast<int>(arguments.size())}, inputs,
         call.results);
  return std::move(call.results);
}

void register_custom_gradients() {
  register_gradient<CustomGradient>({{save::all_inputs | Saved{.outputs = ~0U}, call_backward}});
  add_tangent_rule(kernel_type<CustomGradient>, call_tangent);
  register_gradient<OpaqueRule>({{save::all_inputs, differentiate_opaque}});
}

}  // namespace reel::detail
