#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <reel/detail/flat_function.hpp>

namespace reel::detail {

inline constexpr std::string_view vmap_op = "vmap";

struct MapOptions {
  /// See `VmapOptions`.
  bool require_trace = false;
  /// The samples are taken in as many parts as keep each tensor on the way within so many elements.
  std::int64_t max_elements = INT64_MAX;
};

/// `vmap` along axis 0 of the results, and of those arguments that are `mapped`, of which there is at least
/// one.
std::vector<Tensor> map_samples(const Function& f, std::span<const Tensor> arguments,
                                const std::vector<bool>& mapped, const MapOptions& options = {});

}  // namespace reel::detail
