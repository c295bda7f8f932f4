#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/transforms.hpp>

namespace reel {
namespace detail {

/// From the leaves of a derivative, of the result and of the arguments, to those of another derivative.
using CustomRule = std::function<std::vector<Tensor>(std::span<const Tensor> derivative,
                                                     std::span<const Tensor> y, std::span<const Tensor> x)>;

/// `tangent` may be empty.
REEL_API std::vector<Tensor> custom_gradient(const Function& forward, CustomRule backward, CustomRule tangent,
                                             std::span<const Tensor> arguments);
REEL_API std::vector<Tensor> checkpoint(Function f, std::span<const Tensor> arguments);

/// `rule(derivative, y, x...)`. The derivative is laid out as the arguments if `Forward`, else as the result.
template <bool Forward, class Rule, class Result, class Arguments>
CustomRule erase_rule(const Rule& rule, const std::shared_ptr<Result>& result, const Arguments& arguments) {
  if constexpr (std::is_null_pointer_v<Rule>) {
    return {};
  } else {
    return [rule, result, arguments](std::span<const Tensor> derivative, std::span<const Tensor> y,
                                     std::span<const Tensor> x) {
      const auto first = [&] {
        if constexpr (Forward) {
          return detail::per_argument(detail::with_leaves(arguments, derivative));
        } else {
          return detail::with_leaves(*result, derivative);
        }
      }();
      const Result value = detail::with_leaves(*result, y);
      const auto call = [&](const auto&... inputs) {
        static_assert(std::is_invocable_v<const Rule&, decltype(first)&, const Result&, decltype(inputs)...>,
                      "reel: a custom rule is called as backward(dy, y, x...), or as tangent(dx, y, x...)");
        return detail::leaves_of(rule(first, value, inputs...));
      };
      return std::apply(call, detail::with_leaves(arguments, x));
    };
  }
}

}  // namespace detail

/// A function that computes `forward(x...)`, and whose gradients are `backward(dy, y, x...)`: a Tensor for
/// one argument, else a `std::array` or vector of them, in which an undefined one is zero. If `forward`
/// returns several tensors, `dy` and `y` are of that type. If `backward` is written with ops, it is
/// differentiated for the higher orders, and for `jvp`. `forward` must not use anything watched but its
/// arguments.
///
///     auto rounded = custom_gradient([](const Tensor& x) { return round(x); },
///                                    [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; });
///
/// With a `tangent(dx, y, x...)`, which gives the tangent of `y`, `jvp` calls that. `dx` is a Tensor for one
/// argument, else a `std::array`.
template <class Forward, class Backward, class Tangent = std::nullptr_t>
auto custom_gradient(Forward forward, Backward backward, Tangent tangent = {}) {
  return [forward = std::move(forward), backward = std::move(backward),
          tangent = std::move(tangent)](const auto&... arguments) {
    const auto x = std::tie(arguments...);
    const auto flat = detail::flatten_function(std::cref(forward), x);
    return flat.result(detail::custom_gradient(
        flat.erased(), detail::erase_rule<false>(backward, flat.skeleton(), detail::skeleton_of(x)),
        detail::erase_rule<true>(tangent, flat.skeleton(), detail::skeleton_of(x)), detail::leaves_of(x)));
  };
}

/// A function that computes `f(x...)` but saves nothing from inside it: the backward pass calls `f` again.
/// That trades time for memory and changes no result. The second call draws the same random numbers, reads
/// the same values from variables, and does not write to them. Gradients also reach the variables and tensors
/// that `f` captures; what it captures by reference must last until the backward pass.
template <class F>
auto checkpoint(F f) {
  return [f = std::move(f)](const auto&... arguments) {
    const auto x = std::tie(arguments...);
    const auto flat = detail::flatten_function(f, x);
    return flat.result(detail::checkpoint(flat.erased(), detail::leaves_of(x)));
  };
}

}  // namespace reel
