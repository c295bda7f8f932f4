#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

COMPAT_CALLS(precision) {
  namespace nn = reel::nn;
  const reel::PrecisionScope scope(reel::parse_precision("float16"));
  EXPECT(reel::current_precision() == reel::Precision::float16);
  EXPECT(!reel::uses_matrix_units(reel::cpu(), reel::Precision::exact));

  const reel::Variable w(reel::tensor({1.F}));
  const nn::LossScaling scaling{.initial = 4, .growth = 2, .backoff = 0.5, .growth_interval = 1};
  nn::Sgd sgd({w}, {.learning_rate = 0.25}, {.loss_scaling = scaling});
  sgd.minimize([&] { return matmul(w, w); });
  EXPECT(compat::has(w, {0.5}));
  EXPECT(compat::has(sgd.loss_scale(), {8}));
}

COMPAT_CALLS(vulkan_options) {
  if (reel::vulkan_devices().empty()) return;
  const reel::Device gpu =
      reel::make_vulkan_device({.submission_seconds = 0.004, .launch_sizes = "tile=4096,fold_loads=2"});
  EXPECT(compat::has(sum(reel::ones({3}, {.device = gpu})), {3}));
}

}  // namespace
