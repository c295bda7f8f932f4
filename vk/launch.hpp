#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <reel/backend.hpp>

#include "dispatch.hpp"
#include "walk.hpp"

namespace reel::vk {

/// The traits of the Vulkan device that holds `tensor`.
const Traits& traits_of(const Tensor& tensor);

/// Input `i`, or an undefined tensor if it is absent.
const Tensor& optional(Inputs inputs, int i);

/// Whether a shader can take four elements at a time from rows of `length` elements of these dense tensors.
/// The first is defined.
bool packs(std::int64_t length, Tensors tensors);

/// The bytes that binding `tensor` takes: from its lowest element to its highest, aligned.
std::int64_t bound_bytes(const Tensor& tensor);
/// Whether `tensor` is absent or within the device's limit on a binding.
bool fits(const Tensor& tensor);

/// A parameter that a shader divides by, with a multiplication: `Divisor` of spirv/kernel.glsl.
struct Divisor {
  std::int64_t value;
};

/// The shape of the work of a shader that ends in spirv/fold.glsl.
struct Fold {
  /// How many results there are, and how many terms go into each.
  std::int64_t rows = 0;
  std::int64_t length = 0;
  /// Whether the terms of one result are neighbours in memory, rather than those of neighbouring results.
  bool adjacent = false;
};

/// One run of a shader. Give it what the shader declares, in the shader's order, and end with `run`, `store`
/// or `fold`:
///
///     Launch(K::name, y, spirv::scale).inputs(x).outputs(y).parameters(kernel.factor).run(y.size());
class Launch {
 public:
  /// Moving an element takes about as long as this many floating-point operations.
  static constexpr std::int64_t element_cost = 128;

  /// Runs where `tensor` lives. Errors are reported under the name `op`.
  Launch(std::string_view op, const Tensor& tensor, const Shader& shader);

  std::string_view op() const noexcept { return op_; }

  /// For `INPUT` and `RAW_INPUT`: any views, or undefined tensors.
  template <std::same_as<Tensor>... T>
  Launch& inputs(const T&... tensors) {
    (bind(next_binding_++, tensors, false), ...);
    return *this;
  }
  /// For `OUTPUT`. The shader must not write one that is undefined or empty.
  template <std::same_as<Tensor>... T>
  Launch& outputs(const T&... tensors) {
    (bind(next_binding_++, tensors, true), ...);
    return *this;
  }
  /// For `INDEX_INPUT`: dense int32 or int64 indices. One that is out of range is thrown at the next read.
  Launch& indices(const Tensor& tensor);

  /// For the `..._parameter()` functions. A signed integer must fit an int32, and a double becomes a float.
  template <class... T>
  Launch& parameters(const T&... values) {
    (add(values), ...);
    return *this;
  }
  /// For `CONSTANT`. Each combination of values is a pipeline to compile.
  template <class... T>
  Launch& constants(T... values) {
    ((dispatch_.variant.constants.at(next_constant_++) = static_cast<std::uint32_t>(values)), ...);
    return *this;
  }
  /// Skips to the constant `id`.
  Launch& from_constant(std::size_t id);
  /// For `WALK`.
  Launch& walk(const Walk& walk);
  /// Sets the shader's `lanes` to 4 or 1.
  Launch& packed(bool packed);

  /// Runs a thread for each `lanes` of `elements`.
  void run(std::int64_t elements, std::int64_t cost = element_cost);
  /// Runs whole groups, with `count` as the shader's `element_count`.
  void run_groups(std::int64_t groups, std::int64_t count, std::int64_t group_cost);
  /// For spirv/store.glsl: fills the dense tensor `y`, of any dtype.
  void store(const Tensor& y);
  /// For spirv/fold.glsl.
  void fold(Fold fold);

 private:
  Binding window(const Tensor& tensor, bool written) const;
  void bind(std::size_t binding, const Tensor& tensor, bool written);
  void add_word(std::uint32_t word) { dispatch_.words.at(dispatch_.word_count++) = word; }
  std::uint32_t narrow(std::int64_t value) const;
  void add(Divisor divisor);
  void add(double value);
  template <std::integral I>
  void add(I value) {
    static_assert(std::is_signed_v<I> || sizeof(I) <= 4);
    add_word(std::is_signed_v<I> ? narrow(static_cast<std::int64_t>(value))
                                 : static_cast<std::uint32_t>(value));
  }

  std::string_view op_;
  Backend& backend_;
  Dispatch dispatch_;
  std::size_t next_binding_ = 0;
  std::size_t next_constant_ = 0;
};

}  // namespace reel::vk
