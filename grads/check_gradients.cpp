#include <reel/check_gradients.hpp>

#include <algorithm>
#include <cmath>

#include <reel/detail/message.hpp>
#include <reel/ops.hpp>

namespace reel::detail {
namespace {

constexpr std::string_view check_op = "check_gradients";

bool is_float(const Tensor& x) { return dtypes::floats.contains(x.dtype()); }

Tensor noise_like(const Tensor& x, Generator& generator) {
  return random_uniform(x.shape(), -1, 1, {x.dtype(), x.device(), &generator});
}

/// A ladder of scalar functions. Rung 0 weighs the result; each further one weighs the gradients of the rung
/// below. So checking the first derivative of rung n checks derivatives of order n + 1.
class Ladder {
 public:
  explicit Ladder(const Function& f) : f_(f) {}

  Tensor value(int rung, const std::vector<Tensor>& x) const {
    std::vector<Tensor> terms = rung == 0 ? f_(x) : gradients(rung - 1, x);
    // With the square, what flows into the function depends on x, so that a linear one has higher orders to
    // check too.
    for (std::size_t i = 0, results = rung == 0 ? terms.size() : 0; i < results; ++i) {
      if (!is_float(terms[i]))
        fail(check_op, "the result is ", terms[i].dtype(), "; expected ", dtypes::floats);
      terms.push_back(square(terms[i]) / 4);
    }
    Generator generator(static_cast<std::uint64_t>(rung));
    Tensor total;
    for (const Tensor& term : terms) {
      if (!term.defined()) continue;
      const Tensor weighted = sum(term * noise_like(term, generator));
      total = total.defined() ? total + weighted : weighted;
    }
    return total;
  }

  /// Undefined for arguments that are not floats.
  std::vector<Tensor> gradients(int rung, const std::vector<Tensor>& x) const {
    GradientTape tape({.watch_variables = false});
    std::vector<Tensor> inputs = x;
    std::vector<Tensor> sources;
    for (Tensor& input : inputs) {
      if (is_float(input)) tape.watch(sources.emplace_back(input = identity(input)));
    }
    const std::vector<Tensor> found =
        tape.gradients(value(rung, inputs), sources, {.unconnected = Unconnected::zeros});
    auto next = found.begin();
    for (Tensor& input : inputs) input = is_float(input) ? *next++ : Tensor();
    return inputs;
  }

 private:
  const Function& f_;
};

}  // namespace

void check_gradients(const Function& f, std::span<const Tensor> x, const GradientCheckOptions& options) {
  if (std::ranges::none_of(x, is_float)) fail(check_op, "no argument is ", dtypes::floats);
  if (options.orders < 1) fail(check_op, "orders is ", options.orders, "; expected 1 or more");
  const bool precise = std::ranges::none_of(x, [](const Tensor& t) { return t.dtype() == DType::float32; });
  const double step = options.step > 0 ? options.step : precise ? 1e-6 : 3e-3;
  const double tolerance = options.tolerance > 0 ? options.tolerance : precise ? 1e-5 : 1e-2;
  const double rounding = precise ? 0x1p-52 : 0x1p-23;

  const NoGrad no_grad;
  const Ladder ladder(f);
  const std::vector<Tensor> centre(x.begin(), x.end());
  Generator generator(1U << 31U);
  for (int rung = 0; rung < options.orders; ++rung) {
    const std::vector<Tensor> gradients = ladder.gradients(rung, centre);
    for (std::size_t i = 0; i < x.size(); ++i) {
      for (int trial = 0; trial < 3 && gradients[i].defined(); ++trial) {
        const Tensor direction = noise_like(x[i], generator);
        const auto at = [&](double distance) {
          std::vector<Tensor> moved = centre;
          moved[i] = x[i] + direction * distance;
          return ladder.value(rung, moved).item<double>();
        };
        const double ahead = at(step);
        const double measured = (ahead - at(-step)) / (2 * step);
        const auto computed = sum(gradients[i] * direction).item<double>();
        const double allowed = tolerance * sqrt(sum(square(gradients[i]))).item<double>() +
                               8 * rounding * (1 + std::abs(ahead)) / step;
        if (std::abs(measured - computed) <= allowed) continue;
        fail<GradientError>(check_op, "the derivative of order ", rung + 1, " for argument ", i,
                            " is wrong: along a random direction it gives ", computed,
                            ", and finite differences give ", measured);
      }
    }
  }
}

}  // namespace reel::detail
