#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <reel/detail/graph.hpp>

namespace reel::detail {

/// Where in one buffer the intermediate values of a list of calls lie.
struct MemoryPlan {
  static constexpr std::int64_t unplanned = -1;

  bool has(int root) const { return offsets[static_cast<std::size_t>(root)] != unplanned; }

  /// The device of the buffer, or null.
  Backend* backend = nullptr;
  std::int64_t bytes = 0;
  /// For each value that owns its elements.
  std::vector<std::int64_t> offsets;
};

/// Plans the outputs of `calls` that are in host memory, except those that `finals` look at. Values share a
/// place if their lives do not overlap, or if one may overwrite the other. Other devices keep their own
/// pools, since they find hazards and apply limits buffer by buffer.
MemoryPlan plan_memory(const Graph& graph, std::span<const Graph::Call* const> calls,
                       std::span<const int> finals);

/// Bit i says that `call` may overwrite input i, once nothing else needs it.
std::uint32_t overwritable_inputs(const Graph& graph, const Graph::Call& call);

}  // namespace reel::detail
