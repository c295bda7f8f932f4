#include <reel/kernels/random.hpp>

#include <cmath>
#include <optional>

#include "kernels.hpp"
#include "philox.hpp"

namespace reel::vk {
namespace {

/// Fills `y` with `shift + scale u`, where u is normal, or else uniform and the result is below `high`.
void draw_floats(std::string_view op, const RandomStream& stream, double shift, double scale,
                 std::optional<double> high, const Tensor& y) {
  for_each_stretch(y.size(), {&y}, [&](const Stretch& s) {
    Launch(op, y, spirv::random,
           {.y = s(y),
            .philox = philox_of(stream),
            .first_block = s.first / 4,
            .size = s.rows,
            .shift = shift,
            .scale = scale,
            .high = high.value_or(0),
            .normal = !high})
        .run(ceil_div(s.rows, 4));
  });
}

void random_uniform(const kernels::RandomUniform& kernel, const KernelCall& call) {
  draw_floats(kernels::RandomUniform::name, kernel.stream, kernel.low, kernel.high - kernel.low, kernel.high,
              call.outputs[0]);
}

void random_normal(const kernels::RandomNormal& kernel, const KernelCall& call) {
  draw_floats(kernels::RandomNormal::name, kernel.stream, kernel.mean, kernel.stddev, {}, call.outputs[0]);
}

void random_uniform_int(const kernels::RandomUniformInt& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const std::int64_t choices = kernel.high - kernel.low;
  Launch(kernels::RandomUniformInt::name, y, spirv::random_integer,
         {.y = y,
          .philox = philox_of(kernel.stream),
          .low = low_word(kernel.low),
          .choices = low_word(choices),
          .surplus = low_word((std::int64_t{1} << 32U) % choices)})
      .run(y.size());
}

void random_gamma(const kernels::RandomGamma& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const bool raised = kernel.alpha < 1;
  const double d = kernel.alpha + (raised ? 2.0 / 3 : -1.0 / 3);
  Launch(kernels::RandomGamma::name, y, spirv::random_gamma,
         {.y = y,
          .philox = philox_of(kernel.stream),
          .d = d,
          .spread = 1 / std::sqrt(9 * d),
          .scale = d / kernel.beta,
          .power = raised ? 1 / kernel.alpha : 0.0})
      .run(y.size(), 4 * element_cost);
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add<kernels::RandomUniform>(random_uniform, {.dtypes = reals});
  table.add<kernels::RandomNormal>(random_normal, {.dtypes = reals});
  table.add<kernels::RandomUniformInt>(random_uniform_int, {.dtypes = {DType::int32}});
  table.add<kernels::RandomGamma>(random_gamma, {.dtypes = reals});
}

}  // namespace reel::vk
