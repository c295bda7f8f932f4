#pragma once

#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include <reel/detail/flat_function.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/ops/view.hpp>

namespace reel {

/// What `value_and_grad` gives.
template <class Value, class Gradient>
struct ValueAndGrad {
  /// All that the function returned.
  Value value;
  /// Of the type of the argument. For several, a `std::array` with one for each, or a tuple if their types
  /// differ.
  Gradient gradient;
};

namespace detail {

/// The part of a function's result that is differentiated: the result, or the first member of a pair or
/// tuple.
template <class Result>
Tensor target_of(const Result& result) {
  if constexpr (Leaf<Result>) {
    return result;
  } else {
    static_assert(
        requires { Tensor(std::get<0>(result)); },
        "reel: grad needs a function that returns a Tensor, or a pair or tuple that starts with one");
    return std::get<0>(result);
  }
}

/// Replaces each tensor by one with a fresh id, which keeps it apart from the others and from the same tensor
/// among a function's captures, and watches that.
REEL_API void watch_copies(GradientTape& tape, std::span<Tensor> tensors);
/// Replaces each of those by the gradient of `target`.
REEL_API void take_gradients(GradientTape& tape, const Tensor& target, std::span<Tensor> tensors);

}  // namespace detail

/// A function that calls `f` and also gives the gradient of its result, or of the sum of its result, with
/// respect to each argument; zeros for one that it does not depend on. An argument may be a vector, a map or
/// another tree of tensors. `f` may return a pair or tuple, of which only the first member is differentiated.
///
///     auto [y, dx] = value_and_grad([](const Tensor& x) { return sum(square(x)); })(x);
template <class F>
auto value_and_grad(F f) {
  return [f = std::move(f)]<class... Arguments>(const Arguments&... arguments) {
    const auto given = std::tie(arguments...);
    detail::FewLeaves<sizeof...(Arguments) + 4> leaves(given);
    GradientTape tape({.watch_variables = false});
    detail::watch_copies(tape, leaves.list());
    const auto inputs = detail::with_leaves(given, leaves.list());
    static_assert(
        std::is_invocable_v<const F&, const detail::Tree<Arguments>&...>,
        "reel: the function cannot be called with these arguments; it gets a const Tensor& for each "
        "Tensor or Variable, and must be callable as a const object");
    auto value = std::apply(f, inputs);
    detail::take_gradients(tape, detail::target_of(value), leaves.list());
    auto gradient = detail::per_argument(detail::with_leaves(given, leaves.list()));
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
