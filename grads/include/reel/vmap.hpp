#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <reel/detail/flat_function.hpp>

namespace reel {

/// Among `VmapOptions::in_axes`, for an argument that every sample gets whole.
inline constexpr std::nullopt_t unmapped = std::nullopt;

/// Along which axes `vmap` finds and puts the samples. Negative axes count from the end.
struct VmapOptions {
  /// For each argument the axis of all its tensors, or `unmapped`. By default axis 0 of each.
  std::vector<std::optional<int>> in_axes{};
  /// That of each result.
  int out_axis = 0;
  /// Whether a function that cannot be traced is an `InvalidArgument` that says why, rather than being called
  /// for each sample.
  bool require_trace = false;
};

namespace detail {

/// Argument i has `counts[i]` of the leaves.
REEL_API std::vector<Tensor> vmap(const Function& f, std::span<const Tensor> leaves,
                                  std::span<const std::size_t> counts, const VmapOptions& options);

}  // namespace detail

/// Turns a function of one sample into one of a batch, whose results are those of the samples, stacked:
///
///     const Tensor distances = vmap(distance, {.in_axes = {0, unmapped}})(points, centre);
///
/// `f` is traced once for each call, and each of its ops then runs on the whole batch. Each sample draws its
/// own random numbers. If `f` reads a sample's values on the host, or writes to a variable, it is called for
/// each sample in turn instead.
template <class F>
auto vmap(F f, VmapOptions options = {}) {
  return [f = std::move(f), options = std::move(options)](const auto&... arguments) {
    static_assert(sizeof...(arguments) > 0, "reel: vmap needs an argument to map over");
    const auto x = std::tie(arguments...);
    const auto flat = detail::flatten_function(std::cref(f), x);
    const std::array counts{detail::count_leaves(arguments)...};
    return flat.result(detail::vmap(flat.erased(), detail::leaves_of(x), counts, options));
  };
}

}  // namespace reel
