#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include <reel/backend.hpp>

#include "arguments.hpp"
#include "plans.hpp"

namespace reel::vk {

/// The traits of the Vulkan device that holds `tensor`.
const Traits& traits_of(const Tensor& tensor);

/// Input `i`, or an undefined tensor if it is absent.
const Tensor& optional(Inputs inputs, int i);

/// Whether a shader can take four elements at a time from rows of `length` elements of these dense tensors.
/// The first is defined.
bool packs(std::int64_t length, Tensors tensors);

/// Whether the lines of `x` along `axis` lie a multiple of four elements apart.
bool has_aligned_rows(const Tensor& x, int axis);

/// The bytes that binding `tensor` takes: from its lowest element to its highest, aligned.
std::int64_t bound_bytes(const Tensor& tensor);
/// Whether `tensor` is absent or within the device's limit on a binding.
bool fits(const Tensor& tensor);

/// Moving an element takes about as long as this many floating-point operations.
inline constexpr std::int64_t element_cost = 128;

/// For a fold whose terms are too many to bind at once, the totals of each stretch of them: see
/// `fold_stretches`.
struct FoldTotals {
  Tensor states{};
  /// The stretch whose totals this fold is to keep there, in place of finishing. Without one, they are its
  /// terms.
  std::optional<std::int64_t> stretch{};
};

/// The size of a fold's `State`, at most, in elements of a float32 tensor.
inline constexpr std::int64_t fold_state_words = 4;

/// Builds a `Dispatch` from a shader's arguments, in the order of its declarations. It does not know the
/// shader's type: launchers use `Launch`, which does.
class Encoder {
 public:
  /// Runs where `tensor` lives. Errors are reported under the name `op`.
  Encoder(std::string_view op, const Tensor& tensor, const Shader& shader);

  std::string_view op() const noexcept { return op_; }

  template <class Struct>
    requires requires(const Struct& arguments, Encoder& encoder) { arguments.add_to(encoder); }
  void add(const Struct& arguments) {
    arguments.add_to(*this);
  }
  template <std::size_t binding>
  void add(argument::Input<binding> input) {
    bind(binding, input.tensor, false);
  }
  template <std::size_t binding>
  void add(argument::Output<binding> output) {
    bind(binding, output.tensor, true);
  }
  template <std::size_t binding>
  void add(argument::Indices<binding> indices) {
    bind_indices(binding, indices.tensor);
  }
  void add(argument::Uint number) { add_word(narrow(number.value)); }
  void add(argument::Bool flag) { add_word(flag.value ? 1 : 0); }
  void add(argument::Float number) { add_word(std::bit_cast<std::uint32_t>(number.value)); }
  void add(argument::Divisor divisor);
  void add(const argument::List& list);
  template <class Parameter>
  void add(const argument::PerAxis<Parameter>& axes) {
    for (const std::int64_t value : axes.values) add(Parameter(value));
  }
  template <class Parameter, std::size_t size>
  void add(const std::array<Parameter, size>& components) {
    for (const Parameter& component : components) add(component);
  }
  template <std::size_t id>
  void add(argument::BoolConstant<id> constant) {
    std::get<id>(dispatch_.variant.constants) = constant.value ? 1 : 0;
  }
  template <std::size_t id>
  void add(argument::UintConstant<id> constant) {
    std::get<id>(dispatch_.variant.constants) = constant.value;
  }
  template <std::size_t operands, std::size_t id>
  void add(argument::Walk<operands, id> path) {
    add(argument::UintConstant<id>(path.walk.axes().size()));
    add_axes(path.walk, operands);
  }

  /// These are described in `Launch`.
  void set_packed(bool packed);
  void set_reporting() { dispatch_.checked_op = op_; }
  void run(std::int64_t elements, std::int64_t cost);
  void run_groups(std::int64_t groups, std::int64_t count, std::int64_t group_cost);
  void store(const Tensor& y);
  void fold(const Fold& fold, const FoldTotals& totals = {});
  /// For a shader that works with any number.
  void set_group_size(std::int64_t threads);
  /// Takes the shader's twin with cooperative matrices, for subgroups of this size.
  void use_matrix_units(std::int64_t subgroup_size);

 private:
  /// What one dispatch of a fold does.
  struct FoldPass {
    Fold fold;
    FoldPlan plan;
    /// The states that it starts from, and those that it leaves, from `first_kept` on.
    Tensor earlier{};
    Tensor later{};
    std::int64_t first_kept = 0;
    bool folds = true;
    bool finishes = false;
    bool spreads = false;
  };

  void run_pass(const FoldPass& pass);
  Binding window(const Tensor& tensor, bool written) const;
  void bind(std::size_t binding, const Tensor& tensor, bool written);
  void bind_indices(std::size_t binding, const Tensor& tensor);
  void add_axes(const AnyWalk& walk, std::size_t operands);
  void add_word(std::uint32_t word) { dispatch_.words.at(dispatch_.word_count++) = word; }
  std::uint32_t narrow(std::int64_t value) const;
  std::int64_t lanes() const noexcept;

  std::string_view op_;
  Backend& backend_;
  Dispatch dispatch_;
};

/// One run of a shader. Give it what the shader declares, by name, and end as the shader does:
///
///     Launch(K::name, y, spirv::scale, {.x = x, .y = y, .factor = kernel.factor}).run(y.size());
template <Ending ending>
class Launch {
 public:
  /// Runs where `tensor` lives. Errors are reported under the name `op`.
  template <class Arguments>
  Launch(std::string_view op, const Tensor& tensor, const Module<ending, Arguments>& shader,
         const std::type_identity_t<Arguments>& arguments)
      : encoder_(op, tensor, shader) {
    encoder_.add(arguments);
  }

  /// Sets the shader's `lanes` to 4 or 1.
  [[nodiscard]] Launch& packed(bool packed) {
    encoder_.set_packed(packed);
    return *this;
  }

  /// Takes the shader's twin with cooperative matrices, if there are `units`.
  [[nodiscard]] Launch& on_matrix_units(const std::optional<MatrixShape>& units) {
    if (units) encoder_.use_matrix_units(units->subgroup_size);
    return *this;
  }

  /// For a shader that calls `report_matrix`.
  [[nodiscard]] Launch& reporting() {
    encoder_.set_reporting();
    return *this;
  }

  /// Runs a thread for each `lanes` of `elements`.
  void run(std::int64_t elements, std::int64_t cost = element_cost) {
    static_assert(ending == Ending::none, "this shader ends in store.glsl or fold.glsl");
    encoder_.run(elements, cost);
  }
  /// Runs whole groups, with their number as the shader's `element_count`.
  void run_groups(std::int64_t groups, std::int64_t group_cost) {
    static_assert(ending == Ending::none, "this shader ends in store.glsl or fold.glsl");
    encoder_.run_groups(groups, groups, group_cost);
  }
  /// Fills the dense tensor `y`, of any dtype.
  void store(const Tensor& y) {
    static_assert(ending == Ending::store, "this shader does not end in store.glsl");
    encoder_.store(y);
  }
  /// Runs as many passes as `plan_fold` asks for.
  void fold(const Fold& fold, const FoldTotals& totals = {}) {
    static_assert(ending == Ending::fold, "this shader does not end in fold.glsl");
    encoder_.fold(fold, totals);
  }

 private:
  Encoder encoder_;
};

}  // namespace reel::vk
