#include "optimizer.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

template <class T>
void adam_step(const kernels::AdamStep& step, const T* const* inputs, T* const* outputs, int64_t begin,
               int64_t end) {
  const auto constant = [](double value) { return Vec<T>(static_cast<T>(value)); };
  const Vec<T> beta1 = constant(step.beta1);
  const Vec<T> beta2 = constant(step.beta2);
  const Vec<T> rest1 = constant(1 - step.beta1);
  const Vec<T> rest2 = constant(1 - step.beta2);
  const Vec<T> step_size = constant(step.step_size);
  const Vec<T> v_scale = constant(step.v_scale);
  const Vec<T> epsilon = constant(step.epsilon);
  const Vec<T> l2 = constant(step.l2);
  const Vec<T> decay = constant(step.decay);
  for (int64_t i = begin; i < end; i += lanes<T>) {
    const int64_t count = end - i;
    const Vec<T> weight = load(inputs[0] + i, count);
    const Vec<T> g = xsimd::fma(l2, weight, load(inputs[3] + i, count));
    const Vec<T> m = xsimd::fma(beta1, load(inputs[1] + i, count), rest1 * g);
    const Vec<T> v = xsimd::fma(beta2, load(inputs[2] + i, count), rest2 * g * g);
    store(outputs[0] + i, decay * weight - step_size * m / xsimd::fma(xsimd::sqrt(v), v_scale, epsilon),
          count);
    store(outputs[1] + i, m, count);
    store(outputs[2] + i, v, count);
  }
}

}  // namespace

template <class T>
template <Isa>
const OptimizerLoops<T>& OptimizerLoops<T>::get() {
  static constexpr OptimizerLoops loops{adam_step<T>};
  return loops;
}

REEL_EXPORT_LOOPS(OptimizerLoops, float);
REEL_EXPORT_LOOPS(OptimizerLoops, double);

}  // namespace reel::cpu_backend
