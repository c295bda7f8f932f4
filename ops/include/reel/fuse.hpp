#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <span>
#include <utility>

#include <reel/tensor.hpp>

namespace reel {
namespace detail {

/// What a fused function has traced so far.
class FusedTraces;
REEL_API std::shared_ptr<FusedTraces> make_fused_traces();

/// Runs the trace that suits `arguments`. If there is none yet, `call(function, stand_ins)` makes it.
REEL_API Tensor call_fused(FusedTraces& traces, std::span<const Tensor> arguments, const void* function,
                           Tensor (*call)(const void*, std::span<const Tensor>));

}  // namespace detail

/// What `fuse` gives. Copies share the trace, and any number of threads may call one at a time.
template <class F>
class Fused {
 public:
  /// Traces nothing until it is called.
  explicit Fused(F f) : f_(std::move(f)) {}

  /// `f(arguments...)`, in one pass.
  template <std::convertible_to<Tensor>... Arguments>
  Tensor operator()(const Arguments&... arguments) const {
    const std::array<Tensor, sizeof...(Arguments)> list{arguments...};
    return detail::call_fused(*traces_, list, this, [](const void* self, std::span<const Tensor> x) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) -> Tensor {
        return static_cast<const Fused*>(self)->f_(x[I]...);
      }(std::index_sequence_for<Arguments...>());
    });
  }

 private:
  F f_;
  std::shared_ptr<detail::FusedTraces> traces_ = detail::make_fused_traces();
};

/// Makes a function of element-wise ops run as one pass over memory, and so each order of its gradient:
///
///     const auto gate = fuse([](const Tensor& x, const Tensor& y) { return tanh(x * y + x) * sigmoid(y); });
///     Tensor z = gate(a, b);
///
/// `f` takes tensors of floats or bools, which broadcast, and gives one. It is called once, to be traced, so
/// what it computes must not depend on shapes, values or anything else that changes. It may use other
/// tensors, and Variables, which are read anew at each call. Any op that is not element-wise is an
/// `InvalidArgument`.
template <class F>
Fused<F> fuse(F f) {
  return Fused<F>(std::move(f));
}

}  // namespace reel
