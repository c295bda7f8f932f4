#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/detail/tree.hpp>

namespace reel::detail {

/// A function of trees with its types erased: from the leaves of the arguments to those of the result.
using Function = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

template <class F, class Arguments>
inline constexpr bool takes = false;
template <class F, class... Arguments>
inline constexpr bool takes<F, std::tuple<Arguments...>> = std::is_invocable_v<const F&, Arguments...>;

/// `f` for a tuple of arguments that are laid out as the given ones.
template <class F, class Arguments>
class FlatFunction {
 public:
  static_assert(
      takes<F, Arguments>,
      "reel: the function cannot be called with these arguments; it gets a Tensor for each Tensor or "
      "Variable, and must be callable as a const object");
  using Given = decltype(std::apply(std::declval<const F&>(), std::declval<Arguments>()));
  static_assert(!std::is_void_v<Given>, "reel: the function must return a Tensor, or several");
  using Result = Tree<std::remove_cvref_t<Given>>;

  FlatFunction(F f, Arguments skeleton)
      : function_(
            [f = std::move(f), skeleton = std::move(skeleton), result = result_](std::span<const Tensor> x) {
              const auto given = std::apply(f, detail::with_leaves(skeleton, x));
              *result = detail::skeleton_of(given);
              return detail::leaves_of(given);
            }) {}

  const Function& erased() const noexcept { return function_; }
  /// The skeleton of what the last call gave.
  const std::shared_ptr<Result>& skeleton() const noexcept { return result_; }
  Result result(std::span<const Tensor> leaves) const { return detail::with_leaves(*result_, leaves); }

 private:
  std::shared_ptr<Result> result_ = std::make_shared<Result>();
  Function function_;
};

template <class F, class Arguments>
FlatFunction<F, Tree<Arguments>> flatten_function(F f, const Arguments& arguments) {
  return {std::move(f), detail::skeleton_of(arguments)};
}

/// Something for each argument: itself for one argument, a `std::array` if all are of one type, else the
/// tuple.
template <class First, class... Others>
auto per_argument(std::tuple<First, Others...> each) {
  if constexpr (sizeof...(Others) == 0) {
    return std::get<0>(std::move(each));
  } else if constexpr ((std::is_same_v<First, Others> && ...)) {
    return std::apply(
        [](auto&... all) { return std::array<First, 1 + sizeof...(Others)>{std::move(all)...}; }, each);
  } else {
    return each;
  }
}
inline std::array<Tensor, 0> per_argument(std::tuple<> /*each*/) { return {}; }

}  // namespace reel::detail
