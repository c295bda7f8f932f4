#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/compilation.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How a function is compiled.
struct CompileOptions {
  /// How many traces it keeps, each for one set of shapes, dtypes and devices. A new one displaces the one
  /// that was used least recently.
  int max_traces = 16;
};

/// What `compile` gives. Copies share the traces, and any number of threads may call one at a time.
template <class F>
class Compiled {
 public:
  /// Traces nothing until it is called.
  explicit Compiled(F f, const CompileOptions& options = {})
      : f_(std::move(f)), compilation_(std::make_shared<detail::Compilation>(options.max_traces)) {}

  /// `f(arguments...)`.
  template <std::convertible_to<Tensor>... Arguments>
  auto operator()(const Arguments&... arguments) const {
    const std::array<Tensor, sizeof...(Arguments)> list{arguments...};
    return detail::call_compiled(*compilation_, list, [&](std::span<const Tensor> x) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return f_(x[I]...);
      }(std::index_sequence_for<Arguments...>());
    });
  }

  /// `f(arguments)`, for an `f` that takes a vector.
  template <std::same_as<std::vector<Tensor>> List>
  auto operator()(const List& arguments) const {
    return detail::call_compiled(*compilation_, arguments,
                                 [&](std::span<const Tensor> x) { return f_(List(x.begin(), x.end())); });
  }

 private:
  F f_;
  std::shared_ptr<detail::Compilation> compilation_;
};

/// Makes a function run as an optimized list of kernels, with the same results up to rounding:
///
///     const auto infer = compile([&](const Tensor& x) { return model(x); });
///     Tensor y = infer(x);
///
/// `f` takes tensors, or a vector of them. It gives nothing, a tensor, or a vector, array, pair or tuple of
/// them. It is called only to be traced, for each new set of shapes, dtypes, devices and precision, so the
/// C++ values and the tensors that it captures count as they were then. Variables are read and written at
/// each call, and random numbers are drawn anew. Under a tape, a call is one entry with a compiled backward
/// pass.
///
/// What a trace cannot follow is an `InvalidArgument`: a read on the host of a value that can change, keeping
/// such a value, an optimizer's step, and drawing from any generator but the default one.
template <class F>
Compiled<F> compile(F f, const CompileOptions& options = {}) {
  return Compiled<F>(std::move(f), options);
}

}  // namespace reel
