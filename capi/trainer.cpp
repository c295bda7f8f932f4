#include <cmath>
#include <memory>
#include <utility>

#include <reel/detail/widened.hpp>
#include <reel/io/checkpoint.hpp>
#include <reel/nn/loss.hpp>
#include <reel/nn/optimizers.hpp>

#include "model.hpp"

namespace reel::capi {
namespace {

using Loss = Tensor (*)(const Tensor& prediction, const Tensor& target);

template <auto Function>
Tensor with_defaults(const Tensor& prediction, const Tensor& target) {
  return Function(prediction, target, {});
}

Loss loss_named(const Call& call, reel_loss code) {
  switch (code) {
    case REEL_LOSS_MEAN_SQUARED_ERROR:
      return with_defaults<nn::mean_squared_error>;
    case REEL_LOSS_MEAN_ABSOLUTE_ERROR:
      return with_defaults<nn::mean_absolute_error>;
    case REEL_LOSS_HUBER:
      return with_defaults<nn::huber_loss>;
    case REEL_LOSS_CROSS_ENTROPY:
      return with_defaults<nn::cross_entropy>;
    case REEL_LOSS_SOFTMAX_CROSS_ENTROPY:
      return with_defaults<nn::softmax_cross_entropy>;
    case REEL_LOSS_SIGMOID_CROSS_ENTROPY:
      return with_defaults<nn::sigmoid_cross_entropy>;
    case REEL_LOSS_LOG:
      return with_defaults<nn::log_loss>;
    default:
      call.fail(code, " is no reel_loss");
  }
}

template <class Options>
nn::UpdateRule rule_with(const Call& call, const reel_trainer_options& given) {
  Options options{.learning_rate = given.learning_rate, .weight_decay = given.weight_decay};
  if constexpr (requires { options.momentum; }) {
    options.momentum = given.momentum;
  } else if (given.momentum != 0) {
    call.fail("momentum is only for SGD and RMSprop");
  }
  return nn::update_rule(options);
}

nn::UpdateRule rule_of(const Call& call, const reel_trainer_options& given) {
  if (!std::isfinite(given.learning_rate) || given.learning_rate <= 0)
    call.fail("the learning rate is ", given.learning_rate, "; expected a positive number");
  switch (given.optimizer) {
    case REEL_OPTIMIZER_SGD:
      return rule_with<nn::SgdOptions>(call, given);
    case REEL_OPTIMIZER_ADAM:
      return rule_with<nn::AdamOptions>(call, given);
    case REEL_OPTIMIZER_ADAMW:
      return rule_with<nn::AdamWOptions>(call, given);
    case REEL_OPTIMIZER_RMSPROP:
      return rule_with<nn::RmsPropOptions>(call, given);
    default:
      call.fail(given.optimizer, " is no reel_optimizer");
  }
}

}  // namespace
}  // namespace reel::capi

struct reel_trainer {
  std::shared_ptr<reel::capi::Model> model;
  std::size_t output = 0;
  reel::Tensor (*loss)(const reel::Tensor& prediction, const reel::Tensor& target) = nullptr;
  reel::nn::Optimizer optimizer;

  reel::nn::TrainingParts parts() { return {.model = &model->module(), .optimizers = {&optimizer}}; }
};

using namespace reel::capi;

reel_status reel_trainer_create(reel_model* model, const reel_trainer_options* options,
                                reel_trainer** trainer) {
  return guarded(__func__, [&](const Call& call) {
    reel_trainer*& result = call.required(trainer, "trainer");
    const std::shared_ptr<Model>& m = call.required(model, "model").model;
    const reel_trainer_options given = call.options(&call.required(options, "options"));
    if (given.output >= m->outputs().size())
      call.fail("the output is ", given.output, ", and the model has ", m->outputs().size());
    const Loss loss = loss_named(call, given.loss);
    reel::nn::StepOptions step;
    if (given.clip_norm != 0) step.clip_norm = given.clip_norm;
    if (m->precision() == reel::Precision::float16) step.loss_scaling.emplace();
    reel::nn::Optimizer optimizer(m->module().parameters(), rule_of(call, given), step);
    // Weights of 16 bits cannot be trained.
    for (const reel::Variable& variable : optimizer.variables()) {
      if (variable.trainable() && reel::dtypes::halves.contains(variable.dtype()))
        variable.convert_to(reel::DType::float32);
    }
    result = new reel_trainer{m, given.output, loss, std::move(optimizer)};
  });
}

void reel_trainer_release(reel_trainer* trainer) { delete trainer; }

reel_status reel_trainer_step(reel_trainer* trainer, reel_tensor* const* inputs, size_t input_count,
                              const reel_tensor* target, double* loss) {
  return guarded(__func__, [&](const Call& call) {
    reel_trainer& t = call.required(trainer, "trainer");
    std::vector<reel::Tensor> x(t.model->inputs().size());
    t.model->gather_inputs(call, inputs, input_count, x);
    const reel::Tensor y = tensor_of(call, target, "target").to(t.model->device());
    const reel::Tensor value = t.optimizer.minimize([&] {
      const reel::Tensor prediction = t.model->forward(x, reel::nn::training)[t.output];
      return t.loss(reel::detail::widened(prediction), reel::detail::widened(y));
    });
    if (loss != nullptr) *loss = value.item<double>();
  });
}

reel_status reel_trainer_set_learning_rate(reel_trainer* trainer, double learning_rate) {
  return guarded(__func__, [&](const Call& call) {
    call.required(trainer, "trainer").optimizer.set_learning_rate(learning_rate);
  });
}

reel_status reel_trainer_save_checkpoint(reel_trainer* trainer, const char* path) {
  return guarded(__func__, [&](const Call& call) {
    reel::io::save_checkpoint(call.path(path), call.required(trainer, "trainer").parts());
  });
}

reel_status reel_trainer_load_checkpoint(reel_trainer* trainer, const char* path) {
  return guarded(__func__, [&](const Call& call) {
    reel::io::load_checkpoint(call.path(path), call.required(trainer, "trainer").parts());
  });
}
