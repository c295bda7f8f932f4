#include <reel/transforms.hpp>

#include <reel/detail/message.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops.hpp>

namespace reel::detail {
namespace {

/// The arguments under fresh ids, watched.
std::vector<Tensor> watch_copies(GradientTape& tape, std::span<const Tensor> arguments) {
  std::vector<Tensor> copies;
  for (const Tensor& argument : arguments) tape.watch(copies.emplace_back(identity(argument)));
  return copies;
}

void check_tangents(std::string_view op, std::span<const Tensor> x, std::span<const Tensor> v) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (v[i].shape() != x[i].shape() || v[i].dtype() != x[i].dtype()) {
      fail(op, "tangent ", i, " is ", v[i].dtype(), " ", v[i].shape(), ", but its argument is ", x[i].dtype(),
           " ", x[i].shape());
    }
  }
}

/// The sum over i of `v[i]` pulled back from `targets[i]`, for each source.
std::vector<Tensor> pull_all(GradientTape& tape, std::span<const Tensor> targets, std::span<const Tensor> v,
                             std::span<const Tensor> sources) {
  std::vector<Tensor> gradients(sources.size());
  tape.backward(targets, v, std::vector<Source>(sources.begin(), sources.end()), gradients,
                Unconnected::zeros);
  return gradients;
}

std::vector<Tensor> gradients_of(const Function& f, std::span<const Tensor> x) {
  GradientTape tape({.watch_variables = false});
  const std::vector<Tensor> inputs = watch_copies(tape, x);
  return tape.gradients(f(inputs), inputs, {.unconnected = Unconnected::zeros});
}

}  // namespace

Linearization::Linearization(const Function& f, std::span<const Tensor> arguments)
    : inputs_(watch_copies(tape_, arguments)), value_(f(inputs_)) {
  tape_.stop_recording();
}

std::vector<Tensor> Linearization::pull(const Tensor& dy) {
  return tape_.gradients(value_, inputs_, {dy, Unconnected::zeros});
}

std::array<Tensor, 2> jvp(const Function& f, std::span<const Tensor> x, std::span<const Tensor> v) {
  check_tangents("jvp", x, v);
  // The backward pass is linear in dy: it is the transposed Jacobian. Its own backward pass is the Jacobian.
  Linearization call(f, x);
  GradientTape tape({.watch_variables = false});
  const Tensor dy = zeros_like(call.value());
  tape.watch(dy);
  return {call.value(), pull_all(tape, call.pull(dy), v, {&dy, 1})[0]};
}

std::vector<Tensor> hvp(const Function& f, std::span<const Tensor> x, std::span<const Tensor> v) {
  check_tangents("hvp", x, v);
  GradientTape tape({.watch_variables = false});
  const std::vector<Tensor> inputs = watch_copies(tape, x);
  return pull_all(tape, gradients_of(f, inputs), v, inputs);
}

std::vector<Tensor> jacobian(const Function& f, std::span<const Tensor> x) {
  Linearization call(f, x);
  const Tensor& y = call.value();
  if (!dtypes::floats.contains(y.dtype()))
    fail("jacobian", "the result is ", y.dtype(), "; expected ", dtypes::floats);
  for (const Tensor& argument : x) {
    if (y.rank() + argument.rank() > max_rank) {
      fail("jacobian", "a result of shape ", y.shape(), " and an argument of shape ", argument.shape(),
           " make more than ", max_rank, " axes");
    }
  }
  const Tensor one = ones({1}, {y.dtype(), y.device()});
  std::vector<std::vector<Tensor>> rows(x.size());
  for (std::int64_t element = 0; element < y.size(); ++element) {
    const Tensor basis = run(kernels::Embed{{y.size()}, {{element}, {1}, {1}}}, one);
    const std::vector<Tensor> gradients = call.pull(reshape(basis, y.shape()));
    for (std::size_t i = 0; i < x.size(); ++i) rows[i].push_back(flatten(gradients[i]));
  }
  std::vector<Tensor> blocks;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Shape shape = y.shape().concat(x[i].shape());
    blocks.push_back(rows[i].empty() ? zeros(shape, {x[i].dtype(), x[i].device()})
                                     : reshape(concat(rows[i]), shape));
  }
  return blocks;
}

std::vector<Tensor> hessian(const Function& f, std::span<const Tensor> x, std::size_t row) {
  return jacobian([&](std::span<const Tensor> inputs) { return gradients_of(f, inputs)[row]; }, x);
}

}  // namespace reel::detail
