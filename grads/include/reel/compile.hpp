#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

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
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return call(detail::map_leaves(std::tie(arguments...), [](const Tensor& x) { return x; }));
  }

 private:
  template <class... Arguments>
  auto call(const std::tuple<Arguments...>& arguments) const {
    static_assert(
        std::is_invocable_v<const F&, const Arguments&...>,
        "reel: the function cannot be called with these arguments; it gets a const Tensor& for each "
        "Tensor or Variable, and must be callable as a const object");
    detail::FewLeaves<sizeof...(Arguments) + 4> leaves(arguments);
    const std::uint64_t structure = detail::structure_of(arguments);
    const auto flat = [&](std::span<const Tensor> x) {
      const std::tuple<Arguments...> stand_ins = detail::with_leaves(arguments, x);
      return std::apply(f_, stand_ins);
    };
    return detail::call_compiled(*compilation_, leaves.list(), flat, {&structure, 1});
  }

  F f_;
  std::shared_ptr<detail::Compilation> compilation_;
};

/// Makes a function run as an optimized list of kernels, with the same results up to rounding:
///
///     const auto infer = compile([&](const Tensor& x) { return model(x); });
///     Tensor y = infer(x);
///
/// `f` takes and gives tensors, or vectors, arrays, pairs, tuples, maps and plain structs (of 1 to 6 members)
/// of them; it may give nothing. It is called only to be traced, for each new set of shapes, dtypes, devices
/// and precision, so the C++ values and the tensors that it captures count as they were then. Variables are
/// read and written at each call, and random numbers are drawn anew. Under a tape, a call is one entry with a
/// compiled backward pass.
///
/// What a trace cannot follow is an `InvalidArgument`: a read on the host of a value that can change, keeping
/// such a value, an optimizer's step, and drawing from any generator but the default one.
template <class F>
Compiled<F> compile(F f, const CompileOptions& options = {}) {
  return Compiled<F>(std::move(f), options);
}

}  // namespace reel
