#pragma once

#include <cstdint>
#include <string_view>

#include <reel/kernel.hpp>
#include <reel/variable.hpp>

namespace reel::detail {

/// Sees, while it lives, what the engine does on this thread; but not what a kernel does inside. The profiler
/// and `checkpoint` are observers. While there is one, no kernel overwrites an input. Without one, each of
/// these hooks costs the engine a single test.
class REEL_API Observer {
 public:
  Observer() noexcept;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer();

  /// Whether a kernel's outputs are to stay unwritten. `donated` is as for `dispatch`.
  virtual bool skips_kernel(const Invocation& /*call*/, std::uint32_t /*donated*/) { return false; }
  /// Around a kernel that a backend runs.
  virtual void before_kernel(const Invocation& /*call*/, Backend& /*backend*/) {}
  virtual void after_kernel(const Invocation& /*call*/, Backend& /*backend*/) {}
  /// Any call that tapes are told of: kernels, views and transfers.
  virtual void called(const Invocation& /*call*/) {}
  /// `y` is `stop_gradient(x)`, of which no tape is told.
  virtual void gradient_stopped(const Tensor& /*x*/, const Tensor& /*y*/) {}
  /// May replace what a read of `variable` gives, which has an id of its own. Outer observers come first.
  virtual void variable_read(const Variable& /*variable*/, Tensor& /*value*/) {}
  /// The same for what an update of `variable` starts from.
  virtual void variable_updating(const Variable& /*variable*/, Tensor& /*value*/) {}
  /// `variable` is about to be given `value`.
  virtual void variable_written(const Variable& /*variable*/, const Tensor& /*value*/) {}
  /// It would have been, but an observer further out does not allow that.
  virtual void write_forbidden(const Variable& /*variable*/) {}
  /// The elements of `x` are about to be read by the host.
  virtual void host_read(const Tensor& /*x*/) {}
  /// Whether `x` exists only in its trace, of which the observers and tapes that were there before it know
  /// nothing. It *claims* the calls that make or use such a tensor: they are not told of those.
  virtual bool owns(const Tensor& /*x*/) const { return false; }
  virtual bool claims(const Invocation& /*call*/) const { return false; }
  /// Whether there is a recording tape among those.
  virtual bool hides_from_tapes() const noexcept { return false; }
  /// Whether it answers the reads of `variable` with a value that is not the variable's. No tape is told of
  /// such a read, and writes do nothing.
  virtual bool replaces(const Variable& /*variable*/) const { return false; }
  /// Whether variables may be assigned and updated. If not, the attempts do nothing.
  virtual bool allows_writes() const noexcept { return true; }
  /// The name of the transform for which it traces a function, in place of running it. Writes to variables
  /// are then shown, but not made.
  virtual std::string_view traces_for() const noexcept { return {}; }
  /// Whether ops should be composed of the kernels that every backend has, as for export.
  virtual bool wants_common_kernels() const noexcept { return false; }
  /// Whether it only measures kernels. Any other needs to see the calls of a function that was compiled.
  virtual bool only_measures() const noexcept { return false; }

  /// The innermost one on this thread, or null; and the next one further out.
  static Observer* innermost() noexcept;
  Observer* outer() const noexcept { return outer_; }
  /// Whether this thread has one that does more than measure.
  static bool any_follows_values() noexcept;
  /// What `traces_for` gives for the innermost one on this thread that traces; empty if none does.
  static std::string_view tracing() noexcept;
  /// Whether `test` holds for one on this thread.
  template <class Test>
  static bool any(const Test& test) {
    const Observer* observer = innermost();
    while (observer != nullptr && !test(*observer)) observer = observer->outer();
    return observer != nullptr;
  }
  /// How many tapes this thread had made before it.
  std::uint64_t earlier_tapes() const noexcept { return earlier_tapes_; }

 private:
  Observer* outer_;
  std::uint64_t earlier_tapes_;
};

/// Says, while it lives, that this thread is computing the gradient of a kernel.
class REEL_API BackwardScope {
 public:
  explicit BackwardScope(const KernelType& type) noexcept;
  BackwardScope(const BackwardScope&) = delete;
  BackwardScope& operator=(const BackwardScope&) = delete;
  ~BackwardScope();

  /// The name of that kernel; empty outside a backward pass.
  static std::string_view current() noexcept;

 private:
  const KernelType* previous_;
};

}  // namespace reel::detail
