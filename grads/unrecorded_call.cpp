#include "unrecorded_call.hpp"

#include <algorithm>
#include <cstdint>
#include <unordered_set>

#include <reel/detail/observer.hpp>

namespace reel::detail {
namespace {

class Listener final : public Observer {
 public:
  explicit Listener(UnrecordedCall& call) : call_(call) {
    for (Tape* tape = Tape::innermost(); tape != nullptr; tape = tape->outer()) tapes_.push_back(tape);
  }

  void note_use(const Tensor& tensor) {
    const auto watches = [&](const Tape* tape) { return tape->find(tensor.id()) != no_slot; };
    if (std::ranges::any_of(tapes_, watches) && seen_.insert(tensor.id()).second)
      call_.watched.push_back(tensor);
  }

  void called(const Invocation& call) override {
    for (int i = 0; i < call.inputs.size(); ++i) {
      if (call.inputs.has(i)) note_use(call.inputs[i]);
    }
  }

  void variable_read(const Variable& variable, Tensor& value) override {
    for (Tape* tape : tapes_) tape->read_variable(variable.id(), variable.trainable(), value);
    call_.reads.push_back(value);
  }

 private:
  UnrecordedCall& call_;
  std::vector<Tape*> tapes_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace

UnrecordedCall::UnrecordedCall(const Function& f, std::span<const Tensor> arguments) {
  Listener listener(*this);
  const NoGrad no_grad;
  const Tensor value = f(arguments);
  listener.note_use(value);
  result = stop_gradient(value);
}

}  // namespace reel::detail
