#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <reel/detail/graph.hpp>

namespace reel::detail {

inline constexpr std::string_view compile_op = "compile";

/// A captured graph whose random kernels have streams of `traced_stream_key`.
struct TracedGraph {
  Graph graph;
  /// How many streams it takes from the default generator.
  std::uint64_t draws = 0;
};

/// Traces `f` on stand-ins for `arguments`, of which those that are defined are the graph's. It has no effect
/// on variables, generators or tapes.
TracedGraph trace_function(std::span<const Tensor> arguments,
                           const std::function<std::vector<Tensor>(std::span<const Tensor>)>& f,
                           std::int64_t max_calls = INT32_MAX);

}  // namespace reel::detail
