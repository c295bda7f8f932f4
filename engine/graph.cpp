#include <reel/detail/graph.hpp>

#include <algorithm>
#include <cstring>
#include <new>
#include <ranges>
#include <utility>

namespace reel::detail {

AnyKernel::AnyKernel(const KernelType& type, const void* kernel) : type_(&type) {
  const auto release = [](void* memory) { ::operator delete(memory); };
  std::unique_ptr<void, decltype(release)> memory(::operator new(type.size), release);
  type.copy != nullptr ? type.copy(memory.get(), kernel)
                       : static_cast<void>(std::memcpy(memory.get(), kernel, type.size));
  data_ = {memory.release(), [destroy = type.destroy, release](void* copy) {
             if (destroy != nullptr) destroy(copy);
             release(copy);
           }};
}

int Graph::add(Value value) {
  values.push_back(std::move(value));
  return static_cast<int>(values.size()) - 1;
}

int Graph::add_constant(const Tensor& tensor) {
  return add({{tensor.shape(), tensor.dtype()}, tensor.strides(), tensor.device(), {}, tensor});
}

void Graph::make_view(int value, int other, std::int64_t shift) {
  (*this)[value].shift = (*this)[other].shift + shift;
  (*this)[value].base = root(other);
}

void drop_dead_calls(Graph& graph) {
  std::vector<bool> live(graph.values.size());
  const auto is_live = [&](int value) { return live[static_cast<std::size_t>(value)]; };
  const auto keep = [&](int value) {
    if (value == Graph::absent) return;
    live[static_cast<std::size_t>(value)] = live[static_cast<std::size_t>(graph.root(value))] = true;
  };
  std::ranges::for_each(graph.results, keep);
  std::ranges::for_each(graph.writes, keep, &Graph::Write::value);
  for (const Graph::Call& call : std::views::reverse(graph.calls)) {
    if (std::ranges::any_of(call.outputs, is_live)) std::ranges::for_each(call.inputs, keep);
  }
  std::erase_if(graph.calls,
                [&](const Graph::Call& call) { return std::ranges::none_of(call.outputs, is_live); });
  for (std::size_t value = 0; value < live.size(); ++value) {
    if (live[value]) continue;
    graph.values[value].variable = {};
    graph.values[value].constant = {};
  }
}

}  // namespace reel::detail
