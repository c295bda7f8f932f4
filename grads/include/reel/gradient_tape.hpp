#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reel/detail/tape.hpp>
#include <reel/no_grad.hpp>
#include <reel/tensor.hpp>
#include <reel/variable.hpp>

namespace reel {

/// Something to differentiate with respect to: a Tensor or a Variable.
class REEL_API Source {
 public:
  /// A tensor.
  Source(Tensor tensor) : tensor_(std::move(tensor)) {}
  /// A variable, with all its reads.
  Source(Variable variable) : variable_(std::move(variable)) {}

  /// The id by which tapes know it.
  std::uint64_t id() const { return variable_.defined() ? variable_.id() : tensor_.id(); }
  /// Its shape and dtype, which are also those of its gradient.
  TensorSpec spec() const;
  /// Where it lives.
  Device device() const { return variable_.defined() ? variable_.device() : tensor_.device(); }
  /// The variable; undefined for a tensor.
  const Variable& variable() const noexcept { return variable_; }

 private:
  Tensor tensor_;
  Variable variable_;
};

/// What a tape watches, and how long it lasts.
struct TapeOptions {
  /// Whether it can give gradients more than once. It then also records its own backward passes, so that
  /// their results can be differentiated on it.
  bool persistent = false;
  /// Whether it watches every trainable Variable that is read.
  bool watch_variables = true;
};

/// What becomes of a source that the target does not depend on.
enum class Unconnected : std::uint8_t {
  error,      ///< `GradientError`: it is usually a mistake.
  zeros,      ///< Its gradient is zeros.
  undefined,  ///< Its gradient is an undefined tensor.
};

/// How a backward pass starts and ends.
struct GradientOptions {
  /// The gradient that flows into the target, of its shape and dtype. By default ones, which differentiates
  /// the sum of the target.
  Tensor dy{};
  /// What a source gets that the target does not depend on.
  Unconnected unconnected = Unconnected::error;
};

/// Is told, during a backward pass, that the gradient of source number `index` is complete.
using GradientListener = std::function<void(std::size_t index, const Tensor& gradient)>;

/// Records, while it lives, the ops on this thread that depend on what it watches, and replays them backward.
/// Tapes nest: the outer ones record the backward pass of an inner one, which gives derivatives of any order.
/// A tape must be used and destroyed on the thread that made it.
class REEL_API GradientTape {
 public:
  /// Starts recording.
  explicit GradientTape(const TapeOptions& options = {});

  /// Records what depends on `source` from now on. It must be floating-point or complex.
  void watch(const Source& source);

  /// The gradient of `target` with respect to `source`, which must be watched or have been computed from
  /// something watched. Unless the tape is persistent, this uses it up and frees what it saved.
  Tensor gradient(const Tensor& target, const Source& source, const GradientOptions& options = {});

  /// The gradients for several sources, from one backward pass: `tape.gradients(loss, {w, b})`.
  std::vector<Tensor> gradients(const Tensor& target, std::initializer_list<Source> sources,
                                const GradientOptions& options = {});
  /// The same for a container of Tensors, Variables or Sources.
  template <class Sources>
  std::vector<Tensor> gradients(const Tensor& target, const Sources& sources,
                                const GradientOptions& options = {}) {
    const std::vector<Source> list(sources.begin(), sources.end());
    std::vector<Tensor> result(list.size());
    backward({&target, 1}, {&options.dy, 1}, list, result, options.unconnected);
    return result;
  }

  /// The general form, which allocates no list. `dys[i]`, or ones if it is undefined, flows into
  /// `targets[i]`, and `gradients[i]` receives the sum of all that reaches `sources[i]`. A `listener` gets
  /// each of those once, as early as the pass allows: first the sources that were used last.
  void backward(std::span<const Tensor> targets, std::span<const Tensor> dys, std::span<const Source> sources,
                std::span<Tensor> gradients, Unconnected unconnected = Unconnected::error,
                const GradientListener& listener = {});

  /// Ends the recording early. What is on the tape can still be differentiated.
  void stop_recording();

  /// What is on the tape, in Graphviz's dot language: calls are boxes and values are ellipses, filled for
  /// those that are watched. An edge is bold where the call saved the value.
  std::string to_graphviz() const;

 private:
  void check_usable(std::string_view op) const;

  detail::Tape tape_;
  bool used_up_ = false;
};

}  // namespace reel
