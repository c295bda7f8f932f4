#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <reel/tensor.hpp>

// Transforms take and give *trees*: a Tensor, or a vector, array, pair, tuple, map or plain struct of trees.
// Their tensors are the *leaves*, and the code behind the templates sees only lists of those.
namespace reel::detail {

template <class T>
concept Leaf = std::is_convertible_v<const T&, Tensor>;
template <class T>
concept MapLike = requires {
  typename T::mapped_type;
  typename T::key_compare;
};
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept ListLike = requires(const T& list) { list.begin(), list.end(), list.size(); };

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
consteval std::size_t count_members() {
  if constexpr (requires { T{Members()..., AnyMember()}; }) {
    return count_members<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

template <class T>
auto tie_members(const T& record) {
  constexpr std::size_t count = count_members<T>();
  static_assert(count >= 1 && count <= 6,
                "reel: a struct that a transform takes or gives has 1 to 6 members");
  if constexpr (count == 1) {
    const auto& [a] = record;
    return std::tie(a);
  } else if constexpr (count == 2) {
    const auto& [a, b] = record;
    return std::tie(a, b);
  } else if constexpr (count == 3) {
    const auto& [a, b, c] = record;
    return std::tie(a, b, c);
  } else if constexpr (count == 4) {
    const auto& [a, b, c, d] = record;
    return std::tie(a, b, c, d);
  } else if constexpr (count == 5) {
    const auto& [a, b, c, d, e] = record;
    return std::tie(a, b, c, d, e);
  } else {
    const auto& [a, b, c, d, e, f] = record;
    return std::tie(a, b, c, d, e, f);
  }
}

template <class T>
concept StructLike = std::is_class_v<T> && std::is_aggregate_v<T>;

template <class T>
struct NotATree {
  static_assert(
      sizeof(T) == 0,
      "reel: a transform takes and gives Tensors, or vectors, arrays, pairs, tuples, maps and plain "
      "structs of them; let the function capture anything else");
};

/// Calls `on_leaf` with each leaf in turn, and `on_label` with the length of each list and the key of each
/// entry.
template <class T, class OnLeaf, class OnLabel>
void walk_tree(const T& tree, const OnLeaf& on_leaf, const OnLabel& on_label) {
  if constexpr (Leaf<T>) {
    on_leaf(tree);
  } else if constexpr (MapLike<T>) {
    on_label(tree.size());
    for (const auto& [key, branch] : tree) {
      on_label(key);
      detail::walk_tree(branch, on_leaf, on_label);
    }
  } else if constexpr (ListLike<T>) {
    on_label(tree.size());
    for (const auto& branch : tree) detail::walk_tree(branch, on_leaf, on_label);
  } else if constexpr (TupleLike<T>) {
    std::apply([&](const auto&... branches) { (detail::walk_tree(branches, on_leaf, on_label), ...); }, tree);
  } else if constexpr (StructLike<T>) {
    detail::walk_tree(detail::tie_members(tree), on_leaf, on_label);
  } else {
    static_cast<void>(NotATree<T>());
  }
}

/// The tree with `f(leaf)` for each leaf, in turn. A struct whose members cannot hold that becomes a tuple.
template <class T, class F>
auto map_leaves(const T& tree, const F& f) {
  if constexpr (Leaf<T>) {
    return f(tree);
  } else if constexpr (MapLike<T>) {
    using Branch = decltype(detail::map_leaves(tree.begin()->second, f));
    std::map<typename T::key_type, Branch, typename T::key_compare> result;
    for (const auto& [key, branch] : tree)
      result.emplace_hint(result.end(), key, detail::map_leaves(branch, f));
    return result;
  } else if constexpr (TupleLike<T>) {
    // Braces evaluate from left to right.
    const auto rebuild = [&]<class... Branches>(const Branches&... branches) {
      if constexpr (ListLike<T>) {
        using Branch = decltype(detail::map_leaves(*tree.begin(), f));
        return std::array<Branch, sizeof...(Branches)>{detail::map_leaves(branches, f)...};
      } else if constexpr (requires { typename T::first_type; }) {
        return std::pair<decltype(detail::map_leaves(branches, f))...>{detail::map_leaves(branches, f)...};
      } else {
        return std::tuple<decltype(detail::map_leaves(branches, f))...>{detail::map_leaves(branches, f)...};
      }
    };
    return std::apply(rebuild, tree);
  } else if constexpr (ListLike<T>) {
    std::vector<decltype(detail::map_leaves(*tree.begin(), f))> result;
    result.reserve(tree.size());
    for (const auto& branch : tree) result.push_back(detail::map_leaves(branch, f));
    return result;
  } else if constexpr (StructLike<T>) {
    auto members = detail::map_leaves(detail::tie_members(tree), f);
    if constexpr (std::is_same_v<decltype(std::apply([](const auto&... m) { return std::tie(m...); },
                                                     members)),
                                 decltype(detail::tie_members(tree))>) {
      return std::apply([](auto&... branches) { return T{std::move(branches)...}; }, members);
    } else {
      return members;
    }
  } else {
    static_cast<void>(NotATree<T>());
    return Tensor();
  }
}

/// The tree with undefined leaves, and with Tensors in the place of Variables.
template <class T>
auto skeleton_of(const T& tree) {
  return detail::map_leaves(tree, [](const auto& /*leaf*/) { return Tensor(); });
}

template <class T>
using Tree = decltype(detail::skeleton_of(std::declval<const T&>()));

/// The tree with the tensors of `leaves`, which has one for each.
template <class T>
Tree<T> with_leaves(const T& tree, std::span<const Tensor> leaves) {
  std::size_t next = 0;
  return detail::map_leaves(tree, [&](const auto& /*leaf*/) { return leaves[next++]; });
}

template <class T>
std::vector<Tensor> leaves_of(const T& tree) {
  std::vector<Tensor> leaves;
  detail::walk_tree(tree, [&](const Tensor& leaf) { leaves.push_back(leaf); }, [](const auto& /*label*/) {});
  return leaves;
}

template <class T>
std::size_t count_leaves(const T& tree) {
  std::size_t count = 0;
  detail::walk_tree(tree, [&](const auto& /*leaf*/) { ++count; }, [](const auto& /*label*/) {});
  return count;
}

/// `leaves_of`, without a `malloc` for up to `Few` of them.
template <std::size_t Few>
class FewLeaves {
 public:
  template <class T>
  explicit FewLeaves(const T& tree) {
    const auto add = [&](const Tensor& leaf) {
      if (size_ == Few)
        many_.assign(std::make_move_iterator(few_.begin()), std::make_move_iterator(few_.end()));
      (size_ < Few ? few_[size_] : many_.emplace_back()) = leaf;
      ++size_;
    };
    detail::walk_tree(tree, add, [](const auto& /*label*/) {});
  }

  std::span<Tensor> list() noexcept { return {size_ <= Few ? few_.data() : many_.data(), size_}; }

 private:
  std::array<Tensor, Few> few_{};
  std::vector<Tensor> many_;
  std::size_t size_ = 0;
};

/// A hash (FNV-1a) of the lengths and keys, which is what two trees of one type can differ in.
template <class T>
std::uint64_t structure_of(const T& tree) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  const auto mix = [&](auto word) { hash = (hash ^ static_cast<std::uint64_t>(word)) * 0x100000001b3U; };
  const auto on_label = [&]<class Label>(const Label& label) {
    if constexpr (std::is_convertible_v<const Label&, std::string_view>) {
      for (const char letter : std::string_view(label)) mix(letter);
      mix(0);
    } else {
      mix(label);
    }
  };
  detail::walk_tree(tree, [](const auto& /*leaf*/) {}, on_label);
  return hash;
}

}  // namespace reel::detail
