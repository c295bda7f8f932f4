#include "trial.hpp"

#include <algorithm>
#include <cmath>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/ops.hpp>

namespace reel::test {
namespace {

using detail::join;

/// Every element is a float32, so that all precisions see the same numbers.
Array draw(const Input& input, std::uint64_t seed) {
  if (!input.values.empty()) {
    Array array(input.shape, input.values);
    for (double& value : array.values())
      value = input.dtype == DType::float32 ? static_cast<float>(value) : value;
    return array;
  }
  std::mt19937_64 random(seed);
  const bool whole = !dtypes::differentiable.contains(input.dtype);
  return tabulate(input.shape, [&](const Index&) -> double {
    const double unit = static_cast<double>(random() >> 11U) * 0x1p-53;
    return whole ? std::floor(input.low + unit * (input.high - input.low + 1))
                 : static_cast<float>(input.low + unit * (input.high - input.low));
  });
}

/// The same values, in a buffer where the axes are in the opposite order, the last runs backward, and there
/// are gaps.
Tensor scrambled(const Tensor& x) {
  Layout layout{x.shape(), x.shape(), 3};
  std::int64_t span = 2;
  for (int axis = 0; axis < x.rank(); ++axis) {
    layout.strides[axis] = span;
    span = span * std::max<std::int64_t>(x.shape()[axis], 1) + 1;
  }
  if (x.rank() > 0 && x.size() > 0) {
    layout.offset += (x.shape().back() - 1) * layout.strides.back();
    layout.strides.back() *= -1;
  }
  const Tensor buffer = full({span + 3}, NAN, {x.dtype(), cpu()});
  if (x.size() > 0) cpu().backend().copy(x.to(cpu()), storage::view(buffer, layout));
  return storage::view(buffer.to(x.device()), layout);
}

}  // namespace

Tensor Trial::weights_like(const Tensor& x, std::uint64_t seed) {
  return from_values(draw(real(x.shape(), -1, 1), seed).values(), x.shape(), {x.dtype(), x.device()});
}

std::vector<Tensor> Trial::sample_inputs(std::uint64_t sample, const Device& device, DType real) const {
  std::vector<Tensor> tensors = inputs(device, real);
  for (std::size_t i = 0; i < tensors.size() && sample > 0; ++i) {
    const Input& input = case_.inputs[i];
    Tensor& x = tensors[i];
    x = from_values(draw(input, 1000 * sample + i).values(), input.shape, {x.dtype(), device});
    // Elements that are given may have to be nearly these.
    if (!input.values.empty() && input.differentiable) x = x * (1 + weights_like(x, sample) / 64);
  }
  return tensors;
}

std::string Trial::stored_gradients() const {
  if (case_.gradients.empty()) return "";
  const std::vector<Tensor> x = inputs(cpu(), DType::float64);
  GradientTape tape;
  std::vector<Tensor> sources;
  for (const std::size_t i : differentiable_) tape.watch(sources.emplace_back(x[i]));
  const Array& dy = case_.gradients[0];
  const std::vector<Tensor> got =
      tape.gradients(case_.op(x), sources, {from_values(dy.values(), dy.shape()), Unconnected::zeros});
  for (std::size_t k = 0; k < got.size(); ++k) {
    const Array& expected = case_.gradients.at(k + 1);
    const std::string problem = difference(got[k], expected.shape(), expected.values(), {1e-10, 1e-12});
    if (!problem.empty()) return join({"input ", differentiable_[k], ": ", problem});
  }
  return "";
}

Trial::Trial(const Case& tested, DType rounding) : case_(tested) {
  for (const Input& input : case_.inputs) {
    if (input.differentiable && input.dtype == DType::float32) differentiable_.push_back(arrays_.size());
    arrays_.push_back(draw(input, arrays_.size() + 1));
    if (input.dtype == DType::float32 && rounding != DType::float32)
      arrays_.back().values() = tensor(arrays_.back().values(), {rounding, cpu()}).to_vector<double>();
  }
  expected_ = case_.reference(arrays_);
}

std::string Trial::describe() const {
  std::string text;
  for (const Input& input : case_.inputs) text += join({input.dtype, input.shape, " "});
  return text;
}

std::vector<Tensor> Trial::inputs(const Device& device, DType real) const {
  std::vector<Tensor> tensors;
  tensors.reserve(case_.inputs.size());
  for (const Input& input : case_.inputs) {
    tensors.push_back(from_values(arrays_[tensors.size()].values(), input.shape,
                                  {input.dtype == DType::float32 ? real : input.dtype, device}));
  }
  return tensors;
}

std::vector<Tensor> Trial::draw_inputs(const Case& tested, const Device& device) {
  std::vector<Tensor> tensors;
  tensors.reserve(tested.inputs.size());
  for (const Input& input : tested.inputs)
    tensors.push_back(
        from_values(draw(input, tensors.size() + 1).values(), input.shape, {input.dtype, device}));
  return tensors;
}

std::string Trial::compare(const std::vector<Tensor>& x, DType real) const {
  const Tensor y = case_.op(x);
  if (y.device() != default_device()) return join({"the result is on ", y.device().name()});
  Tolerance tolerance = case_.options.tolerance;
  DType dtype = case_.options.dtype.value_or(x.empty() ? DType::float32 : case_.inputs[0].dtype);
  if (real == DType::float64 && dtype == DType::float32) {
    dtype = real;
    tolerance = {tolerance.relative * 1e-6, tolerance.absolute * 1e-6};
  }
  if (y.dtype() != dtype) return join({"the result is ", y.dtype(), ", not ", dtype});
  const std::string problem = difference(y, expected_.shape(), expected_.values(),
                                         dtypes::differentiable.contains(dtype) ? tolerance : exact);
  return problem.empty() ? problem : join({real, ": ", problem});
}

std::string Trial::values(const Device& device) const {
  const DeviceScope scope(device);
  const std::string problem = compare(inputs(device, DType::float32), DType::float32);
  const bool has_reals =
      std::ranges::any_of(case_.inputs, [](const Input& input) { return input.dtype == DType::float32; });
  const bool twice =
      problem.empty() && has_reals && case_.options.float64 && device.backend().info().host_memory;
  return twice ? compare(inputs(device, DType::float64), DType::float64) : problem;
}

std::string Trial::views(const Device& device) const {
  const DeviceScope scope(device);
  std::vector<Tensor> x = inputs(device, DType::float32);
  std::ranges::transform(x, x.begin(), scrambled);
  return compare(x, DType::float32);
}

bool Trial::has_gradients() const {
  return !differentiable_.empty() && case_.options.orders > 0 &&
         case_.options.dtype.value_or(case_.inputs[0].dtype) == DType::float32;
}

Tensor Trial::objective(int order, const std::vector<Tensor>& x) const {
  std::vector<Tensor> terms = order == 0 ? std::vector{case_.op(x)} : slopes(order - 1, x);
  // The square makes the gradient that flows into the op depend on the inputs, so that the backward kernels
  // of a linear op are differentiated too.
  if (order == 0) terms.push_back(square(terms[0]) * 0.25);
  Tensor total;
  auto seed = static_cast<std::uint64_t>(order + 1) * 100;
  for (const Tensor& term : terms) {
    const Tensor weighted = sum(term * weights_like(term, ++seed));
    total = total.defined() ? total + weighted : weighted;
  }
  return total;
}

std::vector<Tensor> Trial::slopes(int order, const std::vector<Tensor>& x) const {
  GradientTape tape;
  std::vector<Tensor> sources;
  for (const std::size_t i : differentiable_) tape.watch(sources.emplace_back(x[i]));
  return tape.gradients(objective(order, x), sources, {.unconnected = Unconnected::zeros});
}

std::string Trial::finite_differences() const {
  if (!has_gradients()) return "";
  const bool fine = case_.options.float64;
  const double step = fine ? 1e-7 : 4e-3;
  const std::vector<Tensor> x = inputs(cpu(), precise());
  for (int order = 0; order < std::min(case_.options.orders, fine ? 3 : 2); ++order) {
    const std::vector<Tensor> gradients = slopes(order, x);
    for (std::size_t k = 0; k < gradients.size(); ++k) {
      const std::size_t i = differentiable_[k];
      const Tensor direction = weights_like(x[i], 7 + i);
      const auto at = [&](double distance) {
        std::vector<Tensor> moved = x;
        moved[i] = x[i] + direction * distance;
        return objective(order, moved).item<double>();
      };
      const double measured = (at(step) - at(-step)) / (2 * step);
      const auto computed = sum(gradients[k] * direction).item<double>();
      // Rounding in the objective, magnified by the step, is the floor of what differences can resolve.
      const double scale = 1 + sqrt(sum(square(gradients[k]))).item<double>() + std::abs(at(0)) / 10;
      if (!(std::abs(measured - computed) <= (fine ? 2e-6 : 5e-3) * scale)) {
        return join({"order ", order + 1, ", input ", i, ": the gradient gives ", computed,
                     ", and differences give ", measured});
      }
    }
  }
  return "";
}

std::string Trial::gradients(const std::vector<Device>& devices) const {
  if (!has_gradients()) return "";
  const Tolerance tolerance{20 * std::max(case_.options.tolerance.relative, 1e-5),
                            20 * std::max(case_.options.tolerance.absolute, 1e-6)};
  for (int order = 0; order < std::min(case_.options.orders, 2); ++order) {
    const std::vector<Tensor> expected = slopes(order, inputs(cpu(), precise()));
    for (const Device& device : devices) {
      // The default device stays the CPU, so a rule that makes a tensor in the wrong place fails here.
      const std::vector<Tensor> got = slopes(order, inputs(device, DType::float32));
      for (std::size_t k = 0; k < got.size(); ++k) {
        const std::string problem = difference(got[k], expected[k], tolerance);
        if (!problem.empty())
          return join(
              {device.description(), ", order ", order + 1, ", input ", differentiable_[k], ": ", problem});
      }
    }
  }
  return "";
}

std::string Trial::same_bits(const Device& a, const Device& b) const {
  const auto results = [&](const Device& device) {
    const DeviceScope scope(device);
    const std::vector<Tensor> x = inputs(device, DType::float32);
    std::vector<Tensor> all = has_gradients() ? slopes(0, x) : std::vector<Tensor>();
    all.push_back(case_.op(x));
    return all;
  };
  const std::vector<Tensor> first = results(a);
  const std::vector<Tensor> second = results(b);
  std::string problem;
  for (std::size_t i = 0; i < first.size() && problem.empty(); ++i)
    problem = difference(second[i], first[i], exact);
  return problem;
}

}  // namespace reel::test
