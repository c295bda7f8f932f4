#include <reel/kernels/norm.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// `tensors` are y, x, mean, variance, scale and offset; in training also the mean's rest, and r.
void normalize(std::string_view op, double epsilon, Tensors tensors) {
  in_pieces(tensors, [&](Inputs piece) {
    const Tensor& y = piece[0];
    const Walk walk(y.shape(), piece[1], piece[2], piece[3], piece[4], piece[5]);
    const bool packed = walk.packs() && packs(y.size(), {&y});
    Launch(op, y, spirv::norm,
           {.x = piece[1],
            .mean = piece[2],
            .variance = piece[3],
            .scale = piece[4],
            .offset = piece[5],
            .y = y,
            .rest = optional(piece, 6),
            .inverse_deviation = optional(piece, 7),
            .epsilon = epsilon,
            .moving = packed ? walk.moving() : 0,
            .walk = walk})
        .packed(packed)
        .run(y.size());
  });
}

void batch_norm(const kernels::BatchNorm& kernel, const KernelCall& call) {
  const Inputs& in = call.inputs;
  normalize(kernels::BatchNorm::name, kernel.epsilon,
            {call.outputs.data(), &in[0], &in[1], &in[2], &optional(in, 3), &optional(in, 4)});
}

void batch_norm_training(const kernels::BatchNormTraining& kernel, const KernelCall& call) {
  constexpr std::string_view op = kernels::BatchNormTraining::name;
  const Tensor& x = call.inputs[0];
  const Tensor& mean = call.outputs[1];
  const Tensor& variance = call.outputs[2];
  const Tensor& rest = call.outputs[3];
  const Tensor& r = call.outputs[4];
  fold_stretches(mean.size(), x.size() / mean.size(), 1, {&x}, [&](const Stretch& s) {
    return Launch(op, x, spirv::norm_moments,
                  {.x = s(x),
                   .mean = mean,
                   .variance = variance,
                   .rest = rest,
                   .inverse_deviation = r,
                   .channels = mean.size(),
                   .epsilon = kernel.epsilon});
  });
  normalize(op, kernel.epsilon,
            {call.outputs.data(), &x, &mean, &variance, &optional(call.inputs, 1), &optional(call.inputs, 2),
             &rest, &r});
}

void batch_norm_training_grad(const kernels::BatchNormTrainingGrad& /*kernel*/, const KernelCall& call) {
  constexpr std::string_view op = kernels::BatchNormTrainingGrad::name;
  const Tensor& dy = call.inputs[0];
  const Tensor& x = call.inputs[1];
  const Tensor& mean = call.inputs[2];
  const Tensor& rest = call.inputs[4];
  const Tensor& r = call.inputs[5];
  const Tensor& scale = optional(call.inputs, 6);
  const Tensor& dscale = call.outputs[1];
  const Tensor& doffset = call.outputs[2];
  const std::int64_t channels = mean.size();
  const std::int64_t samples = x.size() / channels;
  const Tensor& dx = call.outputs[0];
  fold_stretches(channels, samples, 1, {&x, &dy}, [&](const Stretch& s) {
    return Launch(op, x, spirv::norm_grad_sums,
                  {.dy = s(dy),
                   .x = s(x),
                   .mean = mean,
                   .rest = rest,
                   .inverse_deviation = r,
                   .dscale = dscale,
                   .doffset = doffset,
                   .channels = channels});
  });
  for_each_stretch(samples, {&x, &dy, &dx}, [&](const Stretch& s) {
    Launch(op, x, spirv::norm_grad,
           {.dy = s(dy),
            .x = s(x),
            .mean = mean,
            .inverse_deviation = r,
            .scale = scale,
            .dscale = dscale,
            .doffset = doffset,
            .rest = rest,
            .dx = s(dx),
            .channels = channels,
            .per_sample = 1 / static_cast<double>(samples)})
        .packed(packs(channels, {&dy, &x, &mean, &rest, &r, &scale}))
        .run(s.rows * channels);
  });
}

void running_statistics(const kernels::RunningStatistics& kernel, const KernelCall& call) {
  Launch(kernels::RunningStatistics::name, call.outputs[0], spirv::norm_running,
         {.running_mean = call.inputs[0],
          .running_variance = call.inputs[1],
          .mean = call.inputs[2],
          .variance = call.inputs[3],
          .new_mean = call.outputs[0],
          .new_variance = call.outputs[1],
          .kept = 1 - kernel.momentum,
          .mean_share = kernel.momentum,
          .variance_share = kernel.momentum * kernel.correction})
      .run(call.outputs[0].size());
}

}  // namespace

void add_norm_kernels(KernelTable& table) {
  table.add<kernels::BatchNorm>(batch_norm, {.dtypes = reals, .strided = true});
  table.add<kernels::BatchNormTraining>(batch_norm_training, {.dtypes = reals});
  table.add<kernels::BatchNormTrainingGrad>(batch_norm_training_grad, {.dtypes = reals});
  table.add<kernels::RunningStatistics>(running_statistics, {.dtypes = reals});
}

}  // namespace reel::vk
