#include <reel/nn/optimizers.hpp>

#include <cmath>
#include <initializer_list>
#include <string>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/kernels/optimizer.hpp>

namespace reel::nn {
namespace {

using detail::fail;
using kernels::StepCoefficients;
using Settings = std::initializer_list<std::pair<const char*, double>>;

void check_amounts(const char* op, Settings settings) {
  for (const auto& [name, value] : settings) {
    if (!(value >= 0) || std::isinf(value)) fail(op, name, " is ", value, "; expected 0 or more");
  }
}

void check_shares(const char* op, Settings settings) {
  for (const auto& [name, value] : settings) {
    if (!(value >= 0 && value < 1)) fail(op, name, " is ", value, "; expected 0 to below 1");
  }
}

template <class K, std::size_t... slot>
void run_step(const K& kernel, const Update& update, std::index_sequence<slot...> /*slots*/) {
  auto results = run(kernel, std::move(update.value), update.gradient, std::move(update.state[slot])...);
  update.value = std::move(results[0]);
  ((update.state[slot] = std::move(results[slot + 1])), ...);
}

/// The rule that runs `K` with the coefficients `f(learning rate, count)`, on the first slots of `slots`.
template <class K, class F>
UpdateRule rule_of(const Schedule& learning_rate, std::vector<Slot> slots, const F& f) {
  slots.resize(K::slots);
  return {learning_rate, std::move(slots), [f](const Update& update) {
            const K kernel{f(update.learning_rate, static_cast<double>(update.count))};
            run_step(kernel, update, std::make_index_sequence<K::slots>());
          }};
}

/// Of `weight_decay`, Adam adds `l2` to the gradient and AdamW takes `shrink` off the weight.
template <class Options>
UpdateRule adam_rule(const char* op, const Options& options, double l2, double shrink) {
  check_shares(op, {{"beta1", options.beta1}, {"beta2", options.beta2}});
  check_amounts(op, {{"epsilon", options.epsilon}, {"weight_decay", options.weight_decay}});
  const auto f = [l2, shrink, beta1 = options.beta1, beta2 = options.beta2, epsilon = options.epsilon](
                     double rate, double count) {
    // The means start at zero, which `rate` and `scale` make up for.
    return StepCoefficients{.rate = rate / (1 - std::pow(beta1, count)),
                            .l2 = l2,
                            .decay = 1 - rate * shrink,
                            .beta1 = beta1,
                            .rest1 = 1 - beta1,
                            .beta2 = beta2,
                            .rest2 = 1 - beta2,
                            .scale = 1 / std::sqrt(1 - std::pow(beta2, count)),
                            .epsilon = epsilon};
  };
  const std::vector<Slot> slots{{"exp_avg"}, {"exp_avg_sq"}, {"max_exp_avg_sq"}};
  return options.amsgrad ? rule_of<kernels::AmsgradStep>(options.learning_rate, slots, f)
                         : rule_of<kernels::AdamStep>(options.learning_rate, slots, f);
}

}  // namespace

UpdateRule update_rule(const SgdOptions& options) {
  check_amounts("Sgd", {{"momentum", options.momentum}, {"weight_decay", options.weight_decay}});
  check_shares("Sgd", {{"dampening", options.dampening}});
  if (options.nesterov && (options.momentum == 0 || options.dampening != 0))
    fail("Sgd", "nesterov needs momentum, and no dampening");
  const auto f = [options](double rate, double count) {
    return StepCoefficients{.rate = rate,
                            .l2 = options.weight_decay,
                            .beta1 = options.momentum,
                            .rest1 = count == 1 ? 1 : 1 - options.dampening};
  };
  const std::vector<Slot> slots{{"momentum_buffer"}};
  if (options.nesterov) return rule_of<kernels::NesterovStep>(options.learning_rate, slots, f);
  return options.momentum > 0 ? rule_of<kernels::MomentumStep>(options.learning_rate, slots, f)
                              : rule_of<kernels::SgdStep>(options.learning_rate, slots, f);
}

UpdateRule update_rule(const AdagradOptions& options) {
  check_amounts("Adagrad", {{"learning_rate_decay", options.learning_rate_decay},
                            {"initial_accumulator", options.initial_accumulator},
                            {"epsilon", options.epsilon},
                            {"weight_decay", options.weight_decay}});
  const auto f = [options](double rate, double count) {
    return StepCoefficients{.rate = rate / (1 + (count - 1) * options.learning_rate_decay),
                            .l2 = options.weight_decay,
                            .epsilon = options.epsilon};
  };
  return rule_of<kernels::AdagradStep>(options.learning_rate, {{"sum", options.initial_accumulator}}, f);
}

UpdateRule update_rule(const AdadeltaOptions& options) {
  check_shares("Adadelta", {{"rho", options.rho}});
  check_amounts("Adadelta", {{"epsilon", options.epsilon}, {"weight_decay", options.weight_decay}});
  const auto f = [options](double rate, double /*count*/) {
    return StepCoefficients{.rate = rate,
                            .l2 = options.weight_decay,
                            .beta2 = options.rho,
                            .rest2 = 1 - options.rho,
                            .epsilon = options.epsilon};
  };
  return rule_of<kernels::AdadeltaStep>(options.learning_rate, {{"square_avg"}, {"acc_delta"}}, f);
}

UpdateRule update_rule(const RmsPropOptions& options) {
  check_shares("RmsProp", {{"alpha", options.alpha}});
  check_amounts(
      "RmsProp",
      {{"epsilon", options.epsilon}, {"weight_decay", options.weight_decay}, {"momentum", options.momentum}});
  const auto f = [options](double rate, double /*count*/) {
    return StepCoefficients{.rate = rate,
                            .l2 = options.weight_decay,
                            .beta1 = options.momentum,
                            .beta2 = options.alpha,
                            .rest2 = 1 - options.alpha,
                            .epsilon = options.epsilon};
  };
  const std::vector<Slot> slots{{"square_avg"}, {"momentum_buffer"}, {"grad_avg"}};
  if (options.centered) return rule_of<kernels::CenteredRmsPropStep>(options.learning_rate, slots, f);
  return options.momentum > 0 ? rule_of<kernels::MomentumRmsPropStep>(options.learning_rate, slots, f)
                              : rule_of<kernels::RmsPropStep>(options.learning_rate, slots, f);
}

UpdateRule update_rule(const AdamOptions& options) {
  return adam_rule("Adam", options, options.weight_decay, 0);
}

UpdateRule update_rule(const AdamWOptions& options) {
  return adam_rule("AdamW", options, 0, options.weight_decay);
}

UpdateRule update_rule(const AdamaxOptions& options) {
  check_shares("Adamax", {{"beta1", options.beta1}, {"beta2", options.beta2}});
  check_amounts("Adamax", {{"epsilon", options.epsilon}, {"weight_decay", options.weight_decay}});
  const auto f = [options](double rate, double count) {
    return StepCoefficients{.rate = rate / (1 - std::pow(options.beta1, count)),
                            .l2 = options.weight_decay,
                            .beta1 = options.beta1,
                            .rest1 = 1 - options.beta1,
                            .beta2 = options.beta2,
                            .epsilon = options.epsilon};
  };
  return rule_of<kernels::AdamaxStep>(options.learning_rate, {{"exp_avg"}, {"exp_inf"}}, f);
}

}  // namespace reel::nn
