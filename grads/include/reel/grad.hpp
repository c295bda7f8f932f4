#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <reel/gradient_tape.hpp>
#include <reel/ops/view.hpp>

namespace reel {

/// What `value_and_grad` gives.
template <class Value, class Gradient>
struct ValueAndGrad {
  /// All that the function returned.
  Value value;
  /// A Tensor for a function of one argument, else a `std::array` with one for each.
  Gradient gradient;
};

namespace detail {

/// The part of a function's result that is differentiated: the result, or the first member of a pair or
/// tuple.
template <class Result>
Tensor target_of(const Result& result) {
  if constexpr (std::is_same_v<Result, Tensor>) {
    return result;
  } else {
    return std::get<0>(result);
  }
}

template <std::size_t N>
auto unwrap_single(std::array<Tensor, N> tensors) {
  if constexpr (N == 1) {
    return std::move(tensors[0]);
  } else {
    return tensors;
  }
}

}  // namespace detail

/// A function that calls `f` and also gives the gradient of its result, or of the sum of its result, with
/// respect to each argument; zeros for one that it does not depend on. `f` may return a pair or tuple, of
/// which only the first member is differentiated.
///
///     auto [y, dx] = value_and_grad([](const Tensor& x) { return sum(square(x)); })(x);
template <class F>
auto value_and_grad(F f) {
  return [f = std::move(f)]<class... Arguments>(const Arguments&... arguments) {
    // Fresh ids keep the arguments apart from each other, and from the same tensors captured by `f`.
    const std::array<Tensor, sizeof...(Arguments)> inputs{identity(arguments)...};
    const auto sources = std::apply([](const auto&... x) { return std::array{Source(x)...}; }, inputs);
    GradientTape tape({.watch_variables = false});
    for (const Source& source : sources) tape.watch(source);
    auto value = std::apply(f, inputs);
    std::array<Tensor, sizeof...(Arguments)> gradients;
    const Tensor target = detail::target_of(value);
    const Tensor ones;
    tape.backward({&target, 1}, {&ones, 1}, sources, gradients, Unconnected::zeros);
    auto gradient = detail::unwrap_single(std::move(gradients));
    return ValueAndGrad<decltype(value), decltype(gradient)>{std::move(value), std::move(gradient)};
  };
}

/// A function that gives only the gradient of `value_and_grad`. It can be differentiated in turn:
/// `grad(grad(f))`.
template <class F>
auto grad(F f) {
  return
      [both = value_and_grad(std::move(f))](const auto&... arguments) { return both(arguments...).gradient; };
}

}  // namespace reel
