#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/tree.hpp>

namespace reel::detail {

/// The traces of one function, without its type.
class REEL_API Compilation {
 public:
  /// What becomes of a function that cannot be traced.
  enum class Untraceable : std::uint8_t { refused, called };

  /// One call of the function.
  struct Call {
    std::span<const Tensor> arguments;
    /// Whatever else tells one trace from another.
    std::span<const std::uint64_t> variant;
    const void* function;
    /// Gives the leaves of the result, and puts its skeleton into `form` unless that is null.
    std::vector<Tensor> (*trace)(const void* function, std::span<const Tensor> arguments,
                                 std::shared_ptr<const void>* form);
    void* result;
    void (*deliver)(void* result, const void* form, std::span<Tensor> tensors);
  };

  explicit Compilation(int max_traces, Untraceable untraceable = Untraceable::refused);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation();

  /// False, with nothing done, if the caller is to call the function itself.
  bool run(const Call& call) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The traces of a loaded model. A clone starts without any.
class ModelTraces {
 public:
  ModelTraces() = default;
  ModelTraces(const ModelTraces& /*other*/) {}
  ModelTraces(ModelTraces&&) noexcept = default;
  ModelTraces& operator=(const ModelTraces&) = delete;
  ModelTraces& operator=(ModelTraces&&) noexcept = default;
  ~ModelTraces() = default;

  const Compilation& get() const noexcept { return *compilation_; }

 private:
  static constexpr int max_traces = 16;
  std::unique_ptr<Compilation> compilation_ =
      std::make_unique<Compilation>(max_traces, Compilation::Untraceable::called);
};

/// `f(arguments)`, by a trace where there can be one.
template <class F>
auto call_compiled(const Compilation& compilation, std::span<const Tensor> arguments, const F& f,
                   std::span<const std::uint64_t> variant = {}) {
  using Result = decltype(f(arguments));
  if constexpr (std::is_void_v<Result>) {
    call_compiled(
        compilation, arguments, [&](std::span<const Tensor> x) { return f(x), std::tuple<>(); }, variant);
  } else {
    Tree<Result> result;
    const auto trace = [](const void* function, std::span<const Tensor> x,
                          std::shared_ptr<const void>* form) {
      const Result given = (*static_cast<const F*>(function))(x);
      if (form != nullptr) *form = std::make_shared<Tree<Result>>(detail::skeleton_of(given));
      return detail::leaves_of(given);
    };
    const auto deliver = [](void* to, const void* form, std::span<Tensor> list) {
      std::size_t next = 0;
      *static_cast<Tree<Result>*>(to) =
          detail::map_leaves(*static_cast<const Tree<Result>*>(form),
                             [&](const Tensor& /*leaf*/) { return std::move(list[next++]); });
    };
    if (compilation.run({arguments, variant, &f, trace, &result, deliver})) return result;
    return detail::map_leaves(f(arguments), [](const Tensor& y) { return y; });
  }
}

}  // namespace reel::detail
