#include <reel/detail/compilation.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include <reel/backend.hpp>
#include <reel/default_device.hpp>
#include <reel/default_float.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/detail/tape.hpp>
#include <reel/no_grad.hpp>
#include <reel/precision.hpp>

#include "bounded_cache.hpp"
#include "differentiated.hpp"
#include "executable.hpp"
#include "passes.hpp"
#include "trace.hpp"

namespace reel::detail {
namespace {

/// A function that may also be called as it is does not unroll its loops beyond this many calls.
constexpr std::int64_t max_optional_calls = 20'000;

Differentiated::Function function_of(const Compilation::Call& call,
                                     std::shared_ptr<const void>* form = nullptr) {
  return [&call, form](std::span<const Tensor> x) { return call.trace(call.function, x, form); };
}

/// Advances this thread's generator, and gives it as it was.
Generator take_draws(std::uint64_t draws) {
  Generator& generator = default_generator();
  return std::exchange(generator, Generator(generator.seed(), generator.draws() + draws));
}

}  // namespace

/// What a trace is for.
class Signature {
 public:
  explicit Signature(const Compilation::Call& call)
      : variant_(call.variant.begin(), call.variant.end()), trace_(call.trace) {
    for (const Tensor& x : call.arguments)
      arguments_.push_back(x.defined() ? Argument{{x.shape(), x.dtype()}, x.device()} : Argument());
  }

  bool matches(const Compilation::Call& call, const Device& default_device) const {
    const auto alike = [](const Argument& known, const Tensor& x) {
      if (!x.defined() || !known.device.defined()) return x.defined() == known.device.defined();
      return x.shape() == known.spec.shape && x.dtype() == known.spec.dtype &&
             &storage::backend(x) == &known.device.backend();
    };
    return std::ranges::equal(arguments_, call.arguments, alike) && default_device == default_device_ &&
           current_precision() == precision_ && default_float() == default_float_ && call.trace == trace_ &&
           std::ranges::equal(variant_, call.variant);
  }

 private:
  struct Argument {
    TensorSpec spec;
    Device device;
  };

  std::vector<Argument> arguments_;
  std::vector<std::uint64_t> variant_;
  /// It stands for the types of the arguments and the result.
  decltype(Compilation::Call::trace) trace_;
  Device default_device_ = default_device();
  Precision precision_ = current_precision();
  DType default_float_ = default_float();
};

/// The function for one signature.
class Specialization {
 public:
  enum class Outcome : std::uint8_t { done, left_to_caller, outdated };

  Specialization(const Compilation::Call& call, Compilation::Untraceable untraceable) : signature_(call) {
    if (untraceable == Compilation::Untraceable::refused) {
      build(trace_function(call.arguments, function_of(call, &form_)));
      return;
    }
    try {
      build(trace_function(call.arguments, function_of(call, &form_), max_optional_calls));
    } catch (const InvalidArgument&) {
      return;  // If the fault is not the trace's, the function will find it again.
    }
  }

  const Signature& signature() const { return signature_; }

  Outcome run(const Compilation::Call& call) const {
    if (!executable_) return Outcome::left_to_caller;
    const Tape* tape = Tape::innermost();
    const std::size_t given = arguments_ + environment_.variables.size();
    const ShortList<Tensor, 16> inputs(pool_device_.backend().pool(),
                                       given + (tape != nullptr ? environment_.captured.size() : 0));
    Tensor* next = std::ranges::copy_if(call.arguments, inputs.data(), &Tensor::defined).out;
    for (std::size_t i = 0; i < environment_.variables.size(); ++i, ++next) {
      *next = environment_.variables[i].value();
      if (&storage::backend(*next) != &variables_[i].device.backend() ||
          next->dtype() != variables_[i].spec.dtype)
        return Outcome::outdated;
    }
    if (tape != nullptr) std::ranges::copy(environment_.captured, next);

    const ShortList<Tensor> results(pool_device_.backend().pool(), results_.size());
    const auto is_watched = [&](const Tensor& x) { return is_on_a_tape(tape, x); };
    if (tape == nullptr || std::ranges::none_of(inputs, is_watched)) {
      make_dense(inputs.first(given));
      executable_->run(inputs.first(given), take_draws(draws_), results);
    } else if (!run_recorded(call, *tape, inputs, results)) {
      return Outcome::left_to_caller;
    }
    call.deliver(call.result, form_.get(), results);
    return Outcome::done;
  }

 private:
  static bool is_on_a_tape(const Tape* tape, const Tensor& x) {
    while (tape != nullptr && tape->find(x.id()) == no_slot) tape = tape->outer();
    return tape != nullptr;
  }

  static void make_dense(std::span<Tensor> tensors) {
    for (Tensor& x : tensors) {
      if (!x.is_dense()) x = storage::dense(x);
    }
  }

  void build(TracedGraph traced) {
    Graph& graph = traced.graph;
    draws_ = traced.draws;
    arguments_ = static_cast<std::size_t>(graph.arguments);
    std::vector<int> inputs;
    for (int value = 0; value < std::ssize(graph.values); ++value) {
      const Graph::Value& x = graph[value];
      if (value < graph.arguments || x.variable.defined()) inputs.push_back(value);
      if (x.variable.defined()) {
        environment_.variables.push_back(x.variable);
        variables_.push_back({x.spec, {}, x.device});
      }
      // One that only the graph holds was made by the function, and no tape can watch it.
      if (x.constant.defined() && dtypes::wide_differentiable.contains(x.spec.dtype) &&
          TensorAccess::node(x.constant).references > 1)
        environment_.captured.push_back(x.constant);
    }
    if (!inputs.empty()) pool_device_ = graph[inputs[0]].device;
    for (const int result : graph.results)
      results_.push_back(result != Graph::absent ? Graph::Value{graph[result].spec, {}, graph[result].device}
                                                 : Graph::Value());
    const NoGrad no_grad;
    optimize(graph);
    executable_.emplace(std::move(graph), std::move(inputs), arguments_);
  }

  bool run_recorded(const Compilation::Call& call, const Tape& tape, std::span<Tensor> inputs,
                    std::span<Tensor> results) const {
    // These tapes will follow the backward pass back into the forward one, so they need to see both.
    if (tape.outer() != nullptr || tape.persistent() || tape.is_forward()) return false;
    const auto is_watched = [&](const Tensor& x) { return tape.find(x.id()) != no_slot; };
    std::shared_ptr<const Differentiated> function = differentiated_.find([&](const Differentiated& known) {
      return std::ranges::equal(known.watched(), inputs, {}, {}, is_watched);
    });
    if (function == nullptr) {
      std::vector<bool> watched;
      std::ranges::transform(inputs, std::back_inserter(watched), is_watched);
      const NoGrad no_grad;
      function = differentiated_.insert(std::make_shared<Differentiated>(function_of(call), call.arguments,
                                                                         environment_, results_, watched));
    }
    if (!function->is_compiled()) return false;
    const ShortList<Tensor, 16> dense(pool_device_.backend().pool(),
                                      arguments_ + environment_.variables.size());
    std::ranges::copy(inputs.first(dense.size()), dense.begin());
    make_dense(dense);
    function->run(inputs, dense, take_draws(function->draws()), results);
    return true;
  }

  Signature signature_;
  /// The skeleton of the result.
  std::shared_ptr<const void> form_;
  std::size_t arguments_ = 0;
  Environment environment_;
  /// What the environment's variables held, without elements.
  std::vector<Graph::Value> variables_;
  /// Whose pool has the lists of a call.
  Device pool_device_ = default_device();
  std::vector<Graph::Value> results_;
  std::uint64_t draws_ = 0;
  /// Absent if the function cannot be traced.
  std::optional<Executable> executable_;
  BoundedCache<Differentiated> differentiated_{4};
};

struct Compilation::State {
  State(int max_traces, Untraceable what_then)
      : traces(static_cast<std::size_t>(max_traces)), untraceable(what_then) {}

  BoundedCache<Specialization> traces;
  Untraceable untraceable;
};

Compilation::Compilation(int max_traces, Untraceable untraceable)
    : state_(std::make_unique<State>(max_traces, untraceable)) {
  if (max_traces < 1) fail(compile_op, "max_traces is ", max_traces, "; expected 1 or more");
}

Compilation::~Compilation() = default;

bool Compilation::run(const Call& call) const {
  // Another transform is to see the function's own calls.
  if (Observer::any_follows_values()) return false;
  const Device device = default_device();
  const auto known =
      state_->traces.find([&](const Specialization& s) { return s.signature().matches(call, device); });
  auto outcome = known != nullptr ? known->run(call) : Specialization::Outcome::outdated;
  if (outcome == Specialization::Outcome::outdated)
    outcome = state_->traces.insert(std::make_shared<Specialization>(call, state_->untraceable))->run(call);
  return outcome == Specialization::Outcome::done;
}

}  // namespace reel::detail
