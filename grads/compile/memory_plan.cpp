#include "memory_plan.hpp"

#include <algorithm>
#include <map>

#include <reel/backend.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/sizes.hpp>

#include "rewriter.hpp"

namespace reel::detail {
namespace {

std::int64_t room_for(const TensorSpec& spec) {
  constexpr auto alignment = static_cast<std::int64_t>(platform::alignment);
  return round_up(spec.shape.product() * static_cast<std::int64_t>(size_of(spec.dtype)), alignment);
}

/// Best fit among the gaps of a buffer that grows when none fits.
class Gaps {
 public:
  std::int64_t take(std::int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      const bool gap_at_end = !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == end_;
      const std::int64_t offset = gap_at_end ? gaps_.extract(gaps_.rbegin()->first).key() : end_;
      end_ = offset + bytes;
      return offset;
    }
    const auto [offset, size] = *best;
    gaps_.erase(best);
    if (size > bytes) gaps_[offset + bytes] = size - bytes;
    return offset;
  }

  void give_back(std::int64_t offset, std::int64_t bytes) {
    if (const auto next = gaps_.extract(offset + bytes)) bytes += next.mapped();
    const auto after = gaps_.lower_bound(offset);
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == offset) {
      std::prev(after)->second += bytes;
    } else {
      gaps_[offset] = bytes;
    }
  }

  std::int64_t end() const { return end_; }

 private:
  /// Sizes by offset. No two touch.
  std::map<std::int64_t, std::int64_t> gaps_;
  std::int64_t end_ = 0;
};

/// A backend with a fallback may give a kernel other outputs than those that it was handed.
Backend* plannable_backend(const Graph& graph, std::span<const Graph::Call* const> calls) {
  for (const Graph::Call* call : calls) {
    Backend& backend = graph[call->outputs[0]].device.backend();
    if (backend.info().host_memory && !backend.info().fallback.defined()) return &backend;
  }
  return nullptr;
}

}  // namespace

std::uint32_t overwritable_inputs(const Graph& graph, const Graph::Call& call) {
  if (!call.kernel.type().in_place) return 0;
  std::uint32_t inputs = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(call.inputs.size(), 31); ++i) {
    const int root = graph.root(call.inputs[i]);
    const bool alone =
        std::ranges::count(call.inputs, root, [&](int input) { return graph.root(input); }) == 1;
    if (root != Graph::absent && alone) inputs |= 1U << i;
  }
  return as_row(&call) != nullptr ? inputs : inputs & call.donated;
}

MemoryPlan plan_memory(const Graph& graph, std::span<const Graph::Call* const> calls,
                       std::span<const int> finals) {
  MemoryPlan plan{plannable_backend(graph, calls), 0,
                  std::vector(graph.values.size(), MemoryPlan::unplanned)};
  const auto at = [](auto& by_value, int value) -> auto& {
    return by_value[static_cast<std::size_t>(value)];
  };
  const std::size_t never = calls.size();
  std::vector<std::size_t> last_use(graph.values.size());
  for (std::size_t step = 0; step < calls.size(); ++step) {
    for (const int output : calls[step]->outputs) at(last_use, output) = step;
    for (const int input : calls[step]->inputs) {
      if (input != Graph::absent) at(last_use, graph.root(input)) = step;
    }
  }
  for (const int value : finals) {
    if (value != Graph::absent) at(last_use, graph.root(value)) = never;
  }

  Gaps gaps;
  for (std::size_t step = 0; step < calls.size(); ++step) {
    const Graph::Call& call = *calls[step];
    const auto ends = [&](int root) {
      return root != Graph::absent && plan.has(root) && at(last_use, root) == step;
    };
    // The place of an input that ends here and that `output` may overwrite.
    const auto inherited = [&](int output) {
      const std::uint32_t overwritable = overwritable_inputs(graph, call);
      for (std::size_t i = 0; (overwritable >> i) != 0; ++i) {
        const int root = graph.root(call.inputs[i]);
        if (((overwritable >> i) & 1U) == 0 || !ends(root)) continue;
        const Graph::Value& x = graph[call.inputs[i]];
        if (x.spec != graph[output].spec || x.strides != graph[output].strides || x.shift != 0 ||
            room_for(graph[root].spec) != room_for(x.spec))
          continue;
        at(last_use, root) = never;
        return at(plan.offsets, root);
      }
      return MemoryPlan::unplanned;
    };
    for (const int output : call.outputs) {
      const Graph::Value& y = graph[output];
      if (call.action != Graph::Action::dispatch || &y.device.backend() != plan.backend ||
          at(last_use, output) == never || y.spec.shape.product() == 0)
        continue;
      const std::int64_t offset = inherited(output);
      at(plan.offsets, output) = offset != MemoryPlan::unplanned ? offset : gaps.take(room_for(y.spec));
    }
    for (const std::vector<int>* values : {&call.inputs, &call.outputs}) {
      for (const int value : *values) {
        const int root = graph.root(value);
        if (!ends(root)) continue;
        gaps.give_back(at(plan.offsets, root), room_for(graph[root].spec));
        at(last_use, root) = never;
      }
    }
  }
  plan.bytes = gaps.end();
  return plan;
}

}  // namespace reel::detail
