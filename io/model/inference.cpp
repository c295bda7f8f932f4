#include "inference.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/tape.hpp>

namespace reel::io {
namespace {

/// One integer or bool on the host usually chooses a branch or a size, such as a rate of sampling or a flag.
/// Each of its values gets a trace, in which it is a constant.
bool is_setting(const Tensor& x) {
  return x.defined() && x.rank() == 0 && !dtypes::wide_differentiable.contains(x.dtype()) &&
         storage::backend(x).info().host_memory;
}

/// A file's exponents, bounds and scales are variables, so that they move with the model. The passes need to
/// know them, so a trace takes them as constants, and is for their present values.
bool is_number(const Variable& variable) { return !variable.trainable() && variable.shape().product() == 1; }

/// Tracing takes memory that whoever sized an arena may not have left.
bool is_in_arena(const Tensor& x) { return x.defined() && storage::backend(x).pool().reserved(); }

class NumbersAsConstants final : public detail::Observer {
 public:
  void variable_read(const Variable& variable, Tensor& value) override {
    if (is_number(variable)) value = storage::alias(value);
  }
};

}  // namespace

std::vector<Tensor> run_model(const detail::Compilation& compilation, std::span<const Variable> variables,
                              std::vector<Tensor> inputs, nn::Mode mode,
                              const std::function<std::vector<Tensor>(std::vector<Tensor>)>& steps) {
  if (mode != nn::inference || std::ranges::any_of(inputs, is_in_arena) ||
      detail::Tape::innermost() != nullptr || detail::Observer::any_follows_values())
    return steps(std::move(inputs));
  // A visitor may have put other variables in the place of the model's.
  std::vector<std::uint64_t> variant;
  variant.reserve(variables.size() + inputs.size());
  for (const Variable& variable : variables) {
    if (variable.defined()) variant.push_back(is_number(variable) ? variable.value().id() : variable.id());
  }
  for (const Tensor& x : inputs) {
    if (is_setting(x)) variant.push_back(static_cast<std::uint64_t>(x.item<std::int64_t>()));
  }
  const auto with_settings = [&](std::span<const Tensor> x) {
    std::vector<Tensor> arguments(x.begin(), x.end());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_setting(inputs[i])) arguments[i] = storage::transfer(inputs[i], storage::backend(inputs[i]));
    }
    std::optional<NumbersAsConstants> numbers;
    if (!detail::Observer::tracing().empty()) numbers.emplace();
    return steps(std::move(arguments));
  };
  try {
    return detail::call_compiled(compilation, inputs, with_settings, variant);
  } catch (const InvalidArgument&) {
    return steps(std::move(inputs));  // Which say where in the model the fault is.
  } catch (const OutOfMemory&) {
    return steps(std::move(inputs));  // Which need no single large buffer.
  }
}

}  // namespace reel::io
