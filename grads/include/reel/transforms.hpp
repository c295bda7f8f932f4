#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <reel/grad.hpp>
#include <reel/gradient_tape.hpp>

/// Derivatives of functions from some tensors to one. Each can be differentiated again, and gives zeros for
/// an argument that the result does not depend on. Where there is one tensor for each argument, it is a plain
/// Tensor for a function of one argument, and else a `std::array`.
namespace reel {
namespace detail {

/// A function of tensors, with its arity erased.
using Function = std::function<Tensor(std::span<const Tensor>)>;

template <std::size_t N>
std::array<Tensor, N> to_array(std::span<const Tensor> tensors) {
  std::array<Tensor, N> array;
  for (std::size_t i = 0; i < N; ++i) array[i] = tensors[i];
  return array;
}

template <std::size_t N, class F>
Function erase_arity(F f) {
  return [f = std::move(f)](std::span<const Tensor> x) -> Tensor { return std::apply(f, to_array<N>(x)); };
}

/// One call of a function, recorded so that gradients can be pulled back through it any number of times.
class REEL_API Linearization {
 public:
  Linearization(const Function& f, std::span<const Tensor> arguments);

  const Tensor& value() const noexcept { return value_; }
  std::vector<Tensor> pull(const Tensor& dy);

 private:
  GradientTape tape_{{.persistent = true, .watch_variables = false}};
  std::vector<Tensor> inputs_;
  Tensor value_;
};

REEL_API std::array<Tensor, 2> jvp(const Function& f, std::span<const Tensor> x, std::span<const Tensor> v);
REEL_API std::vector<Tensor> hvp(const Function& f, std::span<const Tensor> x, std::span<const Tensor> v);
REEL_API std::vector<Tensor> jacobian(const Function& f, std::span<const Tensor> x);
/// The blocks of row `row`.
REEL_API std::vector<Tensor> hessian(const Function& f, std::span<const Tensor> x, std::size_t row);

}  // namespace detail

/// What `vjp` gives to pull gradients back with. It holds what the forward pass saved. Call it on the thread
/// that made it.
template <std::size_t N>
class Pullback {
 public:
  /// For `vjp`.
  explicit Pullback(std::shared_ptr<detail::Linearization> call) : call_(std::move(call)) {}

  /// The gradient of `sum(value * dy)` for each argument.
  auto operator()(const Tensor& dy) const {
    return detail::unwrap_single(detail::to_array<N>(call_->pull(dy)));
  }

 private:
  std::shared_ptr<detail::Linearization> call_;
};

/// What `vjp` gives.
template <std::size_t N>
struct ValueAndPullback {
  /// What the function returned.
  Tensor value;
  /// From the gradient of the value to those of the arguments.
  Pullback<N> pullback;
};

/// Calls `f`, and also gives its vector-Jacobian product as a function: `auto [y, pullback] = vjp(f, x)`.
template <class F, class... Arguments>
ValueAndPullback<sizeof...(Arguments)> vjp(F f, const Arguments&... arguments) {
  constexpr std::size_t count = sizeof...(Arguments);
  auto call = std::make_shared<detail::Linearization>(detail::erase_arity<count>(std::move(f)),
                                                      std::array<Tensor, count>{arguments...});
  return {call->value(), Pullback<count>(call)};
}

/// What `jvp` gives.
struct ValueAndTangent {
  /// What the function returned.
  Tensor value;
  /// How fast the value changes as the arguments move along the tangents.
  Tensor tangent;
};

/// Calls `f` on `x`, and also gives its Jacobian-vector product with `v`, at the cost of two backward passes.
template <class F, std::size_t N>
ValueAndTangent jvp(F f, const std::array<Tensor, N>& x, const std::array<Tensor, N>& v) {
  auto [value, tangent] = detail::jvp(detail::erase_arity<N>(std::move(f)), x, v);
  return {std::move(value), std::move(tangent)};
}
/// The same for a function of one argument.
template <class F>
ValueAndTangent jvp(F f, const Tensor& x, const Tensor& v) {
  return reel::jvp(std::move(f), std::array{x}, std::array{v});
}

/// The Hessian of the sum of `f` at `x`, times `v`. The Hessian itself is never formed.
template <class F, std::size_t N>
auto hvp(F f, const std::array<Tensor, N>& x, const std::array<Tensor, N>& v) {
  return detail::unwrap_single(detail::to_array<N>(detail::hvp(detail::erase_arity<N>(std::move(f)), x, v)));
}
/// The same for a function of one argument.
template <class F>
Tensor hvp(F f, const Tensor& x, const Tensor& v) {
  return reel::hvp(std::move(f), std::array{x}, std::array{v});
}

/// A function that gives the Jacobian of the real-valued `f` for each argument: its shape is the result's
/// followed by the argument's. It takes one backward pass for each element of the result.
template <class F>
auto jacobian(F f) {
  return [f = std::move(f)]<class... Arguments>(const Arguments&... arguments) {
    constexpr std::size_t count = sizeof...(Arguments);
    return detail::unwrap_single(detail::to_array<count>(
        detail::jacobian(detail::erase_arity<count>(f), std::array<Tensor, count>{arguments...})));
  };
}

/// A function that gives the Hessian of the sum of `f`, whose shape is the argument's twice. For several
/// arguments it gives an array of arrays, with a block for each pair.
template <class F>
auto hessian(F f) {
  return [f = std::move(f)]<class... Arguments>(const Arguments&... arguments) {
    constexpr std::size_t count = sizeof...(Arguments);
    const std::array<Tensor, count> x{arguments...};
    std::array<std::array<Tensor, count>, count> blocks;
    for (std::size_t row = 0; row < count; ++row)
      blocks[row] = detail::to_array<count>(detail::hessian(detail::erase_arity<count>(f), x, row));
    if constexpr (count == 1) {
      return blocks[0][0];
    } else {
      return blocks;
    }
  };
}

}  // namespace reel
