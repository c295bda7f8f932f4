#include "unrecorded_call.hpp"

#include <algorithm>
#include <cstdint>
#include <unordered_set>

#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/ops/view.hpp>

namespace reel::detail {
namespace {

constinit thread_local int calls_under_way = 0;

/// Stands on the tape for the values that left the function other than by its return, so that a gradient
/// through one of them is an error and not a silent zero.
struct Escape {
  static constexpr std::string_view name = "escaped_value";
};

Tensor refuse_gradient(const Backward<Escape>& /*g*/) {
  fail<GradientError>(
      Escape::name,
      "the target depends on a value that left a checkpoint or a custom_gradient other than as its result; "
      "return it, or use stop_gradient on it");
}

class Listener final : public Observer {
 public:
  explicit Listener(UnrecordedCall& call) : call_(call) {
    for (Tape* tape = Tape::innermost(); tape != nullptr; tape = tape->outer()) tapes_.push_back(tape);
    ++calls_under_way;
  }
  ~Listener() override { --calls_under_way; }

  /// Whether the tensor is watched, or was computed from one that is.
  bool note_use(const Tensor& tensor) {
    if (seen_.contains(tensor.id())) return true;
    const auto hides = [&](const Observer& o) { return o.hides_from_tapes() && o.owns(tensor); };
    if (Observer::any(hides) && inner_.insert(tensor.id()).second) call_.mapped.push_back(tensor);
    if (std::ranges::none_of(tapes_, [&](const Tape* tape) { return tape->find(tensor.id()) != no_slot; }))
      return false;
    seen_.insert(tensor.id());
    call_.watched.push_back(tensor);
    return true;
  }

  void called(const Invocation& call) override {
    bool depends = false;
    for (int i = 0; i < call.inputs.size(); ++i) depends |= call.inputs.has(i) && note_use(call.inputs[i]);
    for (const Tensor& output : call.outputs) {
      if (!call_.mapped.empty()) inner_.insert(output.id());
      if (depends && dtypes::wide_differentiable.contains(output.dtype()))
        seen_.insert(computed_.emplace_back(output).id());
    }
  }

  /// Those of the computed values that someone else still holds. Views go first, since they hold what they
  /// look at.
  std::vector<Tensor> take_escaped() {
    std::vector<Tensor> escaped;
    for (; !computed_.empty(); computed_.pop_back()) {
      if (TensorAccess::node(computed_.back()).references > 1) escaped.push_back(computed_.back());
    }
    return escaped;
  }

  void variable_read(const Variable& variable, Tensor& value) override {
    if (!Observer::any([&](const Observer& observer) { return observer.replaces(variable); })) {
      for (Tape* tape : tapes_) tape->read_variable(variable.id(), variable.trainable(), value);
    }
    call_.reads.push_back(value);
  }

 private:
  UnrecordedCall& call_;
  std::vector<Tape*> tapes_;
  std::unordered_set<std::uint64_t> seen_;
  /// What is among `call_.mapped`, or was computed after the first of those.
  std::unordered_set<std::uint64_t> inner_;
  std::vector<Tensor> computed_;
};

}  // namespace

UnrecordedCall::UnrecordedCall(const Function& f, std::span<const Tensor> arguments) {
  std::vector<Tensor> escaped;
  {
    Listener listener(*this);
    const NoGrad no_grad;
    results = f(arguments);
    if (!std::ranges::all_of(results, &Tensor::defined)) refuse_undefined();
    for (Tensor& result : results) {
      listener.note_use(result);
      result = stop_gradient(result);
    }
    escaped = listener.take_escaped();
  }
  record(Escape{}, watched, escaped);
}

int UnrecordedCall::depth() noexcept { return calls_under_way; }

void register_escape_gradients() { register_gradient<Escape>({{save::nothing, refuse_gradient}}); }

}  // namespace reel::detail
