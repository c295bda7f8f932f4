#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include <reel/kernel.hpp>

namespace reel {

/// What a gradient rule needs kept from the forward pass. Shapes, dtypes and the descriptor always are.
struct Saved {
  /// Bit i stands for input i; the top bit also for all later ones.
  std::uint32_t inputs = 0;
  /// The same for outputs.
  std::uint32_t outputs = 0;

  /// Both.
  friend constexpr Saved operator|(Saved a, Saved b) noexcept {
    return {a.inputs | b.inputs, a.outputs | b.outputs};
  }
};

/// The values of `Saved`.
namespace save {
/// No tensor.
inline constexpr Saved nothing{};
/// Every input.
inline constexpr Saved all_inputs{.inputs = ~0U};
/// The listed inputs.
template <class... I>
constexpr Saved input(I... i) noexcept {
  return {.inputs = ((1U << static_cast<unsigned>(i)) | ...)};
}
/// Output `i`.
constexpr Saved output(int i = 0) noexcept { return {.outputs = 1U << static_cast<unsigned>(i)}; }
}  // namespace save

class BackwardContext;

namespace detail {
struct TapeEntry;

/// The working state of the replay at one entry.
struct BackwardState {
  const TapeEntry* entry;
  std::span<Tensor> output_gradients;
  std::span<Tensor> input_gradients;
  std::span<bool> wanted;
  int current;
  bool last;
  /// The gradient that the current input has from its other uses so far.
  Tensor* total = nullptr;
};

/// Moves that gradient out of the replay, for a rule that adds to it in place, and gives the sum.
inline Tensor take_total(const BackwardContext& context) noexcept;
}  // namespace detail

/// What a gradient rule can see of one recorded call.
class REEL_API BackwardContext {
 public:
  /// For the replay.
  explicit BackwardContext(detail::BackwardState& state) noexcept : state_(state) {}

  /// The gradient that flows into output `i`. With several outputs, it is undefined for those that get none.
  const Tensor& dy(int i = 0) const noexcept { return state_.output_gradients[static_cast<std::size_t>(i)]; }
  /// `dy()` for a rule that uses it once: the last rule to run gets it moved, so that its buffer can be
  /// reused.
  Tensor take_dy() const noexcept {
    if (state_.last) return std::move(state_.output_gradients[0]);
    return dy();
  }

  /// Input `i`, which the rule must have asked to save. Undefined if it was absent.
  const Tensor& input(int i) const;
  /// Output `i`, which the rule must have asked to save.
  const Tensor& output(int i = 0) const;
  /// The shape of input `i`.
  Shape input_shape(int i) const;
  /// The dtype of input `i`.
  DType input_dtype(int i) const;
  /// The shape of output `i`.
  Shape output_shape(int i = 0) const;
  /// The dtype of output `i`.
  DType output_dtype(int i = 0) const;
  /// Whether input `i` was present.
  bool has_input(int i) const;
  /// The number of inputs, absent ones included.
  int input_count() const noexcept { return static_cast<int>(state_.wanted.size()); }
  /// The number of outputs.
  int output_count() const noexcept { return static_cast<int>(state_.output_gradients.size()); }

  /// The input whose gradient is asked for.
  int index() const noexcept { return state_.current; }
  /// Whether input `i` still needs a gradient.
  bool wants(int i) const noexcept { return i < input_count() && state_.wanted[static_cast<std::size_t>(i)]; }
  /// Hands over the gradient of another input that came out of the same work. That input's rule will not run.
  void give(int i, Tensor gradient) const noexcept;

 private:
  template <Kernel K>
  friend class Backward;
  friend Tensor detail::take_total(const BackwardContext& context) noexcept;

  const void* descriptor() const noexcept;

  detail::BackwardState& state_;
};

inline Tensor detail::take_total(const BackwardContext& context) noexcept {
  return std::move(*context.state_.total);
}

/// A `BackwardContext` that knows the kernel's type.
template <Kernel K>
class Backward : public BackwardContext {
 public:
  using BackwardContext::BackwardContext;

  /// The descriptor of the forward call.
  const K& kernel() const noexcept { return *static_cast<const K*>(descriptor()); }
};

/// The gradient of one input of `K`. `compute` runs only if that gradient is needed, and is written with ops,
/// so that it can be differentiated in turn. It may leave the result in a shape that the input was broadcast
/// to, and may return an undefined tensor for zero. An empty rule, `{}`, is for an input without a gradient:
/// indices.
template <Kernel K>
struct GradRule {
  /// What `compute` reads of the forward pass.
  Saved saved{};
  /// Gives the gradient.
  Tensor (*compute)(const Backward<K>&) = nullptr;
};

namespace detail {

/// A kernel's rules with their type erased. Without any, the kernel is marked as not differentiable.
struct GradConfig {
  struct Rule {
    Saved saved;
    void (*compute)() = nullptr;
  };
  static constexpr int max_rules = 8;

  std::array<Rule, max_rules> rules{};
  int count = 0;
  Tensor (*invoke)(void (*compute)(), BackwardState&) = nullptr;

  /// The last rule also serves every later input.
  const Rule& rule(int input) const noexcept {
    return rules[static_cast<std::size_t>(input < count || count == 0 ? input % max_rules : count - 1)];
  }
};

REEL_API void add_grad_config(const KernelType& type, const GradConfig& config);
/// The config in row `index`, or null.
REEL_API const GradConfig* find_grad_config(int index) noexcept;

}  // namespace detail

/// Registers the grad config of `K`: one rule for each input, in order, the last also serving any further
/// ones. Throws if `K` has one already.
template <Kernel K, std::size_t N>
  requires(N <= detail::GradConfig::max_rules)
void register_gradient(const GradRule<K> (&rules)[N]) {  // NOLINT(modernize-avoid-c-arrays): deduces N
  detail::GradConfig config;
  for (const GradRule<K>& rule : rules) {
    config.rules[static_cast<std::size_t>(config.count++)] = {rule.saved,
                                                              reinterpret_cast<void (*)()>(rule.compute)};
  }
  config.invoke = [](void (*compute)(), detail::BackwardState& state) {
    return reinterpret_cast<Tensor (*)(const Backward<K>&)>(compute)(Backward<K>(state));
  };
  detail::add_grad_config(detail::kernel_type<K>, config);
}

/// States that `K` has no gradient. Asking for one through it throws, unless its outputs are integers or
/// bools, which no tape follows.
template <Kernel K>
void mark_not_differentiable() {
  detail::add_grad_config(detail::kernel_type<K>, {});
}

}  // namespace reel
