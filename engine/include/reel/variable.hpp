#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <reel/tensor.hpp>

namespace reel {

/// How a Variable starts.
struct VariableOptions {
  /// For messages.
  std::string name{};
  /// Whether tapes watch it without being told, and optimizers update it.
  bool trainable = true;
};

/// A named, rebindable Tensor of a fixed shape. Copies are handles to the same variable. Reading
/// and assigning are atomic, and a value that was read never changes.
class REEL_API Variable {
 public:
  /// An undefined variable: an absent optional parameter. Everything but `defined()` throws on it.
  Variable() = default;
  /// A new variable that holds `value`.
  explicit Variable(const Tensor& value, VariableOptions options = {});

  /// Whether this refers to a variable.
  bool defined() const noexcept { return state_ != nullptr; }

  /// The current value. A tape that watches the variable sums its gradient over all reads.
  Tensor value() const;
  /// The current value, or an undefined tensor for an undefined variable.
  operator Tensor() const { return defined() ? value() : Tensor(); }

  /// Replaces the value by one of the same shape and dtype, on the same device. No tape records it.
  void assign(const Tensor& value) const;

  /// Calls `f(Tensor& value)` with the variable locked and no tape recording; `f` leaves the new value in its
  /// argument. A kernel that is given `std::move(value)` overwrites it unless a reader still holds it. If `f`
  /// throws it must leave a value behind, as `run` does.
  template <class F>
  void update(const F& f) const {
    update_with(&f, [](const void* callable, Tensor& value) { (*static_cast<const F*>(callable))(value); });
  }

  /// Moves the value to `device`. The variable keeps its identity.
  void move_to(const Device& device) const;
  /// Rounds or widens the value to another floating-point or complex dtype. The variable keeps its identity.
  void convert_to(DType dtype) const;

  /// The name that it was given.
  const std::string& name() const;
  /// The shape of every value that it holds.
  const Shape& shape() const;
  /// The dtype of the values that it holds, which only `convert_to` changes.
  DType dtype() const;
  /// Where the value is now.
  Device device() const;
  /// The identity that its copies share. No tensor has the same id.
  std::uint64_t id() const;

  /// Whether tapes watch it without being told, and optimizers update it.
  bool trainable() const;
  /// Freezes or thaws the variable. Only a floating-point or complex one is ever trainable.
  void set_trainable(bool trainable) const;

 private:
  struct State;
  State& state() const;
  void update_with(const void* callable, void (*call)(const void*, Tensor&)) const;

  std::shared_ptr<State> state_;
};

}  // namespace reel
