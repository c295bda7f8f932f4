#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/flat_function.hpp>
#include <reel/grad.hpp>
#include <reel/gradient_tape.hpp>

/// Derivatives of functions. Each can be differentiated again, and gives zeros for an argument that the
/// result does not depend on. Arguments and results are *trees*: tensors, or vectors, arrays, pairs, tuples,
/// maps and plain structs (of 1 to 6 members) of trees. Where there is something for each of several
/// arguments, it comes as a `std::array`, or as a tuple if their types differ.
namespace reel {
namespace detail {

/// One call of a function, recorded so that gradients can be pulled back through it any number of times.
class REEL_API Linearization {
 public:
  Linearization(const Function& f, std::span<const Tensor> arguments);

  std::span<const Tensor> values() const noexcept { return values_; }
  const Tape& tape() const noexcept { return *recording_; }
  std::vector<Tensor> pull(std::span<const Tensor> dys);

 private:
  GradientTape tape_{{.persistent = true, .watch_variables = false}};
  const Tape* recording_ = Tape::innermost();
  std::vector<Tensor> inputs_;
  std::vector<Tensor> values_;
};

/// Throws unless the hashes of two trees are equal.
REEL_API void check_structure(std::string_view op, std::string_view what, std::uint64_t given,
                              std::uint64_t expected);
/// The values, and then their tangents.
REEL_API std::array<std::vector<Tensor>, 2> jvp(const Function& f, std::span<const Tensor> x,
                                                std::span<const Tensor> v);
REEL_API std::vector<Tensor> hvp(const Function& f, std::span<const Tensor> x, std::span<const Tensor> v);
/// For each result, a block for each argument.
REEL_API std::vector<Tensor> jacobian(const Function& f, std::span<const Tensor> x);
REEL_API std::vector<Tensor> hessian(const Function& f, std::span<const Tensor> x);

/// An array or a tuple is the list of arguments, and any other tree is the only one.
template <class X>
auto as_arguments(const X& x) {
  if constexpr (TupleLike<X> && !requires { typename X::first_type; }) {
    return std::apply([](const auto&... each) { return std::tie(each...); }, x);
  } else {
    return std::tie(x);
  }
}

/// `rows`, with the blocks of all `arguments` in the place of each leaf.
template <class Rows, class Arguments>
auto arrange_blocks(const Rows& rows, const Arguments& arguments, std::span<const Tensor> blocks) {
  std::size_t next = 0;
  return detail::map_leaves(rows, [&](const auto& /*row*/) {
    return detail::per_argument(
        detail::map_leaves(arguments, [&](const auto& /*column*/) { return blocks[next++]; }));
  });
}

template <std::size_t N>
using TensorArguments = decltype(std::tuple_cat(std::array<Tensor, N>()));

}  // namespace detail

/// What `vjp` gives to pull gradients back with. It holds what the forward pass saved. Call it on the thread
/// that made it.
template <std::size_t N, class Value = Tensor, class Arguments = detail::TensorArguments<N>>
class Pullback {
 public:
  /// For `vjp`.
  explicit Pullback(std::shared_ptr<detail::Linearization> call, Arguments arguments, std::uint64_t structure)
      : call_(std::move(call)), arguments_(std::move(arguments)), structure_(structure) {}

  /// The gradient of `sum(value * dy)`, summed over all tensors of the value, for each argument.
  auto operator()(const Value& dy) const {
    detail::check_structure("vjp", "dy and the value", detail::structure_of(dy), structure_);
    return detail::per_argument(detail::with_leaves(arguments_, call_->pull(detail::leaves_of(dy))));
  }

 private:
  std::shared_ptr<detail::Linearization> call_;
  Arguments arguments_;
  std::uint64_t structure_;
};

/// What `vjp` gives.
template <std::size_t N, class Value = Tensor, class Arguments = detail::TensorArguments<N>>
struct ValueAndPullback {
  /// What the function returned.
  Value value;
  /// From the gradient of the value to those of the arguments.
  Pullback<N, Value, Arguments> pullback;
};

/// Calls `f`, and also gives its vector-Jacobian product as a function: `auto [y, pullback] = vjp(f, x)`.
template <class F, class... Arguments>
auto vjp(F f, const Arguments&... arguments) {
  const auto x = std::tie(arguments...);
  const auto flat = detail::flatten_function(std::move(f), x);
  auto call = std::make_shared<detail::Linearization>(flat.erased(), detail::leaves_of(x));
  auto value = flat.result(call->values());
  using Both = ValueAndPullback<sizeof...(Arguments), decltype(value), detail::Tree<decltype(x)>>;
  decltype(Both::pullback) pullback(call, detail::skeleton_of(x), detail::structure_of(value));
  return Both{std::move(value), std::move(pullback)};
}

/// What `jvp` gives for a function that returns one tensor.
struct ValueAndTangent {
  /// What the function returned.
  Tensor value;
  /// How fast the value changes as the arguments move along the tangents.
  Tensor tangent;
};

/// What `jvp` gives for a function that returns several.
template <class Value>
struct ValuesAndTangents {
  /// What the function returned.
  Value value;
  /// A tangent for each of its tensors.
  Value tangent;
};

/// Calls `f` on `x`, and also gives its Jacobian-vector product with `v`, in forward mode: each op's tangent
/// is computed with it, and nothing is kept. For several arguments, `x` and `v` are arrays or tuples.
template <class F, class X, class V = X>
auto jvp(F f, const X& x, const V& v) {
  static_assert(std::is_same_v<detail::Tree<X>, detail::Tree<V>>,
                "reel: jvp needs tangents of the arguments' type");
  detail::check_structure("jvp", "the tangents and the arguments", detail::structure_of(v),
                          detail::structure_of(x));
  const auto flat = detail::flatten_function(std::move(f), detail::as_arguments(x));
  const auto [values, tangents] = detail::jvp(flat.erased(), detail::leaves_of(x), detail::leaves_of(v));
  using Value = decltype(flat.result(values));
  using Both = std::conditional_t<std::is_same_v<Value, Tensor>, ValueAndTangent, ValuesAndTangents<Value>>;
  return Both{flat.result(values), flat.result(tangents)};
}
/// The same, where `x` is a list in braces.
template <class F, std::size_t N>
auto jvp(F f, const std::array<Tensor, N>& x, const std::array<Tensor, N>& v) {
  return reel::jvp<F, std::array<Tensor, N>>(std::move(f), x, v);
}
/// The same, where `x` is one tensor in braces.
template <class F>
auto jvp(F f, const Tensor& x, const Tensor& v) {
  return reel::jvp<F, Tensor>(std::move(f), x, v);
}

/// The Hessian of the sum of `f` at `x`, times `v`, which are as for `jvp`. The Hessian itself is never
/// formed.
template <class F, class X, class V = X>
auto hvp(F f, const X& x, const V& v) {
  static_assert(std::is_same_v<detail::Tree<X>, detail::Tree<V>>,
                "reel: hvp needs tangents of the arguments' type");
  detail::check_structure("hvp", "the tangents and the arguments", detail::structure_of(v),
                          detail::structure_of(x));
  const auto arguments = detail::as_arguments(x);
  const auto flat = detail::flatten_function(std::move(f), arguments);
  return detail::per_argument(
      detail::with_leaves(arguments, detail::hvp(flat.erased(), detail::leaves_of(x), detail::leaves_of(v))));
}
/// The same, where `x` is a list in braces.
template <class F, std::size_t N>
auto hvp(F f, const std::array<Tensor, N>& x, const std::array<Tensor, N>& v) {
  return reel::hvp<F, std::array<Tensor, N>>(std::move(f), x, v);
}
/// The same, where `x` is one tensor in braces.
template <class F>
Tensor hvp(F f, const Tensor& x, const Tensor& v) {
  return reel::hvp<F, Tensor>(std::move(f), x, v);
}

/// A function that gives the Jacobian of the real-valued `f` for each argument: its shape is the result's
/// followed by the argument's. Several results each have theirs, in the result's place. It calls `f` once,
/// and then takes one batched pass, forward or backward, whichever has the fewer directions.
template <class F>
auto jacobian(F f) {
  return [f = std::move(f)](const auto&... arguments) {
    const auto x = std::tie(arguments...);
    const auto flat = detail::flatten_function(std::cref(f), x);
    const std::vector<Tensor> blocks = detail::jacobian(flat.erased(), detail::leaves_of(x));
    return detail::arrange_blocks(*flat.skeleton(), x, blocks);
  };
}

/// A function that gives the Hessian of the sum of `f`, whose shape is the argument's twice. For several
/// arguments it gives an array of arrays, with a block for each pair.
template <class F>
auto hessian(F f) {
  return [f = std::move(f)](const auto&... arguments) {
    const auto x = std::tie(arguments...);
    const auto flat = detail::flatten_function(std::cref(f), x);
    return detail::per_argument(
        detail::arrange_blocks(x, x, detail::hessian(flat.erased(), detail::leaves_of(x))));
  };
}

}  // namespace reel
