#include <reel/variable.hpp>

#include <atomic>
#include <mutex>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/tape.hpp>
#include <reel/no_grad.hpp>

#include "thread_state.hpp"

namespace reel {
namespace {

using detail::Observer;

void show_read(Observer* observer, const Variable& variable, Tensor& value) {
  if (observer == nullptr) return;
  show_read(observer->outer(), variable, value);
  observer->variable_read(variable, value);
}

bool writes_allowed() {
  const Observer* observer = Observer::innermost();
  while (observer != nullptr && observer->allows_writes()) observer = observer->outer();
  return observer == nullptr;
}

}  // namespace

struct Variable::State {
  State(const Tensor& initial, std::string given_name)
      : name(std::move(given_name)), spec{initial.shape(), initial.dtype()}, value(detached(initial)) {}

  /// The elements of `tensor` under an id that no tape knows. They are copied if someone else can change
  /// them.
  static Tensor detached(const Tensor& tensor) {
    const bool borrowed =
        detail::TensorAccess::node(tensor).owner->storage == detail::Node::Storage::borrowed;
    return borrowed || !tensor.is_dense() ? storage::transfer(tensor, storage::backend(tensor))
                                          : storage::alias(tensor);
  }

  void check_fits(std::string_view op, const Tensor& tensor, const Backend& backend) const {
    if (tensor.shape() != spec.shape || tensor.dtype() != spec.dtype) {
      detail::fail(op, "variable '", name, "' holds ", spec.dtype, " ", spec.shape, ", but was given ",
                   tensor.dtype(), " ", tensor.shape());
    }
    if (&storage::backend(tensor) != &backend) {
      detail::fail(op, "variable '", name, "' is on ", backend.info().name, ", but the value is on ",
                   storage::backend(tensor).info().name);
    }
  }

  Tensor read() {
    const std::scoped_lock lock(mutex);
    return value;
  }

  const std::uint64_t id = detail::fresh_id();
  const std::string name;
  const TensorSpec spec;
  std::atomic<bool> trainable{false};
  std::mutex mutex;
  Tensor value;
};

Variable::Variable(const Tensor& value, VariableOptions options)
    : state_(std::make_shared<State>(value, std::move(options.name))) {
  set_trainable(options.trainable);
}

Variable::State& Variable::state() const {
  if (!defined()) detail::fail("Variable", "the variable is undefined: default-constructed or moved from");
  return *state_;
}

Tensor Variable::value() const {
  Tensor value = state().read();
  detail::Tape* tape = detail::Tape::innermost();
  if (tape == nullptr && Observer::innermost() == nullptr) return value;
  // Each recorded read has its own id, so that a read from before the tape began stays a constant.
  value = storage::alias(value);
  show_read(Observer::innermost(), *this, value);
  for (; tape != nullptr; tape = tape->outer()) tape->read_variable(id(), trainable(), value);
  return value;
}

void Variable::assign(const Tensor& value) const {
  State& self = state();
  if (!writes_allowed()) return;
  Tensor next = State::detached(value);
  const std::scoped_lock lock(self.mutex);
  self.check_fits("assign", next, storage::backend(self.value));
  std::swap(self.value, next);
}

void Variable::update_with(const void* callable, void (*call)(const void*, Tensor&)) const {
  State& self = state();
  if (!writes_allowed()) return;
  const NoGrad no_grad;
  const std::scoped_lock lock(self.mutex);
  const Device device = self.value.device();
  call(callable, self.value);
  self.check_fits("update", self.value, device.backend());
}

void Variable::move_to(const Device& device) const {
  State& self = state();
  const NoGrad no_grad;
  const std::scoped_lock lock(self.mutex);
  self.value = self.value.to(device);
}

const std::string& Variable::name() const { return state().name; }

const Shape& Variable::shape() const { return state().spec.shape; }

DType Variable::dtype() const { return state().spec.dtype; }

Device Variable::device() const { return state().read().device(); }

std::uint64_t Variable::id() const { return state().id; }

bool Variable::trainable() const { return state().trainable.load(std::memory_order_relaxed); }

void Variable::set_trainable(bool trainable) const {
  state().trainable.store(trainable && dtypes::differentiable.contains(dtype()), std::memory_order_relaxed);
}

}  // namespace reel
