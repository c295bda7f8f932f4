#include <reel/variable.hpp>

#include <atomic>
#include <mutex>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/detail/tape.hpp>
#include <reel/no_grad.hpp>

#include "rcu_cell.hpp"
#include "thread_state.hpp"

namespace reel {
namespace {

using detail::Observer;

void show_read(Observer* observer, const Variable& variable, Tensor& value) {
  if (observer == nullptr) return;
  show_read(observer->outer(), variable, value);
  observer->variable_read(variable, value);
}

void show_update(const Variable& variable, Tensor& value) {
  for (Observer* observer = Observer::innermost(); observer != nullptr; observer = observer->outer())
    observer->variable_updating(variable, value);
}

/// What a variable starts with is there for good, like what the host reads.
Tensor shown_as_read(const Tensor& value) {
  for (Observer* observer = Observer::innermost(); observer != nullptr; observer = observer->outer()) {
    if (!observer->traces_for().empty()) observer->host_read(value);
  }
  return value;
}

void show_write(const Variable& variable, const Tensor& value) {
  for (Observer* observer = Observer::innermost(); observer != nullptr; observer = observer->outer())
    observer->variable_written(variable, value);
}

bool is_replaced(const Variable& variable) {
  return Observer::any([&](const Observer& observer) { return observer.replaces(variable); });
}

/// The observers within one that forbids a write still see the attempt, and so act as they did without it.
bool may_write(const Variable& variable) {
  if (is_replaced(variable)) return false;
  if (!Observer::any([](const Observer& observer) { return !observer.allows_writes(); })) return true;
  for (Observer* observer = Observer::innermost(); observer->allows_writes(); observer = observer->outer())
    observer->write_forbidden(variable);
  return false;
}

}  // namespace

struct Variable::State {
  State(const Tensor& initial, std::string given_name)
      : name(std::move(given_name)),
        shape(initial.shape()),
        dtype(initial.dtype()),
        device(initial.device()),
        value(detached(initial)) {
    cell.publish(value);
  }

  /// The elements of `tensor` under an id that no tape knows. They are copied if someone else can change
  /// them.
  static Tensor detached(const Tensor& tensor) {
    return detail::is_borrowed(tensor) || !tensor.is_dense()
               ? storage::transfer(tensor, storage::backend(tensor))
               : storage::alias(tensor);
  }

  /// A thread that is updating the variable would wait for itself.
  void refuse_updater() const {
    if (updater.load(std::memory_order_relaxed) == &detail::thread_state) {
      detail::fail("update", "variable '", name,
                   "' is used inside its own update; use the function's argument");
    }
  }

  std::unique_lock<std::mutex> lock() {
    refuse_updater();
    return std::unique_lock(mutex);
  }

  bool fits(const Tensor& tensor) const {
    return tensor.defined() && tensor.shape() == shape && tensor.dtype() == dtype &&
           &storage::backend(tensor) == &device.backend();
  }

  void check_fits(std::string_view op, const Tensor& tensor) const {
    if (fits(tensor)) return;
    if (tensor.shape() != shape || tensor.dtype() != dtype) {
      detail::fail(op, "variable '", name, "' holds ", dtype.load(), " ", shape, ", but was given ",
                   tensor.dtype(), " ", tensor.shape());
    }
    detail::fail(op, "variable '", name, "' is on ", device.name(), ", but the value is on ",
                 tensor.device().name());
  }

  /// The mutex must be held.
  Tensor& checked_value() {
    if (!value.defined())
      detail::fail("Variable", "'", name, "' lost its value in an update that failed; assign it a new one");
    return value;
  }

  /// Waits only for an update in place.
  Tensor read() {
    refuse_updater();
    if (Tensor published = cell.read(); published.defined()) return published;
    const auto held = lock();
    return checked_value();
  }

  /// The mutex must be held. Gives the old value, to be dropped outside it.
  Tensor replace(Tensor next) {
    cell.publish(next);
    return std::exchange(value, std::move(next));
  }

  const std::uint64_t id = detail::fresh_id();
  const std::string name;
  const Shape shape;
  std::atomic<DType> dtype;
  std::atomic<bool> trainable{false};
  std::mutex mutex;
  std::atomic<const void*> updater{nullptr};
  Device device;
  Tensor value;
  /// Publishes `value`, except while it is being overwritten.
  detail::RcuCell cell;
};

Variable::Variable(const Tensor& value, VariableOptions options)
    : state_(std::make_shared<State>(shown_as_read(value), std::move(options.name))) {
  set_trainable(options.trainable);
}

Variable::State& Variable::state() const {
  if (!defined()) detail::fail("Variable", "the variable is undefined: default-constructed or moved from");
  return *state_;
}

Tensor Variable::value() const {
  Tensor value = state().read();
  detail::Tape* tape = detail::Tape::innermost();
  if (tape == nullptr && !Observer::any_follows_values()) return value;
  // Each recorded read has its own id, so that a read from before the tape began stays a constant.
  value = storage::alias(value);
  show_read(Observer::innermost(), *this, value);
  if (is_replaced(*this)) return value;
  for (; tape != nullptr; tape = tape->outer()) tape->read_variable(id(), trainable(), value);
  return value;
}

void Variable::assign(const Tensor& value) const {
  State& self = state();
  if (!may_write(*this)) return;
  if (!Observer::tracing().empty()) {
    const auto held = self.lock();
    self.check_fits("assign", value);
    return show_write(*this, value);
  }
  show_write(*this, value);
  Tensor next = State::detached(value);
  const auto held = self.lock();
  self.check_fits("assign", next);
  next = self.replace(std::move(next));
}

void Variable::update_with(const void* callable, void (*call)(const void*, Tensor&)) const {
  State& self = state();
  if (!may_write(*this)) return;
  const NoGrad no_grad;
  if (!Observer::tracing().empty()) {
    Tensor value = storage::alias(self.read());
    show_update(*this, value);
    call(callable, value);
    return assign(value);
  }
  const auto held = self.lock();
  // Readers on a real-time device must not wait, so there the old value stays published, and is not
  // overwritten.
  const bool in_place = !storage::backend(self.checked_value()).pool().reserved();
  Tensor value = in_place ? self.replace({}) : self.value;
  self.updater.store(&detail::thread_state, std::memory_order_relaxed);
  const auto finish = [&] {
    if (self.fits(value) && !detail::is_borrowed(value)) self.replace(std::move(value));
    self.updater.store(nullptr, std::memory_order_relaxed);
  };
  try {
    show_update(*this, value);
    call(callable, value);
    self.check_fits("update", value);
    show_write(*this, value);
    if (detail::is_borrowed(value)) value = State::detached(value);
  } catch (...) {
    finish();  // What the function left is all there is: an old value kept aside could not be overwritten.
    throw;
  }
  finish();
}

void Variable::move_to(const Device& device) const {
  State& self = state();
  const NoGrad no_grad;
  const auto held = self.lock();
  self.replace(self.checked_value().to(device));
  self.device = device;
}

void Variable::convert_to(DType dtype) const {
  State& self = state();
  const NoGrad no_grad;
  const auto held = self.lock();
  const Tensor& old = self.checked_value();
  if (old.dtype() == dtype) return;
  const bool is_complex = dtypes::complexes.contains(old.dtype());
  if (!dtypes::wide_differentiable.contains(old.dtype()) || !dtypes::wide_differentiable.contains(dtype) ||
      is_complex != dtypes::complexes.contains(dtype)) {
    detail::fail("convert_to", "variable '", self.name, "' holds ", old.dtype(), ", which cannot become ",
                 dtype, "; both must be floating-point, or both complex");
  }
  Backend& backend = storage::backend(old);
  const Tensor dense = storage::dense(old);
  const Tensor converted = storage::allocate(backend, {old.shape(), dtype}, "convert_to");
  if (old.size() > 0) {
    const detail::Scratch<std::byte> from(backend.pool(), detail::byte_size(dense));
    const detail::Scratch<std::byte> to(backend.pool(), detail::byte_size(converted));
    backend.download(dense, from.data());
    detail::convert(old.dtype(), from.data(), dtype, to.data(), old.size());
    backend.upload(to.data(), converted);
  }
  self.replace(converted);
  self.dtype = dtype;
}

const std::string& Variable::name() const { return state().name; }

const Shape& Variable::shape() const { return state().shape; }

DType Variable::dtype() const { return state().dtype.load(std::memory_order_relaxed); }

Device Variable::device() const {
  if (const Tensor published = state().cell.read(); published.defined()) return published.device();
  const auto held = state().lock();
  return state().device;
}

std::uint64_t Variable::id() const { return state().id; }

bool Variable::trainable() const { return state().trainable.load(std::memory_order_relaxed); }

void Variable::set_trainable(bool trainable) const {
  state().trainable.store(trainable && dtypes::wide_differentiable.contains(dtype()),
                          std::memory_order_relaxed);
}

}  // namespace reel
