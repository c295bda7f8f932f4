#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/tensor.hpp>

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
    std::vector<Tensor> (*trace)(const void* function, std::span<const Tensor> arguments);
    void* result;
    void (*deliver)(void* result, std::span<Tensor> tensors);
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

/// Between what a function gives and a list of tensors.
template <class Result>
struct ResultList {
  static_assert(
      requires { std::tuple_size<Result>::value; },
      "a compiled function gives nothing, a Tensor, or a vector, array, pair or tuple of Tensors");

  static std::vector<Tensor> of(Result result) {
    return std::apply([](auto&... tensors) { return std::vector<Tensor>{std::move(tensors)...}; }, result);
  }
  static void fill(Result& result, std::span<Tensor> list) {
    std::size_t i = 0;
    std::apply([&](auto&... tensors) { ((tensors = std::move(list[i++])), ...); }, result);
  }
};

template <>
struct ResultList<Tensor> {
  static std::vector<Tensor> of(Tensor result) { return {std::move(result)}; }
  static void fill(Tensor& result, std::span<Tensor> list) { result = std::move(list[0]); }
};

template <>
struct ResultList<std::vector<Tensor>> {
  static std::vector<Tensor> of(std::vector<Tensor> result) { return result; }
  static void fill(std::vector<Tensor>& result, std::span<Tensor> list) {
    result.assign(std::make_move_iterator(list.begin()), std::make_move_iterator(list.end()));
  }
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
    Result result;
    const auto trace = [](const void* function, std::span<const Tensor> x) {
      return ResultList<Result>::of((*static_cast<const F*>(function))(x));
    };
    const auto deliver = [](void* to, std::span<Tensor> list) {
      ResultList<Result>::fill(*static_cast<Result*>(to), list);
    };
    if (!compilation.run({arguments, variant, &f, trace, &result, deliver})) result = f(arguments);
    return result;
  }
}

}  // namespace reel::detail
