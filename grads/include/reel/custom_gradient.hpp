#pragma once

#include <array>
#include <functional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <reel/transforms.hpp>

namespace reel {
namespace detail {

/// From dy, y and the arguments to one gradient for each argument.
using BackwardFunction =
    std::function<std::vector<Tensor>(const Tensor&, const Tensor&, std::span<const Tensor>)>;

inline std::vector<Tensor> to_list(const Tensor& tensor) { return {tensor}; }
inline std::vector<Tensor> to_list(std::span<const Tensor> tensors) {
  return {tensors.begin(), tensors.end()};
}

REEL_API Tensor custom_gradient(const Function& forward, BackwardFunction backward,
                                std::span<const Tensor> arguments);
REEL_API Tensor checkpoint(Function f, std::span<const Tensor> arguments);

}  // namespace detail

/// A function that computes `forward(x...)`, and whose gradients are `backward(dy, y, x...)`: a Tensor for
/// one argument, else a `std::array` or vector of them, in which an undefined one is zero. If `backward` is
/// written with ops, it is differentiated for the higher orders. `forward` must not use anything watched but
/// its arguments.
///
///     auto rounded = custom_gradient([](const Tensor& x) { return round(x); },
///                                    [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; });
template <class Forward, class Backward>
auto custom_gradient(Forward forward, Backward backward) {
  return [forward = std::move(forward),
          backward = std::move(backward)]<class... Arguments>(const Arguments&... arguments) {
    constexpr std::size_t count = sizeof...(Arguments);
    const auto erased = [backward](const Tensor& dy, const Tensor& y,
                                   std::span<const Tensor> x) -> std::vector<Tensor> {
      const auto gradients = std::apply([&](const auto&... inputs) { return backward(dy, y, inputs...); },
                                        detail::to_array<count>(x));
      return detail::to_list(gradients);
    };
    return detail::custom_gradient(detail::erase_arity<count>(std::cref(forward)), erased,
                                   std::array<Tensor, count>{arguments...});
  };
}

/// A function that computes `f(x...)` but saves nothing from inside it: the backward pass calls `f` again.
/// That trades time for memory and changes no result. The second call draws the same random numbers, reads
/// the same values from variables, and does not write to them. Gradients also reach the variables and tensors
/// that `f` captures; what it captures by reference must last until the backward pass.
template <class F>
auto checkpoint(F f) {
  return [f = std::move(f)]<class... Arguments>(const Arguments&... arguments) {
    constexpr std::size_t count = sizeof...(Arguments);
    return detail::checkpoint(detail::erase_arity<count>(f), std::array<Tensor, count>{arguments...});
  };
}

}  // namespace reel
