#include "optimizer.hpp"

#include "vec.hpp"

namespace reel::cpu_backend {
namespace {

using kernels::StepFormula;

template <class T, class K>
void step(const kernels::StepCoefficients& coefficients, const T* const* inputs, T* const* outputs,
          int64_t begin, int64_t end) {
  const auto constant = [](double value) { return Vec<T>(static_cast<T>(value)); };
  const Vec<T> minus_rate = constant(-coefficients.rate);
  const Vec<T> l2 = constant(coefficients.l2);
  const Vec<T> decay = constant(coefficients.decay);
  [[maybe_unused]] const Vec<T> beta1 = constant(coefficients.beta1);
  [[maybe_unused]] const Vec<T> rest1 = constant(coefficients.rest1);
  [[maybe_unused]] const Vec<T> beta2 = constant(coefficients.beta2);
  [[maybe_unused]] const Vec<T> rest2 = constant(coefficients.rest2);
  [[maybe_unused]] const Vec<T> scale = constant(coefficients.scale);
  [[maybe_unused]] const Vec<T> epsilon = constant(coefficients.epsilon);
  for (int64_t i = begin; i < end; i += lanes<T>) {
    const int64_t count = end - i;
    const Vec<T> zero(T{0});
    const Vec<T> weight = load(inputs[0] + i, count);
    const Vec<T> g = fma(l2, weight, load(inputs[1] + i, count));
    Vec<T> a = K::slots > 0 ? load(inputs[2] + i, count) : zero;
    Vec<T> b = K::slots > 1 ? load(inputs[3] + i, count) : zero;
    Vec<T> c = K::slots > 2 ? load(inputs[4] + i, count) : zero;
    Vec<T> d = zero;
#define REEL_STEP(Type, name, slots, ...)          \
  if constexpr (K::formula == StepFormula::Type) { \
    __VA_ARGS__;                                   \
  }
#include <reel/kernels/optimizer.def>
#undef REEL_STEP
    store(outputs[0] + i, fma(minus_rate, d, decay * weight), count);
    if constexpr (K::slots > 0) store(outputs[1] + i, a, count);
    if constexpr (K::slots > 1) store(outputs[2] + i, b, count);
    if constexpr (K::slots > 2) store(outputs[3] + i, c, count);
  }
}

}  // namespace

template <class T>
template <Isa>
const OptimizerLoops<T>& OptimizerLoops<T>::get() {
  static constexpr Step table[] = {
#define REEL_STEP(Type, ...) step<T, kernels::Type>,
#include <reel/kernels/optimizer.def>
#undef REEL_STEP
  };
  static constexpr OptimizerLoops loops{table};
  return loops;
}

REEL_EXPORT_LOOPS(OptimizerLoops, float);
REEL_EXPORT_LOOPS(OptimizerLoops, double);

}  // namespace reel::cpu_backend
