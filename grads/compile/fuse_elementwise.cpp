// Element-wise calls of one size gather in groups. A group is emitted, as one program, only when a call
// outside it needs one of its values.

#include <algorithm>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include <reel/detail/has_kernel.hpp>
#include <reel/kernels/cast.hpp>
#include <reel/kernels/fused.hpp>

#include "passes.hpp"
#include "rewriter.hpp"

namespace reel::detail {
namespace {

/// What one shader takes, and what keeps the CPU's tiles in its first-level cache.
constexpr std::size_t max_group_inputs = 5;
constexpr std::size_t max_group_steps = 24;

class Fuser {
 public:
  explicit Fuser(Graph& graph) : graph_(graph) {}

  void run() {
    graph_.run([&](const Graph::Call& call) { return add(call); },
               [&] {
                 while (!open_.empty()) close(open_.begin());
               });
  }

 private:
  /// Its calls read each other's outputs whole. Their other operands are `inputs`, which broadcast to `spec`.
  struct Group {
    TensorSpec spec;
    std::vector<Graph::Call> calls{};
    std::vector<int> inputs{};
    /// The same calls, with those inputs.
    std::vector<Graph::Call> aligned{};
  };
  using Position = std::list<Group>::iterator;

  bool is_fusable(const Graph::Call& call) const {
    const kernels::Elementwise* row = as_row(&call);
    const Graph::Value& y = graph_[call.outputs[0]];
    return row != nullptr && dtypes::floats.contains(row->dtype) && y.spec.shape.product() > 0 &&
           has_kernel<kernels::Fused>(y.device.backend(), row->dtype);
  }

  std::optional<Position> group_of(int value) const {
    const auto found = members_.find(graph_.graph().root(value));
    return found != members_.end() ? std::optional(found->second) : std::nullopt;
  }

  void close_sources(const Graph::Call& call) {
    for (const int input : call.inputs) {
      if (const auto group = group_of(input)) close(*group);
    }
  }

  /// The group of `calls`, in the shape of the first, if they can be one.
  std::optional<Group> make_group(const std::vector<Graph::Call>& calls) {
    if (calls.size() > max_group_steps) return {};
    Group group{{graph_.shape(calls[0].outputs[0]), as_row(calls.data())->dtype}, calls, {}, calls};
    for (Graph::Call& call : group.aligned) {
      const Shape shape = graph_.shape(call.outputs[0]);
      if (shape.product() != group.spec.shape.product() || as_row(&call)->dtype != group.spec.dtype)
        return {};
      for (int& input : call.inputs) {
        if (input == Graph::absent) continue;
        const int root = graph_.graph().root(input);
        if (std::ranges::any_of(calls, [&](const Graph::Call& other) { return other.outputs[0] == root; })) {
          if (!graph_.is_whole(input)) return {};
          input = root;
          continue;
        }
        const std::optional<int> aligned = graph_.reshaped(input, shape, group.spec.shape);
        if (!aligned || graph_[input].spec.dtype != group.spec.dtype) return {};
        const auto known =
            std::ranges::find_if(group.inputs, [&](int other) { return graph_.same(other, *aligned); });
        input = known != group.inputs.end() ? *known : group.inputs.emplace_back(*aligned);
      }
    }
    return group.inputs.size() <= max_group_inputs ? std::optional(std::move(group)) : std::nullopt;
  }

  bool add(const Graph::Call& call) {
    if (!is_fusable(call)) {
      close_sources(call);
      return false;
    }
    const std::int64_t size = graph_.shape(call.outputs[0]).product();
    for (const int input : call.inputs) {
      const auto group = group_of(input);
      if (group && (!graph_.is_whole(input) || (*group)->spec.shape.product() != size)) close(*group);
    }
    std::vector<Position> joined;
    std::vector<Graph::Call> calls;
    for (const int input : call.inputs) {
      const auto group = group_of(input);
      if (!group || std::ranges::count(joined, *group) > 0) continue;
      joined.push_back(*group);
      calls.insert(calls.end(), (*group)->calls.begin(), (*group)->calls.end());
    }
    calls.push_back(call);
    std::optional<Group> group = make_group(calls);
    if (group) {
      for (const Position old : joined) open_.erase(old);
    } else {
      close_sources(call);
      group = make_group({call});
    }
    if (!group) return false;
    const auto position = open_.insert(open_.end(), std::move(*group));
    for (const Graph::Call& member : position->calls) members_[member.outputs[0]] = position;
    return true;
  }

  void close(Position position) {
    const Group group = std::move(*position);
    open_.erase(position);
    for (const Graph::Call& call : group.calls) members_.erase(call.outputs[0]);
    group.calls.size() == 1 ? graph_.keep(group.calls[0]) : emit_program(group);
  }

  void emit_program(const Group& group) {
    Graph part;
    std::unordered_map<int, int> numbers{{Graph::absent, Graph::absent}};
    for (const int input : group.inputs) numbers[input] = part.add({group.spec});
    part.arguments = static_cast<int>(group.inputs.size());
    std::vector<int> needed;
    for (Graph::Call call : group.aligned) {
      const int output = call.outputs[0];
      for (int& input : call.inputs) input = numbers.at(input);
      call.outputs[0] = numbers[output] = part.add({group.spec});
      part.calls.push_back(std::move(call));
      std::int64_t inner_uses = 0;
      for (const Graph::Call& other : group.aligned) inner_uses += std::ranges::count(other.inputs, output);
      if (graph_.uses(output) == inner_uses) continue;
      needed.push_back(output);
      part.results.push_back(numbers[output]);
    }
    const Trace trace = translate(part);
    std::vector<int> inputs;
    inputs.reserve(trace.origins.size());
    for (const Trace::Origin& origin : trace.origins)
      inputs.push_back(group.inputs[static_cast<std::size_t>(origin.argument)]);
    int result =
        graph_.emit(kernels::Fused{trace.program}, inputs, std::vector(needed.size(), group.spec), needed[0]);
    for (const int output : needed) {
      // A program has bools as floats.
      const DType dtype = graph_[output].spec.dtype;
      graph_.replace(output, dtype == group.spec.dtype ? result
                                                       : graph_.emit(kernels::Cast{dtype}, {result},
                                                                     {{group.spec.shape, dtype}}, result));
      ++result;
    }
  }

  Rewriter graph_;
  std::list<Group> open_;
  /// The open group of each output.
  std::unordered_map<int, Position> members_;
};

}  // namespace

void fuse_elementwise(Graph& graph) { Fuser(graph).run(); }

}  // namespace reel::detail
