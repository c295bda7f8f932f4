#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/tree.hpp>
#include <reel/tensor.hpp>

namespace reel {
namespace detail {

/// What a fused function has traced so far.
class FusedTraces;
REEL_API std::shared_ptr<FusedTraces> make_fused_traces();

/// One call of a fused function, without its type.
struct FusedCall {
  std::span<const Tensor> arguments;
  const void* function;
  /// Gives the leaves of the result, and its skeleton in `form`.
  std::vector<Tensor> (*trace)(const void* function, std::span<const Tensor> arguments,
                               std::shared_ptr<const void>& form);
  void* result;
  void (*deliver)(void* result, const void* form, std::span<const Tensor> tensors);
};

/// Runs the trace that suits the arguments, or makes it.
REEL_API void call_fused(FusedTraces& traces, const FusedCall& call);

}  // namespace detail

/// What `fuse` gives. Copies share the trace, and any number of threads may call one at a time.
template <class F>
class Fused {
 public:
  /// Traces nothing until it is called.
  explicit Fused(F f) : f_(std::move(f)) {}

  /// `f(arguments...)`, in one pass.
  template <std::convertible_to<Tensor>... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return call(std::array<Tensor, sizeof...(Arguments)>{arguments...},
                std::index_sequence_for<Arguments...>());
  }

 private:
  template <std::size_t... I>
  auto call(std::span<const Tensor> arguments, std::index_sequence<I...> /*each*/) const {
    using Result = detail::Tree<std::remove_cvref_t<decltype(f_(arguments[I]...))>>;
    const auto trace = [](const void* f, [[maybe_unused]] std::span<const Tensor> x,
                          std::shared_ptr<const void>& form) {
      const auto given = (*static_cast<const F*>(f))(x[I]...);
      form = std::make_shared<Result>(detail::skeleton_of(given));
      return detail::leaves_of(given);
    };
    const auto deliver = [](void* to, const void* form, std::span<const Tensor> tensors) {
      *static_cast<Result*>(to) = detail::with_leaves(*static_cast<const Result*>(form), tensors);
    };
    Result result;
    detail::call_fused(*traces_, {arguments, static_cast<const void*>(&f_), trace, &result, deliver});
    return result;
  }

  F f_;
  std::shared_ptr<detail::FusedTraces> traces_ = detail::make_fused_traces();
};

/// Makes a function of element-wise ops run as one pass over memory, and so each order of its gradient:
///
///     const auto gate = fuse([](const Tensor& x, const Tensor& y) { return tanh(x * y + x) * sigmoid(y); });
///     Tensor z = gate(a, b);
///
/// `f` takes tensors of floats or bools, which broadcast, and gives one, or a pair, tuple, array or vector of
/// several of one shape. It is called once, to be traced, so what it computes must not depend on shapes,
/// values or anything else that changes. It may use other tensors, and Variables, which are read anew at each
/// call. Any op that is not element-wise is an `InvalidArgument`.
template <class F>
Fused<F> fuse(F f) {
  return Fused<F>(std::move(f));
}

}  // namespace reel
